"""The units in which aops_plus models returns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

TAIL_RATIO = 0.5  # the low tail is squeezed to this share of the range above the knee
FLATTEST = 0.05


@dataclass(frozen=True)
class ReturnScale:
    """Standardised, and flatter below a knee: how far failed policies fall says little about the good ones."""

    centre: float
    unit: float  # 0 until two returns differ
    knee: float = 0.0
    slope: float = 1.0

    def _standardised(self, returns: Any) -> Any:
        return (returns - self.centre) / (self.unit or 1)

    def fitted_to(self, means: np.ndarray, noise: float) -> Self:
        """The knee lies one standardised `noise` below the median policy, so that mere bad luck is left alone."""
        means = self._standardised(means)
        knee = float(np.median(means) - noise)
        slope = TAIL_RATIO * (means.max() - knee) / max(knee - means.min(), 1e-9)
        return replace(self, knee=knee, slope=float(np.clip(slope, FLATTEST, 1)))

    def rate_at(self, returns: np.ndarray) -> np.ndarray:
        return np.where(self._standardised(returns) < self.knee, self.slope, 1) / (self.unit or 1)

    def inward(self, returns: Any) -> Any:
        values = self._standardised(returns)
        return values + (self.slope - 1) * np.minimum(values - self.knee, 0)

    def outward(self, values: np.ndarray) -> np.ndarray:
        return self.centre + self.unit * (values + (1 / self.slope - 1) * np.minimum(values - self.knee, 0))
