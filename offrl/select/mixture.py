"""The model behind aops_plus: a Gaussian process whose hyper-parameters are averaged over, not fitted.

    value = offset + scale · (slopes · features + f + e),   return = value + noise of that policy

Features are standardised estimates, and how central a policy is among the others. f is correlated through the policy
kernel, and e is each policy's own. Offset and scale are unknown, so nothing depends on the units of returns or
estimates. Noise variances differ by policy, and are drawn towards a common one.
A population of particles tracks the hyper-parameters' posterior.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, gammaln, ndtri

from offrl.select.kernel import typical_distance


@dataclass(frozen=True)
class Priors:
    """Set on the benchmark's tuning pools. Pairs are a normal prior's mean and standard deviation."""

    log_scale: tuple[float, float] = (0.0, 2.0)  # relative to the first spread seen in the returns
    log_noise: tuple[float, float] = (0.2, 0.8)  # standard deviation, relative to the scale
    log_length: tuple[float, float] = (0.3, 0.8)  # relative to the median distance
    logit_own: tuple[float, float] = (-3.0, 1.5)  # e's share of the variance
    log_pooling: tuple[float, float] = (3.0, 1.0)  # how many episodes the common noise variance is worth
    slope: tuple[float, float] = (0.7, 0.7)  # summed over estimators
    centrality: tuple[float, float] = (0.7, 0.6)  # slope on how close a policy is to the others
    curvature: float = 0.75  # the standard deviation of bumps that bend each slope
    erratic: float = 0.5  # the share of a policy's excess noise variance that its value may stray by
    particles: int = 48
    kept: int = 24  # particles that make the posterior


PRIORS = Priors()
SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
OFFSET_VARIANCE = 25.0
BUMP_CENTRES = np.linspace(-2, 2, 5)


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean()
    spread = centred.std()
    return centred / spread if spread > 1e-9 * np.abs(values).max() else np.zeros_like(values)


def _feature(values: np.ndarray) -> np.ndarray:
    """Half ranks, which wild estimates cannot distort, and half the values, whose gaps mean something."""
    known, feature = ~np.isnan(values), np.zeros(len(values))
    if known.any():
        standardised = _standardised(values[known]).round(9)
        ranks = sum(np.sort(standardised).searchsorted(standardised, side) for side in SIDES) / 2  # ties share theirs
        feature[known] = (ndtri(ranks / known.sum()) + standardised.clip(-2.5, 2.5)) / 2
    return feature


class Moments(NamedTuple):
    """The mixture of the particles' posteriors, in the model's units."""

    mean: np.ndarray  # [K]
    variance: np.ndarray
    noise: np.ndarray  # the variance of one more return
    means: np.ndarray  # [particles, K]
    explained: np.ndarray  # [particles, seen, K]
    hypers: np.ndarray


class Mixture:
    def __init__(self, estimates: np.ndarray, distances: np.ndarray, rng: np.random.Generator) -> None:
        self.priors, self.rng = PRIORS, rng
        self.distances = distances / typical_distance(distances)
        self.use_estimates(estimates)
        p = self.priors
        self.centre, self.width = np.array([p.log_scale, p.log_noise, p.log_length, p.logit_own, p.log_pooling]).T
        quantiles = ndtri((np.arange(p.particles) + 0.5) / p.particles)
        self.hypers = self.centre + self.width * np.column_stack([rng.permutation(quantiles) for _ in self.centre])
        self.log_likelihoods = np.zeros(p.particles)
        nothing = np.zeros(len(estimates))
        self.condition(nothing, nothing, nothing, 0.0, informative=False)

    def use_estimates(self, estimates: np.ndarray) -> None:
        p, own = self.priors, (_standardised(_feature(column)) for column in estimates.T)
        features = np.column_stack([*own, _feature(-self.distances.mean(1))])
        count = estimates.shape[1]
        self.prior_mean = features @ np.r_[np.full(count, p.slope[0] / count), p.centrality[0]]
        slopes = features * np.r_[np.full(count, p.slope[1] / np.sqrt(count)), p.centrality[1]]
        # Bumps let it learn, say, that the very highest estimates belong to runaway critics.
        bumps = np.exp(-((features[..., None] - BUMP_CENTRES) ** 2)).reshape(len(features), -1)
        self.loadings = np.column_stack([slopes, p.curvature * bumps])

    def _prior(self, hypers: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """[particles, rows, columns], over scale²."""
        distances, own = self.distances[np.ix_(rows, columns)], expit(hypers[:, 3, None, None])
        correlated = np.exp(distances * -np.exp(-hypers[:, 2, None, None]))
        shared = OFFSET_VARIANCE + self.loadings[rows] @ self.loadings[columns].T
        erratic = self._erratic(hypers, rows)[..., None] * (rows[:, None] == columns)
        return (1 - own) * correlated + own * (distances == 0) + shared + erratic  # duplicates share their own part

    def _erratic(self, hypers: np.ndarray, which: np.ndarray) -> np.ndarray:
        """[particles, which]. A rare success or failure is noise, but it also moves that policy's mean."""
        return self.priors.erratic * np.maximum(self._noise(hypers, which) - np.exp(2 * hypers[:, 1:2]), 0)

    def _noise(self, hypers: np.ndarray, which: np.ndarray) -> np.ndarray:
        """[particles, which]: each policy's noise variance, over scale²."""
        pooling, repeats = 1 + np.exp(hypers[:, 4:]), np.maximum(self.counts[which] - 1, 0)
        squares = self.squares[which] * np.exp(-2 * hypers[:, :1])
        return (pooling * np.exp(2 * hypers[:, 1:2]) + squares) / (pooling + repeats)

    def _system(self, hypers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The covariance of the observed mean returns, and their residuals, both in units of the scale."""
        seen, scale = self.seen, np.exp(hypers[:, :1])
        covariance = self._prior(hypers, seen, seen)
        diagonal = np.einsum("pii->pi", covariance)
        diagonal += self._noise(hypers, seen) / self.counts[seen] + 1e-8
        return covariance, self.means[seen] / scale - self.prior_mean[seen]

    def _log_likelihood(self, hypers: np.ndarray) -> np.ndarray:
        covariance, residual = self._system(hypers)
        count = len(self.seen)
        # With the residual as one more row, a single factorisation gives the determinant and the quadratic form.
        bordered = np.full((len(hypers), count + 1, count + 1), 1e200)
        bordered[:, :count, :count], bordered[:, count, :count], bordered[:, :count, count] = (
            covariance,
            residual,
            residual,
        )
        factor = np.linalg.cholesky(bordered)
        between = -0.5 * (factor[:, count, :count] ** 2).sum(1) - np.log(np.einsum("pii->pi", factor)[:, :count]).sum(1)
        repeated = np.flatnonzero(self.counts > 1)
        pooling, repeats = 1 + np.exp(hypers[:, 4:]), self.counts[repeated] - 1
        common = pooling * np.exp(2 * (hypers[:, :1] + hypers[:, 1:2]))
        within = gammaln((pooling + repeats) / 2) - gammaln(pooling / 2) + pooling / 2 * np.log(common)
        within -= (pooling + repeats) / 2 * np.log(common + self.squares[repeated])
        return between - count * hypers[:, 0] + within.sum(1)

    def _log_prior(self, hypers: np.ndarray) -> np.ndarray:
        return -0.5 * (((hypers - self.centre) / self.width) ** 2).sum(1)

    def condition(
        self, counts: np.ndarray, means: np.ndarray, squares: np.ndarray, rounding: float, informative: bool
    ) -> None:
        """Take in the returns so far. `rounding` is a variance that each has at least, since ties hide noise."""
        self.counts, self.means, self.seen = counts, means, np.flatnonzero(counts)
        self.squares = squares + rounding * np.maximum(counts - 1, 0)
        if informative:
            self._move_particles()
        self.moments = self._moments(self.hypers[:: len(self.hypers) // self.priors.kept][: self.priors.kept])

    def _move_particles(self) -> None:
        """Reweigh, resample, and take one Metropolis step."""
        count, rng = len(self.hypers), self.rng
        now = self._log_likelihood(self.hypers)
        weights = np.exp((gain := now - self.log_likelihoods) - gain.max()).cumsum()
        kept = np.searchsorted(weights, (rng.random() + np.arange(count)) / count * weights[-1])
        hypers, now = self.hypers[kept], now[kept]
        step = 0.7 * hypers.std(0) + 0.1 * self.width
        moves = step * rng.standard_normal(hypers.shape)
        moves[:, 1] -= moves[:, 0] * (rng.random(count) < 0.5)  # half of them keep the noise as it is, in raw units
        proposed = (hypers + moves).clip(self.centre - 8 * self.width, self.centre + 8 * self.width)
        then = self._log_likelihood(proposed)
        accept = np.log(rng.random(count)) < then + self._log_prior(proposed) - now - self._log_prior(hypers)
        self.hypers, self.log_likelihoods = np.where(accept[:, None], proposed, hypers), np.where(accept, then, now)

    def _moments(self, hypers: np.ndarray) -> Moments:
        everyone, scale = np.arange(len(self.counts)), np.exp(hypers[:, :1])
        covariance, residual = self._system(hypers)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        explained = whitening @ self._prior(hypers, self.seen, everyone)
        means = scale * (self.prior_mean + ((whitening @ residual[..., None]) * explained).sum(1))
        left = 1 + OFFSET_VARIANCE + (self.loadings**2).sum(1) - np.einsum("psk,psk->pk", explained, explained)
        left += self._erratic(hypers, everyone)
        variance = (scale**2 * np.maximum(left, 0)).mean(0) + means.var(0)
        return Moments(
            means.mean(0), variance, (scale**2 * self._noise(hypers, everyone)).mean(0), means, explained, hypers
        )

    def covariance(self, which: np.ndarray) -> np.ndarray:
        moments = self.moments
        explained, apart = moments.explained[:, :, which], moments.means[:, which] - moments.mean[which]
        within = self._prior(moments.hypers, which, which) - explained.transpose(0, 2, 1) @ explained
        return (np.tensordot(np.exp(2 * moments.hypers[:, 0]), within, 1) + apart.T @ apart) / len(apart)
