"""Logged data on the device, stored once, and the samplers that draw each member's batches from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from offrl.core.episodes import Episodes
from offrl.engine.scalers import Scalers, Standardise, fit_scalers
from offrl.nn.rng import MemberRng


@dataclass(frozen=True)
class Transitions:
    """Scaled tensors [M, B, width], and the positions [M, B] that they came from."""

    obs: Tensor
    action: Tensor
    reward: Tensor
    next_obs: Tensor
    continues: Tensor  # 0 after a true ending and 1 otherwise: time-outs bootstrap
    row: Tensor
    next_row: Tensor
    valid: Tensor | None = None  # where rows are padded, 1 for the real ones


def lookup(table: Tensor, index: Tensor) -> Tensor:
    """table[index], by the quickest route."""
    return table.index_select(0, index.reshape(-1)).view(*index.shape, *table.shape[1:])


class Choices:
    """For each member, a list of integers to draw from. Members with the same list share it."""

    def __init__(self, lists: Sequence[np.ndarray], which: Sequence[int], device: torch.device) -> None:
        counts = np.array([len(values) for values in lists])
        self.values = torch.as_tensor(np.concatenate(lists), device=device)
        self.count = torch.as_tensor(counts[list(which), None], device=device)
        self.offset = torch.as_tensor((counts.cumsum() - counts)[list(which), None], device=device)

    def draw(self, rng: MemberRng, size: int) -> Tensor:
        return lookup(self.values, self.offset + rng.below(self.count, size))


class DeviceData:
    def __init__(
        self, episodes: Episodes, subsets: Sequence[np.ndarray | None], standardise: Standardise, device: torch.device
    ) -> None:
        """`subsets` holds the episodes that each member may see; None means all."""
        self.episodes, self.spec, self.device = episodes, episodes.spec, device
        distinct: dict[bytes | None, int] = {}
        self.subset_of = [distinct.setdefault(None if s is None else s.tobytes(), len(distinct)) for s in subsets]
        self.subsets = [subsets[self.subset_of.index(index)] for index in range(len(distinct))]
        fitted = [fit_scalers(episodes, subset, standardise) for subset in self.subsets]
        self.scalers = Scalers.of([fitted[index] for index in self.subset_of], device)
        self.own_rows = self.choices([episodes.rows_of(subset) for subset in self.subsets])
        self.frames, self.successor = self.upload(episodes.frames), self.upload(episodes.successor)
        self.actions = self.upload(episodes.actions)
        self.history = self.upload(episodes.history) if self.spec.stack > 1 else None
        self.outcomes = self.upload(np.column_stack([episodes.rewards, ~episodes.terminated]).astype(np.float32))
        self._action_radius = self.scalers.action_radius.clamp_min(1e-30)  # 0 for an action that never varies

    def upload(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def choices(self, per_subset: Sequence[np.ndarray]) -> Choices:
        return Choices(per_subset, self.subset_of, self.device)

    def per_member(self, per_subset: Sequence[np.ndarray]) -> Tensor:
        """[M, ...] from one array for each distinct subset."""
        return self.upload(np.stack(per_subset)[self.subset_of])

    def observations(self, frame: Tensor) -> Tensor:
        obs = lookup(self.frames, frame if self.history is None else lookup(self.history, frame)).flatten(2)
        return (obs - self.scalers.obs_mean) / self.scalers.obs_scale

    def actions_at(self, row: Tensor) -> Tensor:
        action = lookup(self.actions, row)
        return action if self.spec.discrete else self.in_unit_range(action)

    def in_unit_range(self, action: Tensor) -> Tensor:
        return (action - self.scalers.action_centre) / self._action_radius

    def at(self, row: Tensor, valid: Tensor | None = None) -> Transitions:
        next_row = lookup(self.successor, row)
        reward, continues = lookup(self.outcomes, row).split(1, -1)
        obs, next_obs, reward = self.observations(row), self.observations(next_row), reward / self.scalers.reward_scale
        return Transitions(obs, self.actions_at(row), reward, next_obs, continues, row, next_row, valid)

    def transitions(self, rng: MemberRng, size: int) -> Transitions:
        return self.at(self.own_rows.draw(rng, size))

    @cached_property
    def _episode_index(self) -> tuple[Choices, Tensor]:
        finished = self.episodes.finished
        own = [np.flatnonzero(finished) if subset is None else subset[finished[subset]] for subset in self.subsets]
        return self.choices(own), self.upload(self.episodes.starts)

    def whole_episodes(self, rng: MemberRng, size: int) -> Transitions:
        """`size` finished episodes, each padded to the horizon by repeating its last row."""
        choices, starts = self._episode_index
        episode = choices.draw(rng, size)
        return self.segments(lookup(starts, episode), lookup(starts, episode + 1), self.spec.horizon)

    def segments(self, first: Tensor, end: Tensor, length: int) -> Transitions:
        """`length` rows from each of `first` [M, B], valid until `end`, as [M, B * length, width]."""
        row, end = first.unsqueeze(-1) + torch.arange(length, device=self.device), end.unsqueeze(-1)
        return self.at(torch.minimum(row, end - 1).flatten(1), (row < end).flatten(1).unsqueeze(-1).float())
