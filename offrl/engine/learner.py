"""What the engine needs of a learner."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from offrl.core.episodes import Episodes
from offrl.core.policy import Policy
from offrl.core.settings import Count, Settings
from offrl.engine.data import DeviceData, Transitions
from offrl.engine.runtime import Runtime
from offrl.engine.scalers import Standardise
from offrl.nn.gru import Extractor
from offrl.nn.network import Network, Stateful
from offrl.nn.rng import MemberRng

Metrics = dict[str, Tensor]  # each [M]


@dataclass(frozen=True, eq=False)
class Member:
    settings: Any
    seed: int
    episodes: np.ndarray | None = None  # the episodes that it may see; None means all


class Checkpoint(Protocol):
    def load(self) -> tuple[dict[str, Any], dict[str, np.ndarray]] | None: ...

    def save(self, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> None: ...

    def discard(self) -> None: ...


@dataclass(frozen=True)
class Schedule:
    """How long a population trains, and where its products go."""

    steps: int
    runtime: Runtime
    label: str = "train"
    snapshots: int = 1
    keep: Callable[[int, Sequence[Policy]], None] | None = None  # gets a step, and each member's policy at it
    checkpoint: Checkpoint | None = None
    shelf: Callable[[str], Checkpoint] | None = None  # by id, work that learners share, such as dynamics models

    def snapshot_steps(self) -> list[int]:
        return sorted({-(-self.steps * part // self.snapshots) for part in range(1, self.snapshots + 1)})


@dataclass
class Outcome:
    diverged: list[bool]
    snapshot_steps: list[int]
    curve_steps: list[int] = field(default_factory=list)
    curves: dict[str, np.ndarray] = field(default_factory=dict)  # each [M, points]
    updates_per_second: float = 0.0  # summed over members, set-up excluded
    resumed_from: int = 0


class Algorithm:
    """A learner's contract: episodes and members in, policies out."""

    Config: ClassVar[type[Settings]]
    actions: ClassVar[Literal["continuous", "discrete"]] = "continuous"
    revision: ClassVar[int] = 1  # raise it when results change, so that stored work is not mistaken for the new
    iterative: ClassVar[bool] = True  # whether `steps` means anything to it
    has_critic: ClassVar[bool] = True

    @classmethod
    def check(cls, settings: Any, episodes: Episodes) -> None:
        """Raise InputError if these logs cannot serve. Called before any training."""

    @classmethod
    def capacity(cls, episodes: Episodes, member: Member, runtime: Runtime) -> int:
        """How many such members may train at once."""
        return 1024

    @classmethod
    def fit(cls, episodes: Episodes, members: Sequence[Member], schedule: Schedule) -> Outcome:
        raise NotImplementedError


class LearnerSettings(Settings):
    batch: Count
    standardise: Standardise


C = TypeVar("C", bound=LearnerSettings)


class Learner(Stateful, Generic[C]):
    """Networks, and one update of plain tensor operations: no host synchronisation, no branches on data."""

    period = 1  # `update` may branch on phase = step % period
    refresh_every = 0
    done = False  # `refresh` may set it to stop early

    def __init__(self, cfg: C, data: DeviceData, rng: MemberRng, steps: int) -> None:
        self.cfg, self.data, self.spec, self.steps = cfg, data, data.spec, steps
        self.step = torch.zeros((), dtype=torch.long, device=rng.device)
        self.build(rng)

    def build(self, rng: MemberRng) -> None:
        raise NotImplementedError

    def sample(self, rng: MemberRng) -> Transitions:
        return self.data.transitions(rng, self.cfg.batch)

    def rows_per_update(self) -> int:
        """Rows that pass through a network at once; populations are sized by it."""
        return self.cfg.batch

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        raise NotImplementedError

    def refresh(self, rng: MemberRng, step: int) -> None:
        """Rewrite buffers in place, outside any captured graph, every `refresh_every` steps."""

    def policy(self) -> Policy:
        raise NotImplementedError

    def policies(self) -> list[Policy]:
        """Each member's policy, on the CPU."""
        together = self.policy().to("cpu")
        return [together.members([member]) for member in range(len(together))]

    def advance(self, rng: MemberRng, phase: int) -> Metrics:
        rng.begin(self.step)
        metrics = self.update(self.sample(rng), rng, phase)
        self.step += 1
        return {name: value.detach() for name, value in metrics.items()}

    def hand_over(
        self,
        kind: type[Policy],
        networks: Mapping[str, Network | Extractor],
        settings: dict[str, Any] | None = None,
        **tensors: Tensor,
    ) -> Policy:
        """A policy made of the first copy of each network, as it is now, and the scalers."""
        weights = {name: network.first_weights().clone() for name, network in networks.items()}
        shapes = {name: network.describe() for name, network in networks.items()}
        return kind(self.spec, shapes | (settings or {}), weights | tensors | self.data.scalers.tensors())
