"""TD3+BC in JAX, jitted and vmapped over members, on Hopper's sizes.

python scripts/sides/jax_side.py MEMBERS float32|bfloat16
"""

import sys
import time
from itertools import pairwise
from typing import Any

import jax
import optax
from jax import numpy as jnp
from turns import take_turns

OBS, ACTIONS, ROWS, BATCH, HIDDEN = 11, 3, 100_000, 256, (256, 256)
MEMBERS, PRODUCTS = int(sys.argv[1]), jnp.dtype(sys.argv[2])
OPTIMISER = optax.adam(3e-4)


def layers(key: Any, inputs: int, outputs: int) -> list[dict]:
    shapes = list(pairwise((inputs, *HIDDEN, outputs)))
    start = jax.nn.initializers.lecun_uniform()
    return [{"w": start(k, s), "b": jnp.zeros(s[1])} for k, s in zip(jax.random.split(key, len(shapes)), shapes)]


def apply(network: list[dict], *inputs: Any) -> Any:
    x = jnp.concatenate(inputs, -1).astype(PRODUCTS)
    *hidden, last = network
    for layer in hidden:
        x = jax.nn.relu(x @ layer["w"].astype(PRODUCTS) + layer["b"].astype(PRODUCTS))
    return x @ last["w"].astype(PRODUCTS) + last["b"]


def twin_values(critics: Any, obs: Any, action: Any) -> Any:
    return jax.vmap(lambda critic: apply(critic, obs, action))(critics)


def begin(key: Any) -> dict:
    actor_key, *critic_keys = jax.random.split(key, 3)
    weights = {
        "actor": layers(actor_key, OBS, ACTIONS),
        "critics": jax.vmap(lambda k: layers(k, OBS + ACTIONS, 1))(jnp.stack(critic_keys)),
    }
    return {"weights": weights, "targets": weights, "moments": {name: OPTIMISER.init(w) for name, w in weights.items()}}


def improved(state: dict, name: str, loss: Any) -> dict:
    steps, moments = OPTIMISER.update(jax.grad(loss)(state["weights"][name]), state["moments"][name])
    weights = optax.apply_updates(state["weights"][name], steps)
    return state | {"weights": state["weights"] | {name: weights}, "moments": state["moments"] | {name: moments}}


def critic_step(state: dict, key: Any, data: Any) -> tuple[dict, Any, Any]:
    rows, jitter = jax.random.split(key)
    batch = data[jax.random.randint(rows, (BATCH,), 0, ROWS)]
    obs, following, action, reward = jnp.split(batch, [OBS, 2 * OBS, 2 * OBS + ACTIONS], 1)
    noise = jnp.clip(0.2 * jax.random.normal(jitter, action.shape), -0.5, 0.5)
    next_action = jnp.clip(jnp.tanh(apply(state["targets"]["actor"], following)) + noise, -1, 1)
    target = reward + 0.99 * twin_values(state["targets"]["critics"], following, next_action).min(0)
    return improved(state, "critics", lambda w: jnp.square(twin_values(w, obs, action) - target).mean()), obs, action


def cycle(state: dict, key: Any, data: Any) -> dict:
    """Two updates of the critics, then one of the actor and the targets."""
    for part in jax.random.split(key):
        state, obs, action = critic_step(state, part, data)
    first = jax.tree.map(lambda both: both[0], state["weights"]["critics"])

    def actor_loss(actor: Any) -> Any:
        q = apply(first, obs, chosen := jnp.tanh(apply(actor, obs)))
        return jnp.square(chosen - action).mean() - 2.5 * q.mean() / jax.lax.stop_gradient(jnp.abs(q).mean())

    state = improved(state, "actor", actor_loss)
    return state | {"targets": optax.incremental_update(state["weights"], state["targets"], 0.005)}


if __name__ == "__main__":
    cycles = 100 if jax.default_backend() == "gpu" else 1 + 20 // MEMBERS

    def member(state: dict, key: Any, data: Any) -> dict:
        return jax.lax.scan(lambda s, k: (cycle(s, k, data), None), state, jax.random.split(key, cycles))[0]

    began, keys = time.perf_counter(), jax.random.split(jax.random.key(0), MEMBERS)
    table = jax.random.normal(jax.random.key(1), (ROWS, 2 * OBS + ACTIONS + 1))
    together, population = jax.jit(jax.vmap(member, (0, 0, None))), jax.vmap(begin)(keys)

    def advance() -> int:
        population.update(jax.block_until_ready(together(population, keys, table)))
        return 2 * cycles * MEMBERS

    take_turns(advance, began)
    assert all(jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(population))
