"""Scoring candidates on splits: candidates × splits train as populations, and are scored on what they never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from offrl.data.splits import Split
from offrl.ope.base import Estimate, Estimator
from offrl.pipeline.candidates import Candidate
from offrl.pipeline.estimating import Logs
from offrl.pipeline.evidence import probe_actions
from offrl.pipeline.training import Run, train_runs
from offrl.select.kernel import distances
from offrl.select.splitting import SplitMethod, cautious
from offrl.store.pool import final_policy


@dataclass(frozen=True)
class SplitScores:
    scores: np.ndarray  # [candidates, splits]; NaN where a candidate was dropped, diverged or cannot be ranked
    estimates: list[list[Estimate | None]]

    def mean(self, candidate: int, part: str) -> float | None:
        found = [getattr(e, part) for e in self.estimates[candidate] if e and getattr(e, part) is not None]
        return float(np.mean(found)) if found else None


@dataclass(frozen=True)
class Splitter:
    logs: Logs
    seed: int

    def splits(self, method: SplitMethod) -> list[Split]:
        visible = self.logs.visible
        return method.splits(np.arange(len(self.logs.episodes)) if visible is None else visible, self.seed)

    def runs(self, candidates: Sequence[Candidate], splits: Sequence[Split]) -> list[Run]:
        name, precision = self.logs.pool.name, self.logs.runtime.precision_id
        return [Run(name, c, self.seed, precision, split.train, on_split=True) for c in candidates for split in splits]

    def policies(self, candidates: Sequence[Candidate], splits: Sequence[Split]) -> list[list[str | None]]:
        """For each split, each candidate's final policy; None if it diverged."""
        records = train_runs(self.logs.pool, self.runs(candidates, splits), self.logs.runtime)
        finals = [final_policy(record) for record in records]
        return [finals[index :: len(splits)] for index in range(len(splits))]

    def score(self, method: SplitMethod, candidates: Sequence[Candidate], estimator: Estimator) -> SplitScores:
        splits, returns = self.splits(method), self.logs.episodes.returns
        intervals = method.rank_by in ("low", "high")
        estimator = estimator.bootstrapped() if intervals else estimator
        scores, estimates = np.empty((len(candidates), 0)), [list[Estimate | None]() for _ in candidates]
        while True:
            going_on, more = method.next_round(scores, len(splits), returns.std())
            if not more:
                return SplitScores(scores, estimates)
            entrants, these = np.flatnonzero(going_on).tolist(), splits[scores.shape[1] :][:more]
            for split, policies in zip(these, self.policies([candidates[c] for c in entrants], these)):
                trained = {c: policy for c, policy in zip(entrants, policies) if policy}
                found = dict(
                    zip(trained, self.logs.estimate(estimator, list(trained.values()), split.validation, intervals))
                )
                column = [found.get(c) for c in range(len(candidates))]
                scores = np.column_stack(
                    [scores, [split_score(estimate, method.rank_by, returns) for estimate in column]]
                )
                for history, estimate in zip(estimates, column):
                    history.append(estimate)

    def leaders(
        self,
        method: SplitMethod,
        candidates: Sequence[Candidate],
        scores: np.ndarray,
        retrain: Callable[[list[int]], list[str | None]],
        wanted: int = 1,
    ) -> dict[int, str]:
        """Candidates with their retrained policies, the choice first. One that diverges gives way to the next."""
        queue = [int(c) for c in method.ranking(scores) if not np.isnan(scores[c]).all()]
        tied, found = method.contenders(scores), dict[int, str]()
        size = max(wanted, len(tied))  # the tied head the queue
        while queue and len(found) < size:
            turn, queue = queue[: size - len(found)], queue[size - len(found) :]
            found |= {c: policy for c, policy in zip(turn, retrain(turn)) if policy}
        if len(tied := [c for c in tied if c in found]) > 1:
            # A score vouches for the policies trained on splits, so it carries over as far as retraining keeps to them.
            on_splits = self.policies([candidates[c] for c in tied], self.splits(method)[: scores.shape[1]])
            versions = ([found[c], *filter(None, own)] for c, own in zip(tied, zip(*on_splits)))
            drift = [distances(probe_actions(self.logs, policies))[0, 1:].mean() for policies in versions]
            steadiest = tied[int(np.nan_to_num(drift, nan=np.inf).argmin())]
            found = {steadiest: found[steadiest]} | found
        return dict(list(found.items())[:wanted])


def split_score(estimate: Estimate | None, rank_by: str, returns: np.ndarray) -> float:
    if estimate is None:
        return np.nan
    if estimate.value is None:  # no validation episode follows it, which is no evidence in its favour
        return returns.min() if estimate.ess == 0 else np.nan
    if rank_by == "cautious":
        return cautious(estimate.value, estimate.ess, returns)
    return getattr(estimate, rank_by)
