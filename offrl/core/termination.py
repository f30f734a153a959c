"""When each robot has fallen. The rules take NumPy arrays or tensors [..., obs_dim]; NaN counts as fallen."""

from collections.abc import Callable
from typing import Any


def _hopper(obs: Any) -> Any:
    return ~((abs(obs) < 100).all(-1) & (obs[..., 0] > 0.7) & (abs(obs[..., 1]) < 0.2))


def _walker2d(obs: Any) -> Any:
    return ~((obs[..., 0] > 0.8) & (obs[..., 0] < 2.0) & (abs(obs[..., 1]) < 1.0))


def _halfcheetah(obs: Any) -> Any:
    return ~(abs(obs[..., 0]) < float("inf"))


FALLEN: dict[str, Callable[[Any], Any]] = {"hopper": _hopper, "halfcheetah": _halfcheetah, "walker2d": _walker2d}
