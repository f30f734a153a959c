"""What a reader found in a file, before it is cut into episodes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from offrl.core.errors import InputError
from offrl.core.spec import Image

MOST_ROWS = 50_000_000
MOST_BYTES = 16 * 2**30
MOST_OBS_COLUMNS = 10_000
MOST_LABELS = 1_000
MOST_CATEGORIES = 200


@dataclass
class Log:
    """N rows in the order that they happened. What the file does not say is None."""

    origin: str
    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminals: np.ndarray | None = None
    timeouts: np.ndarray | None = None
    ends: np.ndarray | None = None  # each episode's last row, where the format itself separates episodes
    next_observations: np.ndarray | None = None
    final_observations: np.ndarray | None = None  # [E, obs_dim], for formats that keep T + 1 rows an episode
    propensities: np.ndarray | None = None
    image: Image | None = None  # set once observations have been flattened to rows of pixels
    obs_names: tuple[str, ...] | None = None
    action_names: tuple[str, ...] | None = None
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    action_words: dict[int, tuple[str, ...]] = field(default_factory=dict)  # text actions: column to what codes mean
    discrete: bool | None = None
    gym_id: str | None = None
    gym_options: dict[str, Any] = field(default_factory=dict)
    score_range: tuple[float, float] | None = None
    collected: bool = False  # made by `offrl collect`
    roles: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def check_size(origin: str, rows: int, columns: int = 1, pixels: bool = False) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{origin} has {rows:,} rows; the limit is {MOST_ROWS:,}. Keep fewer episodes.")
    if columns > MOST_OBS_COLUMNS and not pixels:
        raise InputError(f"{origin} has {columns:,} columns; the limit is {MOST_OBS_COLUMNS:,}. Keep fewer.")
    if (1 if pixels else 4) * rows * columns > MOST_BYTES:
        raise InputError(f"{origin} would take over {MOST_BYTES >> 30} GiB, the limit. Keep fewer rows or columns.")


def ends_of(lengths: Any) -> np.ndarray:
    ends = np.zeros(int(np.sum(lengths)), dtype=bool)
    ends[np.cumsum(lengths)[np.asarray(lengths) > 0] - 1] = True
    return ends
