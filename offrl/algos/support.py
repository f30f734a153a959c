"""Visit counts for neural learners that keep to supported actions."""

from dataclasses import replace

import torch
from torch import Tensor

from offrl.core.policy import Policy
from offrl.dynamics.counts import visit_counts
from offrl.engine.data import DeviceData, lookup


class Visits:
    """How often each member saw each action in each state, in its own episodes."""

    def __init__(self, data: DeviceData) -> None:
        episodes = data.episodes
        self.keys, self.state = (data.upload(array) for array in episodes.distinct_frames)
        self.counts = data.per_member([visit_counts(episodes, episodes.rows_of(own)) for own in data.subsets]).float()
        self.shares = self.counts / self.counts.sum(-1, keepdim=True).clamp_min(1)

    def at(self, table: Tensor, frame: Tensor) -> Tensor:
        """[M, B, A] from a table [M, S, A]."""
        return table.gather(1, lookup(self.state, frame).unsqueeze(-1).expand(-1, -1, table.shape[-1]))

    def attach(self, policies: list[Policy], supported: Tensor) -> list[Policy]:
        """The policies, each with the rows of `supported` [M, S, A] for the states that it saw."""
        attached = []
        for policy, counts, support in zip(policies, self.counts.cpu(), supported.cpu()):
            seen = counts.any(-1)
            table = {"keys": self.keys.cpu()[seen][None], "support": support[seen][None].to(torch.float32)}
            attached.append(replace(policy, tensors=policy.tensors | table))
        return attached
