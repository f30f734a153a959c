"""A deterministic policy with exploration, for making logs."""

import torch
from torch import Tensor

from offrl.core.policy import KINDS
from offrl.core.spec import Spec
from offrl.policies.neural import NeuralPolicy


def explore(spec: Spec, action: Tensor, noise: Tensor, scale: float, random_share: float) -> Tensor:
    """A uniform action with chance `random_share`, and otherwise `action`, plus Gaussian noise if continuous.

    Continuous actions lie in [-1, 1]. `noise` is standard normal, [..., action_dim + 1].
    """
    coin, uniform = torch.special.ndtr(noise[..., :1]), torch.special.ndtr(noise[..., 1:])
    if spec.discrete:
        return torch.where(
            coin < random_share, (uniform * spec.action_width).long().clamp(max=spec.action_width - 1), action
        )
    return torch.where(coin < random_share, 2 * uniform - 1, (action + scale * noise[..., 1:]).clamp(-1, 1))


class Exploring(NeuralPolicy):
    @property
    def noise_dim(self) -> int:
        return self.spec.action_dim + 1

    def step(self, obs: Tensor, previous_action: Tensor, state: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        inner = KINDS[self.settings["kind"]](self.spec, self.settings["inner"], self.tensors)
        action, state = inner.step(obs, previous_action, state, noise[..., :0])
        amounts = noise, self.settings["noise"], self.settings["random_share"]
        if self.spec.discrete:
            return explore(self.spec, action, *amounts), state
        return self.in_logged_units(explore(self.spec, self.in_unit_range(action), *amounts)), state
