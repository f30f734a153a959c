"""Two pools of the selection benchmark that need no training. Their estimates come from a wrong model of the task."""

import numpy as np


def controllers(seed: int, count: int = 100, episodes: int = 400) -> dict[str, np.ndarray]:
    """Linear controllers that hold a noisy, unstable cart. The model thinks that it is lighter and steadier."""
    rng = np.random.default_rng(seed)
    gains = np.exp(rng.uniform([-0.5, -1.5], [3, 2], (count, 2)))

    def returns(force: float, instability: float) -> np.ndarray:
        position, speed = rng.normal(0, 0.5, (2, count, episodes))
        total = np.zeros_like(position)
        for _ in range(100):
            action = np.clip(-gains[:, :1] * position - gains[:, 1:] * speed, -3, 3)
            pushed = speed + 0.1 * (instability * position + force * action) + rng.normal(0, 0.15, speed.shape)
            position, speed = np.clip(position + 0.1 * speed, -10, 10), np.clip(pushed, -10, 10)
            total += np.exp(-4 * position**2) - 0.1 * action**2
        return total

    actions = np.clip(-gains @ rng.normal(0, 0.5, (2, 200)), -3, 3)[..., None]
    return {"ope": returns(3.0, 0.2).mean(1), "actions": actions, "returns": returns(1.0, 1.0)}


def planners(seed: int, count: int = 100, episodes: int = 400) -> dict[str, np.ndarray]:
    """Plans for a random MDP, each made in a model of its own few samples, and all judged in one more such model."""
    rng, states, width, horizon = np.random.default_rng(seed), 30, 4, 20
    moves, reward = rng.dirichlet(np.full(states, 0.1), (states, width)), rng.random(states) ** 3

    def model(samples: int) -> np.ndarray:
        return rng.multinomial(samples, moves) / samples

    def plan(believed: np.ndarray) -> np.ndarray:
        values = np.zeros(states)
        for _ in range(horizon):
            values = (q := believed @ (reward + values)).max(1)
        return q.argmax(1)

    plans = np.array([plan(model(samples)) for samples in rng.choice([1, 1, 2, 3, 5, 10], count)])

    def returns(dynamics: np.ndarray) -> np.ndarray:
        state, total = rng.integers(states, size=(count, episodes)), np.zeros((count, episodes))
        for _ in range(horizon):
            chances = dynamics[state, np.take_along_axis(plans, state, 1)].cumsum(-1)[..., :-1]
            state = (chances < rng.random((*state.shape, 1))).sum(-1)
            total += reward[state]
        return total

    return {"ope": returns(model(3)).mean(1), "actions": plans[..., None], "returns": returns(moves)}
