"""Small tasks whose transition matrix is known, so that true values are exact."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse
import torch

from offrl.core import noise
from offrl.core.policy import Policy
from offrl.envs.simulator import Spaces, Step, grown


class TabularSimulator:
    """Row state * actions + action of `transitions` is the distribution of the next state.

    A step pays `action_reward` [S, A] plus `arrival_reward` [S] of the state that it reaches.
    """

    def __init__(
        self,
        transitions: scipy.sparse.csr_array,
        action_reward: np.ndarray,
        arrival_reward: np.ndarray,
        terminal: np.ndarray,
        initial: np.ndarray,
        observations: np.ndarray,
        horizon: int,
    ) -> None:
        self.transitions, self.action_reward, self.arrival_reward = transitions, action_reward, arrival_reward
        self.terminal, self.initial, self.observations = terminal, initial, observations.astype(np.float32)
        self.actions = action_reward.shape[1]
        self.spaces = Spaces(observations.shape[1], horizon, range(self.actions))
        self._cumulative = transitions.data.cumsum()  # every row sums to 1, so row r covers (r, r + 1]
        self.states, self._keys = np.zeros(0, np.int64), np.zeros(0, np.int64)

    def _uniform(self, slots: np.ndarray) -> np.ndarray:
        self._keys[slots] += 1
        return (noise.signed_uniform(torch.from_numpy(self._keys[slots]), 1)[:, 0].numpy().astype(float) + 1) / 2

    def reset(self, slots: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        self.states, self._keys = grown(self.states, slots), grown(self._keys, slots)
        self._keys[slots] = noise.mix(~torch.as_tensor(seeds)).numpy()  # inverted, to differ from the policy's noise
        self.states[slots] = np.searchsorted(self.initial.cumsum(), self._uniform(slots))
        return self.observations[self.states[slots]]

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        before, actions = self.states[slots], actions.astype(np.int64)
        entry = np.searchsorted(self._cumulative, before * self.actions + actions + self._uniform(slots))
        after = self.states[slots] = self.transitions.indices[entry]
        reward = self.action_reward[before, actions] + self.arrival_reward[after]
        return Step(self.observations[after], reward, self.terminal[after], np.zeros(len(slots), dtype=bool))

    def backup(self, values: np.ndarray, discount: float, absorbing: bool = True) -> np.ndarray:
        """Action values [S, A, M] from the next states' values [S, M]."""
        future = discount * values * (~self.terminal[:, None] if absorbing else 1)
        expected = self.transitions @ (self.arrival_reward[:, None] + future)
        return self.action_reward[..., None] + expected.reshape(len(values), self.actions, -1)

    def value_of(self, probabilities: np.ndarray, horizon: int, discount: float = 1.0) -> np.ndarray:
        """[M] from action probabilities [M, S, A]."""
        values = np.zeros(probabilities.shape[1::-1])
        for _ in range(horizon):
            values = np.einsum("sam,msa->sm", self.backup(values, discount), probabilities)
        return self.initial @ values

    @torch.no_grad()
    def exact_values(self, policies: Sequence[Policy]) -> np.ndarray:
        seen, which = np.unique(self.observations, axis=0, return_inverse=True)
        spec, chances = policies[0].spec, np.zeros((len(policies), len(seen), self.actions))
        for table, policy in zip(chances, policies):
            table[:, spec.labels] = policy.probabilities(torch.from_numpy(seen)[None])[0].numpy()
        chances /= chances.sum(-1, keepdims=True)
        chunks = np.array_split(chances, 1 + len(policies) // 64)
        return np.concatenate([self.value_of(chunk[:, which], spec.horizon, spec.discount) for chunk in chunks])

    def play(self, behaviour: np.ndarray, count: int, seed: int) -> dict[str, np.ndarray]:
        """`count` episodes of the policy `behaviour` [S, A], as flat arrays with propensities."""
        rng, slots, horizon = np.random.default_rng(seed), np.arange(count), self.spaces.horizon or 0
        self.reset(slots, rng.integers(2**62, size=count))
        rows = []
        for time in range(horizon):
            states = self.states[slots]
            actions = (behaviour[states].cumsum(1)[:, :-1] < rng.random((len(slots), 1))).sum(1)
            _, rewards, terminals, _ = self.step(slots, actions)
            timeouts = ~terminals & (time == horizon - 1)
            rows.append(
                (slots, self.observations[states], actions, rewards, terminals, timeouts, behaviour[states, actions])
            )
            if not len(slots := slots[~terminals]):
                break
        episode, *columns = (np.concatenate(column) for column in zip(*rows))
        names = ("observations", "actions", "rewards", "terminals", "timeouts", "propensities")
        return {name: column[np.argsort(episode, kind="stable")] for name, column in zip(names, columns)}
