"""Rollouts, kept as logs."""

import numpy as np

from offrl.core.errors import OffrlError
from offrl.core.policy import Policy
from offrl.engine.online import observation_arrays
from offrl.envs.rollout import Moment, roll_out
from offrl.envs.simulator import Simulator

Flat = dict[str, np.ndarray]


def record(policy: Policy, simulator: Simulator, seeds: np.ndarray) -> Flat:
    """One policy's episodes in D4RL's layout. Of stacked frames only the newest is kept."""
    spec, steps = policy.spec, []
    width = spec.obs_dim // spec.stack

    def keep(moment: Moment) -> None:
        result, following = moment.result, moment.result.obs[:, : 0 if spec.image else width].copy()
        action = spec.logged_actions(moment.action)
        steps.append((moment.slots, moment.obs[:, -width:].copy(), following, action, result.reward, result.terminated))

    if np.isnan(roll_out(policy, simulator, seeds[None], keep)).any():
        raise OffrlError("A policy gave a NaN action online. Train it again with a lower algo.lr.")
    order = np.argsort(np.concatenate([step[0] for step in steps]), kind="stable")
    slots, obs, following, actions, rewards, terminals = (np.concatenate(column)[order] for column in zip(*steps))
    timeouts = np.r_[np.diff(slots) != 0, True] & ~terminals
    flat = {"actions": actions, "rewards": rewards, "terminals": terminals, "timeouts": timeouts}
    return observation_arrays(spec, obs, lambda: following) | flat
