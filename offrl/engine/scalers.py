"""Each member's units, fitted on its own episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from offrl.core.episodes import Episodes

Standardise = Literal["all", "extreme", "none"]

PIXEL_GLIMPSE = 1000
ORDINARY_OBS = (0.01, 20.0)  # root mean squares that networks cope with; "extreme" standardises only the rest
ORDINARY_REWARD = (0.1, 15.0)  # rewards are scaled just into this range, which leaves the benchmarks untouched


@dataclass(frozen=True)
class Scalers:
    """Tensors [M, 1, width]. Networks see (obs - mean) / scale, actions in [-1, 1] and rewards / scale."""

    obs_mean: Tensor
    obs_scale: Tensor
    action_centre: Tensor
    action_radius: Tensor
    reward_scale: Tensor

    @classmethod
    def of(cls, members: Sequence[dict[str, np.ndarray]], device: torch.device) -> "Scalers":
        stacked = {name: np.stack([member[name] for member in members])[:, None] for name in members[0]}
        return cls(**{name: torch.tensor(value, dtype=torch.float32, device=device) for name, value in stacked.items()})

    def tensors(self) -> dict[str, Tensor]:
        return dict(vars(self))


def pixel_scale(frames: np.ndarray) -> float:
    """Pixels run to 255, unless they are all on or off."""
    return 255.0 if frames.max() > 1 else 1.0


def _obs_scalers(episodes: Episodes, own: np.ndarray | None, standardise: Standardise) -> dict[str, np.ndarray]:
    if episodes.spec.image:
        glimpse = episodes.frames[episodes.rows_of(own)[:PIXEL_GLIMPSE]]
        return {"obs_mean": np.zeros(1), "obs_scale": np.array([pixel_scale(glimpse)])}
    obs = episodes.observations[slice(None) if own is None else episodes.rows_of(own)]
    mean, std = obs.mean(0, dtype=np.float64), obs.std(0, dtype=np.float64)
    size = np.hypot(mean, std)
    extreme = (size < ORDINARY_OBS[0]) | (size > ORDINARY_OBS[1])
    chosen = {"all": True, "extreme": extreme, "none": False}[standardise]
    return {"obs_mean": np.where(chosen, mean, 0.0), "obs_scale": np.where(chosen & (std > 1e-7 * size), std, 1.0)}


def fit_scalers(episodes: Episodes, own: np.ndarray | None, standardise: Standardise) -> dict[str, np.ndarray]:
    rows = slice(None) if own is None else episodes.rows_of(own)
    actions, spec = episodes.actions[rows], episodes.spec
    low, high = (actions.min(0), actions.max(0)) if spec.low is None else (spec.low, spec.high)
    reward_size = np.sqrt(np.mean(episodes.rewards[rows] ** 2))
    keep_rewards = standardise == "none" or reward_size == 0
    return {
        **_obs_scalers(episodes, own, standardise),
        **action_scalers(np.array(low, dtype=float), np.array(high, dtype=float)),
        "reward_scale": np.array([1.0 if keep_rewards else reward_size / np.clip(reward_size, *ORDINARY_REWARD)]),
    }


def action_scalers(low: np.ndarray, high: np.ndarray) -> dict[str, np.ndarray]:
    return {"action_centre": (low + high) / 2, "action_radius": (high - low) / 2}
