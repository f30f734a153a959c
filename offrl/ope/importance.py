"""Importance sampling and its doubly robust forms (Precup et al. 2000; Jiang and Li 2016; Thomas and Brunskill 2016).

Every estimator here is a sum of ratios of sums over episodes. Resampling episodes therefore normalises afresh.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from offrl.core.episodes import Episodes
from offrl.core.errors import InputError
from offrl.core.policy import Policy
from offrl.core.settings import Count, Positive, Share
from offrl.engine.runtime import Runtime
from offrl.ope.base import Context, Estimate, Estimator, state_probabilities
from offrl.ope.fqe import FQE
from offrl.ope.intervals import (
    bca_interval,
    bounded_mean_interval,
    effective_sample_size,
    percentile_interval,
    towards_extremes,
)

MOST_BLOCKS = 1000  # beyond this, whole episodes are resampled in blocks
MOST_CELLS = 10**7
LARGEST_LOG_WEIGHT = 150.0

Ratios = list[tuple[np.ndarray, np.ndarray]]  # numerators and denominators, each [blocks, T] or [blocks, 1]


@dataclass(frozen=True)
class Weighted:
    """Episodes with one policy's cumulative importance weights [N]."""

    episodes: Episodes
    weights: np.ndarray

    @classmethod
    def of(cls, episodes: Episodes, probabilities: np.ndarray, clip: float | None = None) -> "Weighted":
        """`probabilities` [N]: the policy's, of each logged action."""
        assert episodes.propensities is not None

        def within_episodes(values: np.ndarray) -> np.ndarray:
            running = values.cumsum()
            return running - (running - values)[episodes.starts[:-1]][episodes.episode_of_row]

        never = probabilities == 0
        log_weights = within_episodes(np.log(np.where(never, 1, probabilities / episodes.propensities)))
        weights = np.exp(np.minimum(log_weights, LARGEST_LOG_WEIGHT)) * (within_episodes(never.astype(np.int64)) == 0)
        return cls(episodes, weights if clip is None else np.minimum(weights, clip))

    @property
    def final(self) -> np.ndarray:
        return self.weights[self.episodes.starts[1:] - 1]

    @property
    def previous(self) -> np.ndarray:
        return np.where(self.episodes.time == 0, 1.0, np.roll(self.weights, 1))

    @cached_property
    def _layout(self) -> tuple[np.ndarray, int, int]:
        steps = int(self.episodes.lengths.max())
        blocks = min(len(self.episodes), MOST_BLOCKS, max(20, MOST_CELLS // steps))
        return np.arange(len(self.episodes)) % blocks, blocks, steps

    def by_episode(self, values: np.ndarray | None = None) -> np.ndarray:
        """[blocks, 1] sums of `values` [E]; by default, counts."""
        return np.bincount(self._layout[0], values)[:, None]

    def by_step(self, values: np.ndarray, discounted: bool = True) -> np.ndarray:
        """[blocks, T] sums of `values` [N]."""
        (block, blocks, steps), time = self._layout, self.episodes.time
        sums = np.bincount(block[self.episodes.episode_of_row] * steps + time, values, blocks * steps).reshape(
            blocks, steps
        )
        return sums * self.episodes.spec.discount ** np.arange(steps) if discounted else sums

    def totals(self, weights: np.ndarray) -> np.ndarray:
        """[blocks, T] sums of `weights` [N], in which an episode that has ended keeps its last weight."""
        frozen = np.zeros_like(weights)
        frozen[self.episodes.starts[1:] - 1] = self.final
        ended = self.by_step(frozen, discounted=False).cumsum(1)
        return self.by_step(weights, discounted=False) + np.pad(ended[:, :-1], ((0, 0), (1, 0)))


def trajectory_wise(w: Weighted, normalise: bool) -> Ratios:
    """IS: Σ W G / n. WIS: Σ W G / Σ W."""
    return [(w.by_episode(w.final * w.episodes.returns), w.by_episode(w.final if normalise else None))]


def per_decision(w: Weighted, normalise: bool, q: np.ndarray | float = 0.0) -> Ratios:
    """PDIS: Σₜ γᵗ Σ wₜ rₜ / n. CWPDIS divides by Σ wₜ instead."""
    return [(w.by_step(w.weights * (w.episodes.rewards - q)), w.totals(w.weights) if normalise else w.by_episode())]


def doubly_robust(w: Weighted, normalise: bool, q: np.ndarray, v: np.ndarray) -> Ratios:
    """DR: Σₜ γᵗ Σ [wₜ (rₜ - Qₜ) + wₜ₋₁ Vₜ] / n. WDR divides each weight by its step's total instead."""
    return [
        *per_decision(w, normalise, q),
        (w.by_step(w.previous * v), w.totals(w.previous) if normalise else w.by_episode()),
    ]


def evaluate(ratios: Ratios, multiplicities: np.ndarray) -> np.ndarray:
    """[R]. A step without weight adds nothing; the value is NaN if the first has none."""
    total = np.zeros(len(multiplicities))
    for numerator, denominator in ratios:
        above, below = multiplicities @ numerator, multiplicities @ denominator
        total += np.divide(above, below, out=np.zeros_like(above), where=below > 0).sum(1)
    return np.where((multiplicities @ ratios[-1][1][:, :1])[:, 0] > 0, total, np.nan)


class ImportanceSampling(Estimator):
    needs_propensities = True
    form: Literal["trajectory", "per_decision", "doubly_robust"]
    normalise: bool
    clip: Positive | None
    interval: Literal["safe", "percentile", "bca"]
    resamples: Count
    level: Share
    critic: FQE | None = None

    def settled(self, episodes: Episodes, runtime: Runtime) -> Self:
        if not episodes.spec.discrete:
            raise InputError(
                f"ope={self.name} weighs episodes by action probabilities, which policies over continuous actions "
                "do not have. Use ope=fqe."
            )
        if episodes.finished.sum() < 2:
            raise InputError(f"ope={self.name} needs at least 2 finished episodes. Log more, or use ope=fqe.")
        return self.model_copy(update={"critic": self.critic.settled(episodes, runtime) if self.critic else None})

    def bootstrapped(self) -> Self:
        return self.model_copy(update={"interval": "bca"}) if self.interval == "safe" else self

    def estimate(self, policies: Sequence[Policy], context: Context) -> list[Estimate]:
        context = replace(context, episodes=context.episodes.only_finished())
        episodes, estimates = context.episodes, []
        state = episodes.distinct_frames[1][: episodes.transitions]
        critics = self.critic.cross_fitted(policies, context) if self.critic else [None] * len(policies)
        for table, critic in zip(state_probabilities(policies, context), critics):
            weighted = Weighted.of(episodes, table[state, episodes.actions[:, 0]].astype(float), self.clip)
            if critic is not None:
                ratios = doubly_robust(weighted, self.normalise, *critic)
            else:
                ratios = (trajectory_wise if self.form == "trajectory" else per_decision)(weighted, self.normalise)
            estimates.append(self._summarise(weighted, ratios, context.intervals))
        return estimates

    def _summarise(self, weighted: Weighted, ratios: Ratios, intervals: bool) -> Estimate:
        blocks, ess = len(ratios[0][0]), effective_sample_size(weighted.final)
        value = float(evaluate(ratios, np.ones((1, blocks)))[0])
        if not np.isfinite(value):
            return Estimate(None, ess=0.0, note="no logged episode follows this policy")
        if not intervals:
            return Estimate(value, ess=ess)
        method = bca_interval if self.interval == "bca" else percentile_interval
        low, high = method(lambda counts: evaluate(ratios, counts), blocks, self.resamples, self.level)
        if (
            self.interval == "safe"
        ):  # a bootstrap knows only the episodes that it saw, and under-covers when they are few
            facts = weighted.final, weighted.episodes.returns, self.level
            wide = bounded_mean_interval(*facts) if self.form == "trajectory" else towards_extremes(low, high, *facts)
            low, high = min(low, wide[0]), max(high, wide[1])
        return Estimate(value, low, high, ess=ess)
