"""What an estimator is given, and what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from offrl.core.episodes import Episodes
from offrl.core.errors import InputError
from offrl.core.policy import Policy, stack_alike
from offrl.core.settings import Component
from offrl.engine.learner import Checkpoint
from offrl.engine.runtime import Runtime
from offrl.policies.acting import probabilities_on

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """Of the value, or with `proxy` of something that only ranks policies. `note` says why a part is None."""

    value: float | None
    low: float | None = None
    high: float | None = None
    proxy: bool = False
    ess: float | None = None
    note: str = ""
    details: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Context:
    episodes: Episodes
    runtime: Runtime
    intervals: bool = True  # False where only the values will be read
    checkpoint: Callable[[str], Checkpoint | None] = lambda part: None
    shelf: Callable[[str], Checkpoint] | None = None  # as in Schedule


class Estimator(Component):
    needs_propensities: ClassVar[bool] = False
    needs_critic: ClassVar[bool] = False
    compares: ClassVar[bool] = False  # a policy's score depends on which others are there

    def settled(self, episodes: Episodes, runtime: Runtime) -> Self:
        """These settings with every default made explicit. Raises InputError if the logs cannot serve."""
        return self

    def bootstrapped(self) -> Self:
        """A variant that gives bootstrap intervals."""
        raise InputError(
            f"ope={self.name} has no interval to rank by. Use ope=wis or ope=fqe, or method.rank_by=value."
        )

    def estimate(self, policies: Sequence[Policy], context: Context) -> list[Estimate]:
        raise NotImplementedError


def for_each(
    policies: Sequence[Policy], runtime: Runtime, function: Callable[[Policy], np.ndarray]
) -> list[np.ndarray]:
    """`function` maps stacked policies to [M, ...]; the results are in the order of `policies`."""
    results: dict[int, np.ndarray] = {}
    for positions, stacked in stack_alike(policies, 256 if runtime.on_gpu else 16):
        results.update(zip(positions, function(stacked.to(runtime.device))))
    return [results[position] for position in range(len(policies))]


def state_probabilities(policies: Sequence[Policy], context: Context) -> list[np.ndarray]:
    """For each policy, [S, A] over the episodes' distinct observations."""
    return for_each(policies, context.runtime, lambda p: probabilities_on(p, context.episodes.distinct_frames[0]))
