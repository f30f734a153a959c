"""The chain of SSR's theorem: a small reward for staying at the bottom, and a prize for climbing at every step."""

import numpy as np
import scipy.sparse

from offrl.envs.tabular import TabularSimulator

LENGTH, PRIZE = 6, 201.0
DOWN, UP = 0, 1


def chain() -> TabularSimulator:
    states = np.arange(LENGTH)
    following = np.clip(states[:, None] + np.array([-1, 1]), 0, LENGTH - 1).ravel()
    reward = np.zeros((LENGTH, 2))
    reward[0, DOWN], reward[-1, UP] = 1 / LENGTH, PRIZE
    transitions = scipy.sparse.csr_array(np.eye(LENGTH)[following])
    return TabularSimulator(
        transitions, reward, np.zeros(LENGTH), np.zeros(LENGTH, bool), np.eye(LENGTH)[0], states[:, None], LENGTH
    )


def chain_logs(episodes: int, prizes: int, seed: int) -> dict[str, np.ndarray]:
    """Uniformly random episodes, given that exactly `prizes` of them win the prize."""
    rng = np.random.default_rng(seed)
    winning = 2**LENGTH - 1  # an episode's actions are the bits of a number
    plans = rng.permutation(np.r_[np.full(prizes, winning), rng.integers(winning, size=episodes - prizes)])
    actions = plans[:, None] >> np.arange(LENGTH) & 1
    task, slots = chain(), np.arange(episodes)
    obs, steps = task.reset(slots, slots), []
    for action in actions.T:
        steps.append((obs, (result := task.step(slots, action)).reward))
        obs = result.obs
    observations, rewards = (np.concatenate(np.stack(column, 1)) for column in zip(*steps))
    timeouts = np.arange(actions.size) % LENGTH == LENGTH - 1
    logs = {"observations": observations, "actions": actions.ravel(), "rewards": rewards, "timeouts": timeouts}
    return logs | {"propensities": np.full(actions.size, 0.5)}
