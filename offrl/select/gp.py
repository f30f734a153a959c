"""The Gaussian process of A-ops (Konyushkova et al. 2021).

Values are μ ~ N(m, σ_k² exp(-d / ℓ) + σ_c²). A return is μ + N(0, σ_r²), and an estimate is a·μ + b + N(0, σ_ρ²), where
a = 1 and b = 0 unless the estimate is a proxy. Observations are merged per policy, so episodes add no cost.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

LOG_2PI = np.log(2 * np.pi)


class Hyper(NamedTuple):
    mean: float
    log_signal: float  # these four are logarithms of variances
    log_constant: float
    log_return_noise: float
    log_estimate_noise: float
    log_length: float
    log_slope: float = 0.0
    offset: float = 0.0


class Observations(NamedTuple):
    """Each [K]."""

    estimates: np.ndarray  # NaN where there is none
    counts: np.ndarray
    means: np.ndarray
    squares: np.ndarray  # summed squared deviations of a policy's returns from their mean


class Posterior:
    def __init__(self, hyper: Hyper, distances: np.ndarray, seen: Observations) -> None:
        self.hyper, self.distances, self.seen = hyper, distances, seen
        signal, self.constant, self.return_noise, self.estimate_noise, self.length, self.slope = np.exp(hyper[1:7])
        self.estimated = ~np.isnan(seen.estimates)
        self.shifted = np.where(self.estimated, seen.estimates - hyper.offset, 0)
        precision = self.estimated * self.slope**2 / self.estimate_noise + seen.counts / self.return_noise
        weighted = self.slope * self.shifted / self.estimate_noise + seen.counts * seen.means / self.return_noise
        self.merged = np.divide(weighted, precision, out=np.zeros_like(weighted), where=precision > 0)
        self.matern = signal * np.exp(distances / -self.length)
        self.prior = self.matern + self.constant
        # (C + V)⁻¹ through I + √P C √P, which is well conditioned and lets a policy have no observation at all.
        scaling = np.outer(root := np.sqrt(precision), root)
        inner = self.prior * scaling
        inner.flat[:: len(inner) + 1] += 1
        factor, _ = lapack.dpotrf(inner, lower=True, clean=True)
        self.log_determinant = 2 * np.log(factor.diagonal()).sum()
        half = lapack.dtrtri(factor, lower=True)[0] * root
        self.inverse = half.T @ half
        self.alpha = self.inverse @ (self.merged - hyper.mean)
        self.mean = hyper.mean + self.prior @ self.alpha
        self._explained = half @ self.prior
        self.variance = np.maximum(self.prior.diagonal() - np.einsum("ij,ij->j", self._explained, self._explained), 0)

    def covariance(self) -> np.ndarray:
        return self.prior - self._explained.T @ self._explained

    def _misfits(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The returns' summed squared distance from `values`, and each estimate's residual."""
        seen = self.seen
        return seen.squares.sum() + seen.counts @ (seen.means - values) ** 2, self.estimated * (
            self.shifted - self.slope * values
        )

    def log_likelihood(self) -> float:
        hyper, (returns, estimates) = self.hyper, self._misfits(self.merged)
        return -0.5 * float(
            self.alpha @ (self.merged - hyper.mean)
            + self.log_determinant
            + self.seen.counts.sum() * (LOG_2PI + hyper.log_return_noise)
            + self.estimated.sum() * (LOG_2PI + hyper.log_estimate_noise)
            + returns / self.return_noise
            + estimates @ estimates / self.estimate_noise
        )

    def gradient(self) -> np.ndarray:
        """Of the log likelihood, in Hyper's order. The noise terms are posterior expectations (Fisher's identity)."""
        pull = np.outer(self.alpha, self.alpha) - self.inverse
        matern, (returns, estimates) = pull * self.matern, self._misfits(self.mean)
        counts, spread = self.seen.counts, self.slope**2 * (self.estimated @ self.variance)
        return np.array(
            [
                self.alpha.sum(),
                matern.sum() / 2,
                pull.sum() * self.constant / 2,
                ((returns + counts @ self.variance) / self.return_noise - counts.sum()) / 2,
                ((estimates @ estimates + spread) / self.estimate_noise - self.estimated.sum()) / 2,
                np.vdot(matern, self.distances) / self.length / 2,
                (self.slope * estimates @ self.mean - spread) / self.estimate_noise,
                estimates.sum() / self.estimate_noise,
            ]
        )
