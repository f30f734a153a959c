"""What neural policies share: their scalers, and networks stored by name."""

from torch import Tensor

from offrl.core.policy import Policy
from offrl.nn.convolution import forward


class NeuralPolicy(Policy):
    @property
    def has_q(self) -> bool:
        return "critic" in self.tensors

    def run(self, network: str, *inputs: Tensor) -> Tensor:
        return forward(self.tensors[network], inputs, **self.settings[network])

    def scaled(self, obs: Tensor) -> Tensor:
        return (obs - self.tensors["obs_mean"]) / self.tensors["obs_scale"]

    def in_unit_range(self, action: Tensor) -> Tensor:
        return (action - self.tensors["action_centre"]) / self.tensors["action_radius"].clamp_min(1e-30)

    def in_logged_units(self, action: Tensor) -> Tensor:
        return self.tensors["action_centre"] + self.tensors["action_radius"] * action

    def in_raw_rewards(self, q: Tensor) -> Tensor:
        return (q * self.tensors["reward_scale"]).squeeze(-1)
