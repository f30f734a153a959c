"""What a strategy is given, and how a study drives it. Nothing here can reach a true value."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from offrl.core.settings import Component


@dataclass(frozen=True)
class Evidence:
    """All that is known of K policies before any online episode."""

    estimates: np.ndarray  # [K, estimators], higher is better; NaN where one cannot rank a policy
    proxy: tuple[bool, ...]  # for each estimator: not on the returns' scale
    distances: np.ndarray | None = None  # [K, K]

    def __len__(self) -> int:
        return len(self.estimates)

    def subset(self, chosen: np.ndarray) -> "Evidence":
        distances = None if self.distances is None else self.distances[np.ix_(chosen, chosen)]
        return Evidence(self.estimates[chosen], self.proxy, distances)


@dataclass(frozen=True)
class Belief:
    """A posterior over the values, in raw returns; each array is [K]."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    chance_best: np.ndarray
    expected_regret: float


class Search:
    """One run of a strategy. It must be a pure function of its evidence, its generator and what it observes."""

    def __init__(self, evidence: Evidence, rng: np.random.Generator) -> None:
        self.evidence, self.rng = evidence, rng
        self.returns: list[list[float]] = [[] for _ in range(len(evidence))]
        self.counts, self.means, self.squares = np.zeros((3, len(evidence)))  # squares: about each policy's mean

    @property
    def spent(self) -> int:
        return int(self.counts.sum())

    def observe(self, policy: int, episode_return: float) -> None:
        self.returns[policy].append(episode_return)
        self.counts[policy] += 1
        change = episode_return - self.means[policy]
        self.means[policy] += change / self.counts[policy]
        self.squares[policy] += change * (episode_return - self.means[policy])

    def revise(self, estimates: np.ndarray) -> None:
        """Take in better estimates. Only a strategy with a `refit_period` gets any."""
        raise NotImplementedError

    def pooled(self) -> tuple[float, float]:
        """The mean and standard deviation of all returns so far."""
        if not self.spent:
            return 0.0, 0.0
        mean = float(self.counts @ self.means / self.spent)
        return mean, np.sqrt((self.squares.sum() + self.counts @ (self.means - mean) ** 2) / self.spent)

    def propose(self, remaining: int) -> list[int]:
        """The policies to run next, at most `remaining` of them; none to stop."""
        raise NotImplementedError

    def recommend(self) -> int:
        raise NotImplementedError

    def belief(self, level: float) -> Belief | None:
        return None

    def best_of(self, scores: np.ndarray) -> int:
        """The highest score, with ties broken at random."""
        return int(self.rng.choice(np.flatnonzero(scores >= scores.max() - 1e-12 * abs(scores.max()))))


class Method(Component):
    """A way to select."""

    spends: ClassVar[bool] = False  # online episodes
    uses_all_estimators: ClassVar[bool] = False  # otherwise only the first

    @property
    def estimator(self) -> str | None:
        """The estimator that it insists on, if any."""
        return None


class Strategy(Method):
    """A method that chooses among trained policies."""

    @property
    def uses_estimates(self) -> bool:
        return True

    @property
    def uses_kernel(self) -> bool:
        return False

    @property
    def probes(self) -> str:
        return "random"

    @property
    def refit_period(self) -> int | None:
        """Episodes between refits of the estimates."""
        return None

    def start(self, evidence: Evidence, rng: np.random.Generator, budget: int) -> Search:
        raise NotImplementedError


def belief_from_draws(mean: np.ndarray, draws: np.ndarray, level: float, chosen: int | None = None) -> Belief:
    """From joint posterior draws [n, K]. Regret is that of `chosen`, by default the highest mean."""
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    best = draws.max(1, keepdims=True)
    winners = draws >= best - 1e-9 * np.ptp(draws)  # duplicates share their chance
    regret = float((best[:, 0] - draws[:, mean.argmax() if chosen is None else chosen]).mean())
    return Belief(mean, low, high, (winners / winners.sum(1, keepdims=True)).mean(0), regret)


def square_root(covariance: np.ndarray) -> np.ndarray:
    """A factor F with F Fᵀ = covariance, which may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0))
