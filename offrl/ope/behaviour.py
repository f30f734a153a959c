"""Propensities for logs that have none. Each episode's come from a model that never saw that episode."""

from dataclasses import replace

import numpy as np

from offrl.algos.bc import DiscreteBC, DiscreteBCConfig
from offrl.core.episodes import Episodes
from offrl.core.policy import Policy
from offrl.data.splits import Split, folds
from offrl.dynamics.counts import is_tabular, visit_counts
from offrl.engine.learner import Member, Schedule
from offrl.engine.runtime import Runtime
from offrl.policies.acting import probabilities_on

FOLDS = 5
SNAPSHOTS = 10
SMALLEST = 1e-4
CLASSIFIER = DiscreteBCConfig(batch=256, standardise="all", hidden=(64, 64), lr=1e-3, greedy=False)


def with_propensities(episodes: Episodes, runtime: Runtime) -> Episodes:
    if episodes.propensities is not None:
        return episodes
    splits = folds(np.arange(len(episodes)), min(FOLDS, len(episodes)), seed=0)
    fitted = _counted(episodes, splits) if is_tabular(episodes) else _classified(episodes, splits, runtime)
    return replace(episodes, propensities=np.maximum(fitted, SMALLEST))


def _counted(episodes: Episodes, splits: list[Split]) -> np.ndarray:
    """Shares of visits, with one imagined visit spread as the actions are overall."""
    fitted, state = np.zeros(episodes.transitions), episodes.distinct_frames[1]
    for train, held in splits:
        counts, rows = visit_counts(episodes, episodes.rows_of(train)), episodes.rows_of(held)
        smoothed = counts + (counts.sum(0) + 1) / (counts.sum() + counts.shape[1])
        fitted[rows] = (smoothed / smoothed.sum(1, keepdims=True))[state[rows], episodes.actions[rows, 0]]
    return fitted


def _classified(episodes: Episodes, splits: list[Split], runtime: Runtime) -> np.ndarray:
    """A classifier per fold, stopped at the snapshot that predicts the held-out actions best."""
    snapshots = []

    def predict(step: int, policies: list[Policy]) -> None:
        fitted = np.zeros(episodes.transitions)
        for policy, split in zip(policies, splits):
            rows = episodes.rows_of(split.validation)
            fitted[rows] = probabilities_on(policy, episodes.seen_at(rows))[
                0, np.arange(len(rows)), episodes.actions[rows, 0]
            ]
        snapshots.append(fitted)

    steps = int(np.clip(episodes.transitions // 5, 300, 5000))
    schedule = Schedule(steps, runtime, "behaviour model", SNAPSHOTS, predict)  # type: ignore[arg-type]
    DiscreteBC.fit(episodes, [Member(CLASSIFIER, 0, split.train) for split in splits], schedule)
    return max(snapshots, key=lambda fitted: np.log(np.maximum(fitted, SMALLEST)).sum())
