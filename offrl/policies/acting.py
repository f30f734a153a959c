"""What policies would do on logged episodes."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from offrl.core.episodes import Episodes
from offrl.core.noise import normal_at
from offrl.core.policy import Policy


def rows_at_once(policy: Policy) -> int:
    """Rows per member that keep activations in a CPU's caches, or a GPU busy."""
    cost = policy.passes * (1 + policy.spec.obs_dim // 512)
    if policy.device.type == "cuda":
        return max(1, 2**20 // (cost * len(policy)))
    return max(8, 2**12 // cost // min(len(policy), 8))


@torch.no_grad()
def _in_chunks(policy: Policy, function: Callable[..., Tensor], *columns: np.ndarray) -> np.ndarray:
    """[M, rows, ...]: `function` of the same rows for every member."""
    size, results = rows_at_once(policy), []
    for start in range(0, len(columns[0]), size):
        chunks = (torch.as_tensor(column[start : start + size], device=policy.device) for column in columns)
        results.append(function(*(chunk.expand(len(policy), *chunk.shape) for chunk in chunks)).cpu())
    return torch.cat(results, 1).numpy()


def probabilities_on(policy: Policy, obs: np.ndarray) -> np.ndarray:
    """[M, len(obs), actions]."""
    return _in_chunks(policy, policy.probabilities, obs)


def q_on(policy: Policy, obs: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """[M, len(obs)]."""
    return _in_chunks(policy, policy.q, obs, actions)


def actions_on(policy: Policy, episodes: Episodes, frames: np.ndarray | None = None) -> np.ndarray:
    """[M, frames, action_dim]: the deployed action at these frames (default: all).

    Noise is keyed by the frame, so that policies share it. Memory is unrolled along the logged episode.
    """
    frames = np.arange(len(episodes.frames)) if frames is None else frames
    if policy.state_dim:
        return _unrolled(policy, episodes, frames)

    def act(obs: Tensor, keys: Tensor) -> Tensor:
        count = obs.shape[1]
        return policy.step(obs, policy.initial_action(count), policy.initial_state(count), _noise(policy, keys[0]))[0]

    return _in_chunks(policy, act, episodes.seen_at(frames), frames)


def _noise(policy: Policy, frames: Tensor) -> Tensor:
    return normal_at(frames, 0, policy.noise_dim).expand(len(policy), -1, -1)


@torch.no_grad()
def _unrolled(policy: Policy, episodes: Episodes, wanted: np.ndarray) -> np.ndarray:
    def for_all(array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=policy.device).expand(len(policy), *array.shape)

    def act(frames: np.ndarray, previous: Tensor, state: Tensor) -> Tensor:
        noise = _noise(policy, for_all(frames)[0])
        action, state = policy.step(for_all(episodes.frames[frames]), previous, state, noise)
        found[:, slot[frames]] = action.cpu().numpy()
        return state

    distinct, order = np.unique(wanted, return_inverse=True)
    slot = np.full(len(episodes.frames), len(distinct))  # frames that nobody wants go to a spare slot
    slot[distinct] = np.arange(len(distinct))
    found = np.zeros((len(policy), len(distinct) + 1, episodes.spec.action_dim), episodes.actions.dtype)
    previous, state = policy.initial_action(len(episodes)), policy.initial_state(len(episodes))
    for rows in episodes.rows_by_step():
        state = act(rows, previous[:, : len(rows)], state[:, : len(rows)])
        previous = for_all(episodes.actions[rows])
        if (last := np.flatnonzero(episodes.successor[rows] >= episodes.transitions)).size:
            act(episodes.successor[rows[last]], previous[:, last], state[:, last])
    return found[:, order]
