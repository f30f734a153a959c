"""Logged episodes, laid end to end."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from offrl.core.ids import digest
from offrl.core.spec import Spec


@dataclass(frozen=True, eq=False)
class Stacked:
    """Observations of several frames each, put together only for the rows that are read."""

    frames: np.ndarray
    history: np.ndarray

    def __len__(self) -> int:
        return len(self.history)

    def __getitem__(self, rows: Any) -> np.ndarray:
        stacks = self.frames[self.history[rows]]
        return stacks.reshape(len(stacks), -1)


@dataclass(frozen=True, eq=False)
class Episodes:
    """N transitions in E episodes. Each observation is stored once.

    A row whose next observation is unknown is its own successor: a learner then counts its reward and bootstraps
    from the nearest state that is known, never from another episode's start.
    """

    spec: Spec
    frames: np.ndarray  # [N + extra, width] float32, or uint8 pixels: each row's, then the successors that start no row
    successor: np.ndarray  # [N] index into frames
    actions: np.ndarray  # [N, action_dim] float32 in logged units, or int64 indices into spec.labels
    rewards: np.ndarray  # [N] float64
    terminated: np.ndarray  # [N] a true ending, as opposed to a time limit
    starts: np.ndarray  # [E + 1] the first row of each episode, then N
    finished: np.ndarray  # [E] False where the log stops mid-episode; those stay out of return statistics
    propensities: np.ndarray | None = None  # [N] the behaviour policy's probability of the logged action

    def __len__(self) -> int:
        return len(self.finished)

    @property
    def transitions(self) -> int:
        return len(self.rewards)

    @property
    def observations(self) -> np.ndarray:
        return self.frames[: self.transitions]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def has_successor(self) -> np.ndarray:
        return self.successor != np.arange(self.transitions)

    @cached_property
    def episode_of_row(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def time(self) -> np.ndarray:
        """[N] each row's step within its episode."""
        return np.arange(self.transitions) - self.starts[self.episode_of_row]

    @cached_property
    def returns(self) -> np.ndarray:
        """[E] returns as the task defines them."""
        return np.add.reduceat(self.rewards * self.spec.discount**self.time, self.starts[:-1])

    @cached_property
    def history(self) -> np.ndarray:
        """[frames, stack]: the frames that make each observation. An episode's first stands in for those before it."""
        before = np.arange(len(self.frames))
        before[self.successor[self.has_successor]] = np.flatnonzero(self.has_successor)
        columns = [np.arange(len(self.frames))]
        while len(columns) < self.spec.stack:
            columns.insert(0, before[columns[0]])
        return np.column_stack(columns)

    def seen_at(self, frames: np.ndarray) -> Any:
        """What a policy sees at these frames, as rows that can be sliced."""
        return Stacked(self.frames, self.history[frames]) if self.spec.image else self.frames[frames]

    @cached_property
    def distinct_frames(self) -> tuple[np.ndarray, np.ndarray]:
        """The different observations [S, obs_dim], and which of them each frame is. Images all count as different."""
        if self.spec.image:
            return self.seen_at(every := np.arange(len(self.frames))), every
        rows = np.ascontiguousarray(self.frames + np.float32(0))  # adding 0 makes -0 and 0 the same bytes
        as_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
        _, first, which = np.unique(as_bytes, return_index=True, return_inverse=True)
        return rows[first], which

    @cached_property
    def content_hash(self) -> str:
        return digest(*self.arrays().values())

    def arrays(self) -> dict[str, np.ndarray]:
        named = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {name: value for name, value in named if isinstance(value, np.ndarray)}

    def rows_of(self, episodes: np.ndarray | None) -> np.ndarray:
        """The rows of these episodes, in order; None means all."""
        if episodes is None:
            return np.arange(self.transitions)
        lengths = self.lengths[episodes]
        return np.repeat(self.starts[episodes] - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())

    def take(self, episodes: np.ndarray | None) -> "Episodes":
        """A copy that holds nothing but these episodes, which may repeat; None means all."""
        if episodes is None:
            return self
        rows = self.rows_of(episodes)
        target = self.successor[rows]
        extra = target >= self.transitions
        successor = np.where(extra, len(rows) + extra.cumsum() - 1, np.arange(len(rows)) + target - rows)
        return replace(
            self,
            frames=self.frames[np.concatenate([rows, target[extra]])],
            successor=successor,
            actions=self.actions[rows],
            rewards=self.rewards[rows],
            terminated=self.terminated[rows],
            starts=np.concatenate([[0], self.lengths[episodes].cumsum()]),
            finished=self.finished[episodes],
            propensities=None if self.propensities is None else self.propensities[rows],
        )

    def joined(self, other: "Episodes") -> "Episodes":
        """These episodes, then the other's. Propensities are dropped."""
        rows, more = self.transitions, other.transitions
        first = np.where(self.successor < rows, self.successor, self.successor + more)
        second = other.successor + np.where(other.successor < more, rows, len(self.frames))
        names = ("actions", "rewards", "terminated", "finished")
        columns: dict[str, Any] = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names}
        return replace(
            self,
            frames=np.concatenate([self.observations, other.observations, self.frames[rows:], other.frames[more:]]),
            successor=np.r_[first, second],
            starts=np.r_[self.starts, rows + other.starts[1:]],
            propensities=None,
            **columns,
        )

    def only_finished(self) -> "Episodes":
        return self if self.finished.all() else self.take(np.flatnonzero(self.finished))

    def rows_by_step(self) -> list[np.ndarray]:
        """For each step t, the rows of the episodes that reach it, longest episodes first."""
        order = np.argsort(-self.lengths, kind="stable")
        first, shortness = self.starts[order], -self.lengths[order]
        return [first[: np.searchsorted(shortness, -t)] + t for t in range(-shortness[0])]
