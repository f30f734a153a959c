"""The one policy interface."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from offrl.core.spec import Spec

KINDS: dict[str, type["Policy"]] = {}


@dataclass(frozen=True, eq=False)
class Policy:
    """M policies of one architecture, as plain data: JSON settings, and tensors whose first axis is the member.

    Inputs are [M, n, ...]. Observations are raw; actions are in logged units, or indices [M, n, 1] if discrete.
    A subclass sets `kind`, the name under which its files are stored.
    """

    kind: ClassVar[str]
    spec: Spec
    settings: dict[str, Any]
    tensors: dict[str, Tensor]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __len__(self) -> int:
        return len(next(iter(self.tensors.values())))

    @property
    def device(self) -> torch.device:
        return next(iter(self.tensors.values())).device

    @property
    def noise_dim(self) -> int:
        """Standard normal numbers that one decision uses."""
        return 0

    @property
    def state_dim(self) -> int:
        return 0

    @property
    def passes(self) -> int:
        """Forward passes behind one decision; callers size their batches by it."""
        return 1

    @property
    def has_q(self) -> bool:
        return False

    def initial_state(self, n: int) -> Tensor:
        return torch.zeros(len(self), n, self.state_dim, device=self.device)

    def initial_action(self, n: int) -> Tensor:
        """What stands for the previous action at an episode's first step."""
        if self.spec.discrete:
            return torch.zeros(len(self), n, 1, dtype=torch.long, device=self.device)
        return self.tensors["action_centre"].expand(-1, n, -1).clone()

    def step(self, obs: Tensor, previous_action: Tensor, state: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The action that is deployed, and the next memory."""
        raise NotImplementedError

    def probabilities(self, obs: Tensor) -> Tensor:
        """[M, n, actions]: how `step` chooses among discrete actions."""
        raise NotImplementedError

    def q(self, obs: Tensor, action: Tensor) -> Tensor:
        """[M, n] the learner's own critic, in raw rewards, discounted by `tensors["gamma"]`."""
        raise NotImplementedError

    def members(self, which: Sequence[int] | Tensor) -> Self:
        index = torch.as_tensor(which, device=self.device)
        return replace(self, tensors={name: value[index] for name, value in self.tensors.items()})

    def to(self, device: torch.device | str) -> Self:
        return replace(self, tensors={name: value.to(device) for name, value in self.tensors.items()})


def stack_alike(policies: Iterable[Policy], most: int = 256) -> Iterator[tuple[list[int], Policy]]:
    """Join single policies of one architecture, so that each group takes one forward pass; with their positions."""
    groups: dict[str, list[tuple[int, Policy]]] = {}
    for position, policy in enumerate(policies):
        shapes = sorted((name, tuple(value.shape)) for name, value in policy.tensors.items())
        groups.setdefault(repr((policy.kind, sorted(policy.settings.items()), shapes)), []).append((position, policy))
    for group in groups.values():
        for start in range(0, len(group), most):
            positions, alike = zip(*group[start : start + most])
            tensors = {name: torch.cat([policy.tensors[name] for policy in alike]) for name in alike[0].tensors}
            yield list(positions), replace(alike[0], tensors=tensors)
