"""Methods that choose a candidate by training on some episodes and scoring on the rest (Nie et al. 2022)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import stdtrit

from offrl.core.errors import InputError
from offrl.core.settings import Count
from offrl.data.splits import Split, folds, subsample
from offrl.select.base import Method

FEWEST_EPISODES = 2  # on each side of a split
AUTO_FIRST, AUTO_MOST = 3, 15
CONFIDENCE = 0.95
CAUTION = 2.0  # standard errors
INDIFFERENCE = 0.02  # a gap under this share of the spread of returns is not worth more splits


class SplitMethod(Method):
    scheme: Literal["subsample", "folds", "both_ways"]
    repeats: Count | Literal["auto"]  # subsamples, folds, or halvings that are used both ways
    validation: Annotated[float, Field(gt=0, lt=1)]
    rank_by: Literal["value", "low", "high", "cautious"]
    leaders: Count  # the most that are retrained, to settle a near tie or for an online budget to choose among

    def splits(self, episodes: np.ndarray, seed: int) -> list[Split]:
        """All that it may use, in order."""
        count = AUTO_MOST if self.repeats == "auto" else self.repeats
        if self.scheme == "folds":
            splits = folds(episodes, count, seed)
        else:
            splits = [subsample(episodes, self.validation, seed, repeat) for repeat in range(count)]
        if self.scheme == "both_ways":
            splits = [way for split in splits for way in (split, Split(split.validation, split.train))]
        if min(len(side) for split in splits for side in split) < FEWEST_EPISODES:
            raise InputError(
                f"method={self.name} cannot split {len(episodes)} episodes: each side needs {FEWEST_EPISODES}. "
                "Log more, cut long ones with env.horizon=N, or train on all of them and use method=ope."
            )
        return splits

    def first_round(self) -> int | None:
        """How many splits every candidate meets; None for all."""
        return AUTO_FIRST if self.repeats == "auto" else None

    def next_round(self, scores: np.ndarray, available: int, spread: float) -> tuple[np.ndarray, int]:
        """Given scores [candidates, splits so far], which candidates go on [bool], and with how many more splits.

        A candidate that was dropped has NaN from then on.
        """
        done = scores.shape[1]
        if not done:
            return np.ones(len(scores), dtype=bool), self.first_round() or available
        alive = ~np.isnan(scores[:, -1])
        if done >= available or not alive.any():
            return alive, 0
        gaps = scores[self.ranking(scores)[0]] - scores
        margin = stdtrit(done - 1, CONFIDENCE) * gaps.std(1, ddof=1) / np.sqrt(done)
        least_gap = gaps.mean(1) - margin  # NaN for the dropped, which fails both tests
        going_on = least_gap <= 0
        going_on[self.contenders(scores)] = True  # a near tie is settled later, by retraining
        return going_on, int((least_gap < -INDIFFERENCE * spread).any())

    def summary(self, scores: np.ndarray) -> np.ndarray:
        """[candidates]: the mean over splits, and if cautious, less its standard errors. NaN without any score."""
        known = np.ma.masked_invalid(scores)
        error = (known.std(1, ddof=1) / np.sqrt(known.count(1))).filled(0) if self.rank_by == "cautious" else 0
        return (known.mean(1) - CAUTION * error).filled(np.nan)

    def ranking(self, scores: np.ndarray) -> np.ndarray:
        """Candidates from best to worst: by how long they lasted, then by their summary. Ties go to the first."""
        return np.lexsort((-np.nan_to_num(self.summary(scores), nan=-np.inf), np.isnan(scores).sum(1)))

    def contenders(self, scores: np.ndarray) -> list[int]:
        """The leader, and if cautious, the next few that the splits cannot tell from it."""
        order, summary = self.ranking(scores)[: self.leaders], self.summary(scores)
        complete = order[~np.isnan(scores[order]).any(1)]
        if self.rank_by != "cautious" or scores.shape[1] < 2 or not len(complete):
            return order[:1].tolist()
        noise = scores[complete].std(1, ddof=1).max()  # splits overlap, so their mean is little surer than one
        return complete[summary[complete] >= summary[complete[0]] - CAUTION * noise].tolist()


def cautious(value: float, ess: float | None, returns: np.ndarray) -> float:
    """A lower bound on an estimate that rests on `ess` effective episodes, from the spread of the logged returns.

    Among many candidates, the highest plain estimate is nearly always one that a few lucky episodes decided.
    """
    if ess is None:
        return value
    worst = returns.min()
    return max(worst, min(value, returns.max()) - CAUTION * returns.std() / np.sqrt(ess)) if ess else worst
