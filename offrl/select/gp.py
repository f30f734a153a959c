"""The Gaussian process of A-ops (Konyushkova et al. 2021).

Values are μ ~ N(m, σ_k² exp(-d / ℓ) + σ_c²). A return is μ + N(0, σ_r²), and an estimate is a·μ + b + N(0, σ_ρ²), where
a = 1 and b = 0 unless the estimate is a proxy. Observations are merged per policy, so episodes add no cost.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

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
        self.matern = distances / -self.length
        np.multiply(np.exp(self.matern, out=self.matern), signal, out=self.matern)
        # (C + V)⁻¹ is √P (I + √P C √P)⁻¹ √P, which is well conditioned and lets a policy have no observation at all.
        self.root = root = np.sqrt(precision)
        inner = self.matern + self.constant
        inner *= root
        inner *= root[:, None]
        inner.flat[:: len(inner) + 1] += 1
        self.factor, _ = lapack.dpotrf(inner.T, lower=True, clean=True, overwrite_a=True)  # Fortran's order: no copy
        self.log_determinant = 2 * np.log(self.factor.diagonal()).sum()
        self.alpha = root * lapack.dpotrs(self.factor, root * (self.merged - hyper.mean), lower=True)[0]
        self.mean = hyper.mean + self.matern @ self.alpha + self.constant * self.alpha.sum()

    @cached_property
    def _explained(self) -> np.ndarray:
        return blas.dtrsm(1.0, self.factor, ((self.matern + self.constant) * self.root).T, lower=True)

    @property
    def variance(self) -> np.ndarray:
        explained = np.einsum("ij,ij->j", self._explained, self._explained)
        return np.maximum(self.matern.diagonal() + self.constant - explained, 0)

    def covariance(self) -> np.ndarray:
        return self.matern + self.constant - self._explained.T @ self._explained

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
        alpha, root, lower = self.alpha, self.root, lapack.dpotri(self.factor, lower=True)[0]
        known = 1 - lower.diagonal()  # each value's posterior variance times its observations' precision
        variance = np.divide(known, root**2, out=np.zeros_like(known), where=root > 0)
        upper, stretch = lower.T * root, self.matern * self.distances
        upper *= root[:, None]  # of (C + V)⁻¹

        # Along a change D of the prior covariance, twice the slope is α·Dα - tr((C + V)⁻¹ D).
        by_constant = self.constant * (alpha.sum() ** 2 - 2 * upper.sum() + upper.trace())
        by_scale = alpha @ (self.mean - self.hyper.mean) - known.sum()
        by_length = alpha @ stretch @ alpha - 2 * np.vdot(upper, stretch) + upper.diagonal() @ stretch.diagonal()
        returns, estimates = self._misfits(self.mean)
        counts, spread = self.seen.counts, self.slope**2 * (self.estimated @ variance)
        return np.array(
            [
                alpha.sum(),
                (by_scale - by_constant) / 2,
                by_constant / 2,
                ((returns + counts @ variance) / self.return_noise - counts.sum()) / 2,
                ((estimates @ estimates + spread) / self.estimate_noise - self.estimated.sum()) / 2,
                by_length / self.length / 2,
                (self.slope * estimates @ self.mean - spread) / self.estimate_noise,
                estimates.sum() / self.estimate_noise,
            ]
        )
