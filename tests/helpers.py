"""Small logs and learners that many tests share."""

from pathlib import Path

import numpy as np
import pytest
import torch

from offrl.data.arrays import read_flat
from offrl.data.assemble import assemble
from offrl.engine import trainer
from offrl.engine.learner import Member, Schedule
from offrl.engine.runtime import Runtime
from offrl.pipeline.candidates import make_candidate
from offrl.pipeline.catalogue import options
from offrl.policies.discrete import TablePolicy

CPU = Runtime.of("cpu")
REPOSITORY = Path(__file__).parents[1]
CONTINUOUS = "bc ddpg td3_bc rebrac bcq bear brac_v sac cql edac iql awac mopo maple".split()  # noqa: SIM905
DISCRETE = ["bc", "bcq", "cql", "mbs_qi", "pois", "bc_pg", "planner", "p_mdp"]
TINY = {"hidden": [8, 8], "actor_hidden": [8, 8], "batch": 20, "clone_steps": 3, "rollouts": 12, "epoch": 10}
TINY |= {"memory": 6, "context": 3, "horizon": 3, "model": {"members": 3, "hidden": [8], "steps": 20, "batch": 16}}
TINY_FOR_CONTINUOUS = {"vae_hidden": [8, 8], "acting_samples": 5}
QUICK = "algo=td3_bc algo.hidden=[8] algo.batch=16 steps=20"
QUICK_FQE = "ope=fqe ope.steps=20 ope.hidden=[8]"
PENDULUM = "env=pendulum env.episodes=6"


def shared(name):
    """A real file that may not be copied into the project."""
    path = REPOSITORY.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not at hand")
    return path


def flat_logs(discrete=False, episodes=12, length=8, seed=0):
    """Odd episodes end in a terminal, and even ones time out."""
    rng, rows = np.random.default_rng(seed), episodes * length
    last = np.arange(rows) % length == length - 1
    terminals = last & (np.arange(rows) // length % 2 == 1)
    return {
        "observations": rng.integers(2, size=(rows, 3)).astype(float) if discrete else rng.normal(size=(rows, 3)),
        "actions": rng.integers(3, size=rows) if discrete else rng.uniform(-2, 3, (rows, 2)),
        "rewards": rng.normal(size=rows),
        "terminals": terminals,
        "timeouts": last & ~terminals,
    }


def episodes_of(flat, **settings):
    return assemble(read_flat(flat, "test"), **settings)


def tiny(name, discrete=False, **changes):
    known = options("algo", name)
    small = {key: value for key, value in (TINY | ({} if discrete else TINY_FOR_CONTINUOUS)).items() if key in known}
    if discrete:
        small.pop("actor_hidden", None)
    return {"name": name, **small, **changes}


def candidate(name, episodes, **changes):
    return make_candidate(tiny(name, episodes.spec.discrete, **changes), episodes, CPU, 20, 1)


def fit(name, episodes, members=({},), steps=20, runtime=CPU, **schedule):
    """Each member is a mapping of changes, with `seed` and `own` episodes. Gives the final policies and the outcome."""
    group, kept = [], {}
    for changes in map(dict, members):
        seed, own = changes.pop("seed", 0), changes.pop("own", None)
        chosen = candidate(name, episodes, **changes)
        group.append(Member(chosen.settings, seed, own))
    outcome = chosen.learner.fit(episodes, group, Schedule(steps, runtime, **{"keep": kept.__setitem__} | schedule))
    return kept.get(steps), outcome


def learner_of(name, episodes, **changes):
    chosen = candidate(name, episodes, **changes)
    return trainer.assemble(chosen.learner, episodes, [Member(chosen.settings, 0)], 20, CPU.device)


def table_policy(spec, keys, probabilities):
    arrays = {"keys": keys, "probabilities": probabilities}
    arrays |= {"obs_mean": np.zeros((1, spec.obs_dim)), "obs_scale": np.ones((1, spec.obs_dim))}
    tensors = {name: torch.tensor(np.array(array), dtype=torch.float32)[None] for name, array in arrays.items()}
    return TablePolicy(spec, {"greedy": False}, tensors)


def assert_same_weights(first, second, tolerance=0.0):
    assert first.tensors.keys() == second.tensors.keys()
    for name, tensor in first.tensors.items():
        torch.testing.assert_close(tensor, second.tensors[name], atol=tolerance, rtol=tolerance, msg=name)
