"""Intervals over whole episodes."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

Statistic = Callable[[np.ndarray], np.ndarray]  # from multiplicities of episodes [R, n] to values [R]


def _resampled(statistic: Statistic, count: int, resamples: int) -> np.ndarray:
    drawn = np.random.default_rng(0).integers(count, size=(resamples, count)) + count * np.arange(resamples)[:, None]
    values = statistic(np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float))
    return values[np.isfinite(values)]


def percentile_interval(statistic: Statistic, count: int, resamples: int, level: float) -> tuple[float, float]:
    low, high = np.quantile(_resampled(statistic, count, resamples), [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def bca_interval(statistic: Statistic, count: int, resamples: int, level: float) -> tuple[float, float]:
    """Bias-corrected and accelerated (Efron 1987)."""
    values, estimate = _resampled(statistic, count, resamples), statistic(np.ones((1, count)))[0]
    ties = np.isclose(values, estimate, 1e-12, 1e-12)
    below = ((values < estimate) & ~ties).mean() + ties.mean() / 2
    bias = ndtri(np.clip(below, 0.5 / len(values), 1 - 0.5 / len(values)))
    left_out = statistic(1 - np.eye(count))
    spread = np.nanmean(left_out) - left_out[np.isfinite(left_out)]
    spread /= np.abs(spread).max() or 1
    acceleration = (spread**3).sum() / (6 * max((spread**2).sum(), 1e-30) ** 1.5)
    z = bias + ndtri(np.array([(1 - level) / 2, (1 + level) / 2]))
    low, high = np.quantile(values, ndtr(bias + z / np.maximum(1 - acceleration * z, 1e-9)))
    return float(low), float(high)


def effective_sample_size(weights: np.ndarray) -> float:
    """(Σw)² / Σw²."""
    return (
        float((weights / weights.max()).sum() ** 2 / ((weights / weights.max()) ** 2).sum()) if weights.any() else 0.0
    )


def bounded_mean_interval(weights: np.ndarray, returns: np.ndarray, level: float) -> tuple[float, float]:
    """An interval for a weighted mean that stays wide when few episodes carry the weight.

    As in Agresti and Coull (1998), z²/2 imagined episodes join at the worst return and as many at the best. Each weighs
    what a typical weighted episode does. Importance weights average 1, so weight that the sample lacks belongs to
    episodes that it never saw; the imagined ones then weigh more.
    """
    z, worst, best = ndtri((1 + level) / 2), returns.min(), returns.max()
    if not weights.any():
        return float(worst), float(best)
    typical = weights.sum() / effective_sample_size(weights)
    imagined = max(typical, (len(weights) - weights.sum()) / (2 * z * z)) if weights.mean() < 0.5 else typical
    each = np.r_[weights, imagined, imagined] / max(weights.max(), imagined)
    copies, outcomes = np.r_[np.ones(len(weights)), z * z / 2, z * z / 2], np.r_[returns, worst, best]
    total = copies @ each
    mean = (copies * each) @ outcomes / total
    error = np.sqrt(copies @ (each * (outcomes - mean)) ** 2) / total
    return float(max(worst, mean - z * error)), float(min(best, mean + z * error))


def towards_extremes(
    low: float, high: float, weights: np.ndarray, returns: np.ndarray, level: float
) -> tuple[float, float]:
    """A bootstrap's bounds, each moved as if z²/2 more episodes had earned the worst, or the best, logged return.

    The real episodes count as their effective number, and as fewer if most of the expected weight is missing.
    """
    imagined = ndtri((1 + level) / 2) ** 2 / 2
    share = imagined / (imagined + effective_sample_size(weights) * min(1, 2 * weights.mean()))
    return float(low + share * (returns.min() - low)), float(high + share * (returns.max() - high))
