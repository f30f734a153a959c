"""What neural policies share: their scalers, and networks stored by name."""

import torch
from torch import Tensor

from offrl.core.policy import Policy
from offrl.nn.mlp import mlp


class NeuralPolicy(Policy):
    @property
    def has_q(self) -> bool:
        return "critic" in self.tensors

    def run(self, network: str, *inputs: Tensor) -> Tensor:
        shape = self.settings[network]
        return mlp(self.tensors[network], shape["sizes"], torch.cat(inputs, -1), shape["activation"])

    def scaled(self, obs: Tensor) -> Tensor:
        return (obs - self.tensors["obs_mean"]) / self.tensors["obs_scale"]

    def in_unit_range(self, action: Tensor) -> Tensor:
        return (action - self.tensors["action_centre"]) / self.tensors["action_radius"].clamp_min(1e-30)

    def in_logged_units(self, action: Tensor) -> Tensor:
        return self.tensors["action_centre"] + self.tensors["action_radius"] * action

    def in_raw_rewards(self, q: Tensor) -> Tensor:
        return (q * self.tensors["reward_scale"]).squeeze(-1)
