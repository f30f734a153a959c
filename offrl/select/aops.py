"""Active offline policy selection as published, and the paper's baselines."""

from typing import Literal

import numpy as np
import scipy.optimize

from offrl.core.settings import Positive
from offrl.select.base import Belief, Evidence, Search, Strategy, belief_from_draws, square_root
from offrl.select.gp import Hyper, Observations, Posterior
from offrl.select.kernel import typical_distance

RANDOM_FIRST = 5  # episodes that come before UCB when there are no estimates
DRAWS = 4000
# Weak priors, on standardised values: inverse-gamma (shape 1) variances, and normal ones on a proxy's slope and offset.
VARIANCE_SCALE = 0.1
SLOPE_SD, OFFSET_SD = 1.0, 2.0
BOUNDS = [(-1e3, 1e3), *[(-12.0, 14.0)] * 4, (-4.0, 4.0), (-5.0, 5.0), (-20.0, 20.0)]


class Active(Strategy):
    spends = True
    model: Literal["gp", "independent"]
    rule: Literal["ucb", "uniform"]
    use_ope: bool
    exploration: Positive
    shared_noise: bool  # as in the released code, where an estimate is just one more return

    @property
    def uses_estimates(self) -> bool:
        return self.use_ope

    @property
    def uses_kernel(self) -> bool:
        return self.model == "gp"

    def start(self, evidence: Evidence, rng: np.random.Generator, budget: int) -> Search:
        return (GPSearch if self.model == "gp" else IndependentSearch)(self, evidence, rng)


class ActiveSearch(Search):
    def __init__(self, cfg: Active, evidence: Evidence, rng: np.random.Generator) -> None:
        super().__init__(evidence, rng)
        self.cfg, self.tie_break = cfg, rng.permutation(len(evidence))
        self.estimates = evidence.estimates[:, 0] if cfg.use_ope else np.full(len(evidence), np.nan)
        self.informed = not np.isnan(self.estimates).all()
        self.proxy = self.informed and evidence.proxy[0]
        self._moments: tuple[np.ndarray, np.ndarray] | None = None

    def units(self) -> tuple[float, float]:
        """The centre and scale that standardise returns: the estimates' if those are on the same scale."""
        centre, scale = self.pooled()
        if self.informed and not self.proxy:
            return np.nanmean(self.estimates), np.nanstd(self.estimates) or scale or 1.0
        return centre, scale or 1.0

    def standardised(self) -> Observations:
        (centre, scale), estimates = self.units(), self.estimates
        if self.informed:
            estimates = (estimates - np.nanmean(estimates)) / (np.nanstd(estimates) or 1.0)
        return Observations(estimates, self.counts, (self.means - centre) / scale, self.squares / scale**2)

    def fit(self, seen: Observations) -> tuple[np.ndarray, np.ndarray]:
        """The standardised values' posterior mean and standard deviation."""
        raise NotImplementedError

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        self._moments = self._moments or self.fit(self.standardised())
        return self._moments

    def observe(self, policy: int, episode_return: float) -> None:
        super().observe(policy, episode_return)
        self._moments = None
        self.moments()  # now rather than on demand: fits are warm-started, so skipping one would change the next

    def propose(self, remaining: int) -> list[int]:
        if self.cfg.rule == "uniform" or (not self.informed and self.spent < RANDOM_FIRST):
            return [int(self.rng.integers(len(self.counts)))]
        mean, sd = self.moments()
        return [self.best_of(mean + self.cfg.exploration * sd)]

    def recommend(self) -> int:
        if not self.spent:  # with no episode yet there is only the estimate to go by
            return int(np.nanargmax(self.estimates) if self.informed else self.tie_break[0])
        return int(self.tie_break[self.eligible(self.moments()[0])[self.tie_break].argmax()])

    def eligible(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def spread(self) -> np.ndarray:
        """[DRAWS, K] deviations from the posterior mean."""
        return self.moments()[1] * np.random.default_rng(0).standard_normal((DRAWS, len(self.counts)))

    def belief(self, level: float) -> Belief | None:
        if self.spent < 2 or not self.pooled()[1]:
            return None
        (centre, scale), mean = self.units(), self.moments()[0]
        return belief_from_draws(centre + scale * mean, centre + scale * (mean + self.spread()), level)


class GPSearch(ActiveSearch):
    def __init__(self, cfg: Active, evidence: Evidence, rng: np.random.Generator) -> None:
        super().__init__(cfg, evidence, rng)
        assert evidence.distances is not None
        self.distances = evidence.distances / typical_distance(evidence.distances)
        self.free = np.zeros(8 if self.proxy else 6)
        self.moments()

    def hyper(self, free: np.ndarray) -> Hyper:
        hyper = Hyper(*free)
        return hyper._replace(log_estimate_noise=hyper.log_return_noise) if self.cfg.shared_noise else hyper

    def objective(self, free: np.ndarray, distances: np.ndarray, seen: Observations) -> tuple[float, np.ndarray]:
        posterior = Posterior(self.hyper(free), distances, seen)
        value, gradient = posterior.log_likelihood(), posterior.gradient()[: len(free)]
        if self.cfg.shared_noise:
            gradient[3:5] = gradient[3:5].sum(), 0
        pull = VARIANCE_SCALE * np.exp(-free[1:5])
        value -= (free[1:5] + pull).sum()
        gradient[1:5] += pull - 1
        if self.proxy:
            widths = np.array([SLOPE_SD, OFFSET_SD])
            value -= ((free[6:] / widths) ** 2).sum() / 2
            gradient[6:] -= free[6:] / widths**2
        return -value, -gradient

    def fit(self, seen: Observations) -> tuple[np.ndarray, np.ndarray]:
        observed = (seen.counts > 0) | ~np.isnan(seen.estimates)  # the others have no say in the likelihood
        observed[0] |= not observed.any()
        found = scipy.optimize.minimize(
            self.objective,
            self.free,
            (self.distances[np.ix_(observed, observed)], Observations(*(part[observed] for part in seen))),
            "L-BFGS-B",
            jac=True,
            bounds=BOUNDS[: len(self.free)],
            options={"ftol": 1e-7},
        )
        self.free, self.posterior = found.x, Posterior(self.hyper(found.x), self.distances, seen)
        return self.posterior.mean, np.sqrt(self.posterior.variance)

    def spread(self) -> np.ndarray:
        return (
            np.random.default_rng(0).standard_normal((DRAWS, len(self.counts)))
            @ square_root(self.posterior.covariance()).T
        )


class IndependentSearch(ActiveSearch):
    """Each policy alone: μ ~ N(0, 100²) and σ² ~ InverseGamma(1, 1), standardised; an estimate counts as one return."""

    PRIOR_VARIANCE = 100.0**2

    def fit(self, seen: Observations) -> tuple[np.ndarray, np.ndarray]:
        estimated, estimates = ~np.isnan(seen.estimates), np.nan_to_num(seen.estimates)
        count = seen.counts + estimated
        average = (seen.counts * seen.means + estimates) / np.maximum(count, 1)
        squares = seen.squares + seen.counts * (seen.means - average) ** 2 + estimated * (estimates - average) ** 2
        mean = average
        for _ in range(10):
            noise = (1 + (count * (average - mean) ** 2 + squares) / 2) / (2 + count / 2)
            weight = count + noise / self.PRIOR_VARIANCE
            mean = count * average / weight
        return mean, np.sqrt(noise / weight)

    def eligible(self, mean: np.ndarray) -> np.ndarray:
        return np.where((self.counts > 0) | ~np.isnan(self.estimates), mean, -np.inf)

    def belief(self, level: float) -> Belief | None:
        return None  # untried policies have only the vague prior, which says nothing of who is best
