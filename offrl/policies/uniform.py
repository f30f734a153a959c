"""Uniformly random actions."""

import math

import numpy as np
import torch
from torch import Tensor

from offrl.core.policy import Policy
from offrl.core.spec import Spec
from offrl.policies.discrete import TablePolicy
from offrl.policies.neural import NeuralPolicy


class UniformPolicy(NeuralPolicy):
    kind = "uniform"

    @property
    def noise_dim(self) -> int:
        return self.spec.action_dim

    def step(self, obs: Tensor, previous_action: Tensor, state: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        return self.in_logged_units(torch.erf(noise / math.sqrt(2))), state


def uniform_policy(spec: Spec, low: np.ndarray | None = None, high: np.ndarray | None = None) -> Policy:
    """Over the labels, or within the bounds given, or else the spec's."""
    if spec.discrete:
        origin, chances = torch.zeros(1, 1, spec.obs_dim), torch.full((1, 1, spec.action_width), 1 / spec.action_width)
        tensors = {"keys": origin, "obs_mean": origin, "obs_scale": origin + 1, "probabilities": chances}
        return TablePolicy(spec, {"greedy": False}, tensors)
    bounds = torch.tensor(np.array([spec.low, spec.high] if low is None else [low, high]), dtype=torch.float32)[
        :, None, None
    ]
    return UniformPolicy(spec, {}, {"action_centre": bounds.mean(0), "action_radius": (bounds[1] - bounds[0]) / 2})
