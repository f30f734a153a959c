"""Estimates of stored policies, computed once."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from offrl.core.console import say
from offrl.core.episodes import Episodes
from offrl.core.errors import InputError
from offrl.core.ids import digest
from offrl.data.splits import Split, subsample
from offrl.dynamics.counts import is_tabular
from offrl.engine.runtime import Runtime
from offrl.ope.base import Context, Estimate, Estimator
from offrl.ope.behaviour import with_propensities
from offrl.pipeline.catalogue import Choice, build, config_of, is_auto
from offrl.store.pool import Pool, Stored
from offrl.store.records import CheckpointFile

AT_ONCE = 256  # policies per stored shard
WEIGHTS_HORIZON = 25  # importance weights are of little use over longer episodes
FEWEST_HELD_OUT = 2


def reserve(pool: Pool, holdout: dict[str, Any]) -> Split:
    """The episodes to work with, and those kept for scoring the winner."""
    split = subsample(np.arange(len(pool.episodes)), holdout["share"], holdout["seed"], "holdout")
    if min(map(len, split)) < FEWEST_HELD_OUT:
        raise InputError(
            f"{len(pool.episodes)} episodes are too few to reserve {holdout['share']:.0%} of them. "
            "Log more, or use holdout=0, which leaves no unbiased score."
        )
    return split


def common_holdout(policies: Sequence[Stored]) -> dict[str, Any] | None:
    """A holdout is only one if none of the policies has seen it."""
    first = policies[0].run["holdout"]
    return first if all(policy.run["holdout"] == first for policy in policies) else None


@dataclass(frozen=True, eq=False)
class Logs:
    """The episodes that estimators may read."""

    pool: Pool
    runtime: Runtime
    visible: np.ndarray | None = None  # None: all

    @classmethod
    def without(cls, holdout: dict[str, Any] | None, pool: Pool, runtime: Runtime) -> "Logs":
        return cls(pool, runtime, reserve(pool, holdout).train if holdout else None)

    @cached_property
    def episodes(self) -> Episodes:
        return self.pool.episodes.take(self.visible)

    @cached_property
    def weighted(self) -> Episodes:
        if self.episodes.propensities is None:
            say("No propensities are logged, so they are estimated: each episode's from a model of the others.")
        return with_propensities(self.episodes, self.runtime)

    def suitable_estimator(self) -> Estimator:
        spec = self.pool.spec
        if not spec.discrete:
            name, why = "fqe", "continuous actions have no probabilities to weigh"
        elif spec.horizon > WEIGHTS_HORIZON:
            name, why = "fqe", f"importance weights do not last {spec.horizon:,} steps"
        elif is_tabular(self.episodes):
            name, why = "fqe", "observations recur, so counting ranks policies with less noise than importance weights"
        else:
            name, why = "wis", "episodes are short and actions discrete"
        say(f"Using ope={name}: {why}.")
        return self.estimator(name)

    def estimator(self, choice: Choice) -> Estimator:
        return build("ope", choice).settled(self.episodes, self.runtime)

    def estimators(self, first: Choice, more: Sequence[Choice] = (), reuse: bool = False) -> list[Estimator]:
        """With `reuse`, `auto` means those that `evaluate` ran on this pool, the latest first."""
        evaluated = (
            sorted(self.pool.table("evaluated").read().items(), reverse=True) if reuse and is_auto(first) else []
        )
        latest = list({config["name"]: config for _, config in reversed(evaluated)}.values())
        latest.sort(key=[config for _, config in evaluated].index)
        if latest:
            say(f"Using the estimates of `evaluate`: {', '.join(config['name'] for config in latest)}.")
        elif is_auto(first):
            return [self.suitable_estimator(), *map(self.estimator, more)]
        return [self.estimator(choice) for choice in (*(latest or [first]), *more)]

    def remember(self, estimator: Estimator) -> None:
        self.pool.table("evaluated").add({f"{time.time_ns():020d}": config_of(estimator)})

    def estimate(
        self, estimator: Estimator, policies: Sequence[str], part: np.ndarray | None = None, intervals: bool = True
    ) -> list[Estimate]:
        """From the visible episodes, or from `part` of them (numbered as in the pool)."""
        rivals = sorted(policies) if estimator.compares else None
        name = f"{estimator.identity()}-{digest(self.visible, part, intervals, rivals, self.runtime.precision_id)[:8]}"
        table = self.pool.table("estimates" if part is None else "split_estimates", name)
        known = table.read()
        if missing := list(dict.fromkeys(policy for policy in policies if policy not in known)):
            episodes = self.weighted if estimator.needs_propensities else self.episodes
            if part is None:
                say(f"Estimating {len(missing):,} policies with {estimator.name}.")
            else:
                episodes = episodes.take(part if self.visible is None else np.searchsorted(self.visible, part))
            size = len(missing) if estimator.compares else AT_ONCE
            for chunk in (missing[start : start + size] for start in range(0, len(missing), size)):
                checkpoints = _Checkpoints(self.pool, digest(name, chunk)[:16])
                context = Context(episodes, self.runtime, intervals, checkpoints, self.pool.shelf)
                found = estimator.estimate([self.pool.load(policy) for policy in chunk], context)
                table.add(
                    {policy: {"estimator": estimator.name, **asdict(_finite(e))} for policy, e in zip(chunk, found)}
                )
                checkpoints.discard()
            known = table.read()
        return [Estimate(**{k: v for k, v in known[policy].items() if k != "estimator"}) for policy in policies]


def _finite(estimate: Estimate) -> Estimate:
    numbers = [number for number in (estimate.value, estimate.low, estimate.high) if number is not None]
    return (
        estimate
        if np.isfinite(numbers).all()
        else replace(estimate, value=None, low=None, high=None, note="not finite")
    )


class _Checkpoints:
    def __init__(self, pool: Pool, prefix: str) -> None:
        self.pool, self.prefix, self.opened = pool, prefix, list[CheckpointFile]()

    def __call__(self, part: str) -> CheckpointFile:
        self.opened.append(self.pool.checkpoint(f"{self.prefix}-{part}"))
        return self.opened[-1]

    def discard(self) -> None:
        for checkpoint in self.opened:
            checkpoint.discard()
