"""What a task's observations and actions are, and how its value is defined."""

from typing import Any

import numpy as np

from offrl.core.errors import InputError
from offrl.core.settings import Count, Settings, Share


def numbered(name: str, count: int) -> tuple[str, ...]:
    """Names for columns that came without any."""
    return tuple(f"{name}_{index}" for index in range(count))


class Spec(Settings):
    obs_names: tuple[str, ...]
    categories: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 - text observations, one-hot in this order
    action_names: tuple[str, ...]
    labels: tuple[Any, ...] | None = None  # the logged label of each discrete action; None if continuous
    low: tuple[float, ...] | None = None  # bounds that a simulator declares; otherwise the logs' range serves
    high: tuple[float, ...] | None = None
    horizon: Count
    discount: Share = 1.0
    termination: str | None = None  # the name of a known rule for when an episode ends

    @property
    def discrete(self) -> bool:
        return self.labels is not None

    @property
    def obs_dim(self) -> int:
        return len(self.obs_names) + sum(len(values) - 1 for values in self.categories.values())

    @property
    def action_dim(self) -> int:
        """Columns of a stored action: one index if discrete."""
        return 1 if self.discrete else len(self.action_names)

    @property
    def action_width(self) -> int:
        """Outputs of a network that chooses an action."""
        return len(self.labels) if self.labels is not None else len(self.action_names)

    def logged_actions(self, actions: np.ndarray) -> np.ndarray:
        """Stored actions [n, action_dim] as the logs spell them."""
        return actions if self.labels is None else np.array(self.labels)[actions[:, 0]]

    def encode(self, observations: Any) -> np.ndarray:
        """[n, obs_dim] from a batch in raw units: an array in column order, or a table with these column names."""
        names = getattr(observations, "columns", observations if isinstance(observations, dict) else None)
        if names is not None:
            found = {str(name).strip().casefold(): name for name in names}
            if missing := [name for name in self.obs_names if name.casefold() not in found]:
                raise InputError(f"The observations lack the column {missing[0]!r}, which this policy needs.")
            columns = [np.asarray(observations[found[name.casefold()]]).reshape(-1) for name in self.obs_names]
        else:
            batch = np.asarray(observations, dtype=object if self.categories else None)
            if batch.ndim != 2 or batch.shape[1] != len(self.obs_names):
                raise InputError(
                    f"The observations have shape {batch.shape}; this policy takes [n, {len(self.obs_names)}]."
                )
            columns = list(batch.T)
        return np.column_stack([self._encode_column(name, column) for name, column in zip(self.obs_names, columns)])

    def _encode_column(self, name: str, column: np.ndarray) -> np.ndarray:
        if name in self.categories:
            known = np.array([value.casefold() for value in self.categories[name]])
            hot = np.array([str(value).strip().casefold() for value in column], dtype=str)[:, None] == known
            if not hot.any(1).all():
                stranger = column[hot.any(1).argmin()]
                raise InputError(f"{name}={stranger!r} is not in the logs, which hold {list(self.categories[name])}.")
            return hot.astype(np.float32)
        try:
            numbers = column.astype(np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"Observation {name!r} must be a number: {error}.") from None
        if not np.isfinite(numbers).all():
            raise InputError(f"Observation {name!r} is not finite in row {np.isfinite(numbers).argmin()}.")
        return numbers
