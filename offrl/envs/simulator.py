"""What rollouts need of a simulator."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from offrl.core.errors import InputError
from offrl.core.spec import Image, Spec, numbered


@dataclass(frozen=True)
class Spaces:
    obs_dim: int
    horizon: int | None
    choices: range | None = None  # of a discrete action
    low: tuple[float, ...] | None = None  # of a continuous one; may be infinite
    high: tuple[float, ...] | None = None
    termination: str | None = None
    obs_names: tuple[str, ...] | None = None  # of dictionary observations, in the order that they are joined
    image: Image | None = None
    stack: int = 1


class Step(NamedTuple):
    obs: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class Simulator(Protocol):
    """Many episodes side by side, each in a numbered slot. An episode's luck follows from its seed alone."""

    spaces: Spaces

    def reset(self, slots: np.ndarray, seeds: np.ndarray) -> np.ndarray: ...

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        """`actions` are as the logs spell them: [n, dim] if continuous, [n] if discrete."""


def grown(array: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """`array` with a row for each slot."""
    missing = int(slots.max()) + 1 - len(array)
    return array if missing <= 0 else np.concatenate([array, np.zeros((missing, *array.shape[1:]), array.dtype)])


def spec_of(spaces: Spaces) -> Spec:
    """The task as the simulator declares it, for work that has no logs yet."""
    if spaces.horizon is None or not np.isfinite([*(spaces.low or ()), *(spaces.high or ())]).all():
        raise InputError("This simulator needs a time limit and bounded actions. Register it with max_episode_steps.")
    return Spec(
        obs_names=("image",) if spaces.image else spaces.obs_names or numbered("obs", spaces.obs_dim),
        image=spaces.image,
        stack=spaces.stack,
        action_names=numbered("action", len(spaces.low or [0])),
        labels=tuple(spaces.choices) if spaces.choices else None,
        low=spaces.low,
        high=spaces.high,
        horizon=spaces.horizon,
    )
