"""Partitions of whole episodes. They depend on the seed and the number of episodes, never on their content."""

from typing import NamedTuple

import numpy as np

from offrl.core.ids import derive_seed


class Split(NamedTuple):
    train: np.ndarray
    validation: np.ndarray


def _shuffled(episodes: np.ndarray, *key: object) -> np.ndarray:
    return np.random.default_rng(derive_seed(*key)).permutation(episodes)


def subsample(episodes: np.ndarray, share: float, seed: int, repeat: int | str) -> Split:
    """A random `share` for validation. Methods that ask for the same repeat get the same split, and share its work."""
    order = _shuffled(episodes, "split", seed, repeat)
    held = round(share * len(order))
    return Split(np.sort(order[held:]), np.sort(order[:held]))


def folds(episodes: np.ndarray, count: int, seed: int) -> list[Split]:
    parts = np.array_split(_shuffled(episodes, "split", seed, 0), count)
    return [Split(np.setdiff1d(episodes, part), np.sort(part)) for part in parts]
