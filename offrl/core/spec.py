"""What a task's observations and actions are, and how its value is defined."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from offrl.core.errors import InputError
from offrl.core.settings import Count, Settings, Share

Image = tuple[int, int, int, int]
SMALLEST_IMAGE = 5  # pixels a side


def numbered(name: str, count: int) -> tuple[str, ...]:
    """Names for columns that came without any."""
    return tuple(f"{name}_{index}" for index in range(count))


def leaves(value: Any, name: str = "obs") -> dict[str, Any]:
    """The arrays in nested dictionaries and tuples, by dotted name. Keys are sorted, whatever order they came in."""
    if isinstance(value, tuple):
        value = {f"_index_{index}": part for index, part in enumerate(value)}  # as Minari names them
    if not isinstance(value, Mapping):
        return {name: value}
    keys = sorted(value, key=lambda key: (len(key), key) if key.startswith("_index_") else (0, key))
    inner = (leaves(value[key], key if name == "obs" else f"{name}.{key}") for key in keys)
    return {path: array for found in inner for path, array in found.items()}


def image_layout(shape: tuple[int, ...]) -> Image | None:
    """(planes, height, width, channels) for the shape of one observation; None if it is no image."""
    if len(shape) == 3:
        planes_first = shape[0] < min(shape[1:])
        shape = (*shape, 1) if planes_first else (1, *shape)
    elif len(shape) == 2:
        shape = (1, *shape, 1)
    return shape if len(shape) == 4 and min(shape[1:3]) >= SMALLEST_IMAGE else None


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
    image: Image | None = None  # of one stored frame: planes, height, width, channels
    stack: Count = 1  # frames in one observation, oldest first

    @property
    def discrete(self) -> bool:
        return self.labels is not None

    @property
    def pixels(self) -> Image | None:
        """The layout of a whole observation."""
        return self.image and (self.stack * self.image[0], *self.image[1:])

    @property
    def obs_dim(self) -> int:
        if self.pixels:
            return math.prod(self.pixels)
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
        if self.pixels:
            return self._encode_images(np.asarray(observations), self.pixels)
        if isinstance(observations, dict):
            observations = _as_columns(observations)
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

    def _encode_images(self, batch: np.ndarray, pixels: Image) -> np.ndarray:
        if batch.shape[1:] != (self.obs_dim,) and image_layout(batch.shape[1:]) != pixels:
            shape = ", ".join(str(size) for size in pixels if size > 1)
            raise InputError(f"The observations have shape {batch.shape}; this policy takes images [n, {shape}].")
        if batch.dtype.kind not in "biuf" or (batch != batch.astype(np.uint8)).any():
            raise InputError("Pixels must be whole numbers from 0 to 255, as in the logs. Do not scale them.")
        return batch.reshape(len(batch), self.obs_dim).astype(np.float32)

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


def _as_columns(observations: dict[str, Any]) -> dict[str, Any]:
    """A batch of dictionary observations, whose entry [n, width] becomes the columns key_0, key_1 and so on."""
    columns: dict[str, Any] = {}
    for key, value in leaves(observations).items():
        parts: Any = (
            np.asarray(value).reshape(np.shape(value)[0] if np.ndim(value) else 1, -1).T if np.size(value) else []
        )
        columns |= dict(zip(numbered(key, len(parts)), parts))
    return columns | observations
