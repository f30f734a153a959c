"""Many policies in many episodes, with one forward pass a step."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from offrl.core.errors import OffrlError
from offrl.core.noise import normal_at
from offrl.core.policy import Policy
from offrl.envs.simulator import Simulator, Step


class Moment(NamedTuple):
    """One step of the episodes that are still running."""

    slots: np.ndarray
    obs: np.ndarray
    action: np.ndarray
    result: Step


def roll_out(
    policy: Policy, simulator: Simulator, seeds: np.ndarray, watch: Callable[[Moment], None] | None = None
) -> np.ndarray:
    """Returns [M, n] of episodes with these seeds [M, n]. A policy that outputs NaN gets NaN."""
    threads = torch.get_num_threads()
    # torch's threads spin after each pass, on the cores that a simulator's own need. Only a costly policy repays that.
    if getattr(simulator, "threads", 1) > 1 and policy.passes == 1:
        torch.set_num_threads(1)
    try:
        return _roll_out(policy, simulator, seeds, watch)
    finally:
        torch.set_num_threads(threads)


@torch.no_grad()
def _roll_out(
    policy: Policy, simulator: Simulator, seeds: np.ndarray, watch: Callable[[Moment], None] | None
) -> np.ndarray:
    spec, device = policy.spec, policy.device
    members, width = seeds.shape
    slots = np.arange(seeds.size).reshape(members, width)
    obs = simulator.reset(slots.ravel(), seeds.ravel())
    keys = torch.as_tensor(seeds, device=device)
    previous, state = policy.initial_action(width), policy.initial_state(width)
    returns, running = np.zeros(seeds.size), np.ones(seeds.size, dtype=bool)
    for time in range(spec.horizon):
        alive = running[slots]
        if not alive.any():
            break
        if not alive.any(1).all() or alive.sum(1).max() < slots.shape[1]:  # stop computing for episodes that ended
            rows = np.flatnonzero(alive.any(1))
            keep = rows[:, None], np.argsort(~alive[rows], axis=1, kind="stable")[:, : alive.sum(1).max()]
            policy = policy.members(rows.tolist()) if len(rows) < len(policy) else policy
            slots, alive, keys, previous, state = slots[keep], alive[keep], keys[keep], previous[keep], state[keep]
        noise = normal_at(keys, time, policy.noise_dim) if policy.noise_dim else state[..., :0]
        with torch.inference_mode():  # cheaper calls; the simulator stays outside, as it may keep tensors of its own
            previous, state = policy.step(torch.as_tensor(obs[slots], device=device), previous, state, noise)
        active, action = slots[alive], previous.cpu().numpy()[alive]
        if not (sane := np.isfinite(action).all(1)).all():
            returns[active[~sane]], running[active[~sane]] = np.nan, False
            active, action = active[sane], action[sane]
            if not len(active):
                continue
        result = simulator.step(active, spec.logged_actions(action))
        if not (np.isfinite(result.reward).all() and np.isfinite(result.obs).all()):
            raise OffrlError(
                f"The simulator returned NaN or infinity at step {time} of an episode. Finished episodes are kept."
            )
        if watch:
            watch(Moment(active, obs[active], action, result))
        obs[active] = result.obs
        returns[active] += spec.discount**time * result.reward
        running[active] = ~(result.terminated | result.truncated)
    return returns.reshape(members, width)
