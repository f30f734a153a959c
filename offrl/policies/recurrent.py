"""A policy with memory."""

import torch
from torch import Tensor

from offrl.nn.gru import gru
from offrl.policies.neural import NeuralPolicy


class RecurrentPolicy(NeuralPolicy):
    """An actor's mean action, given the observation and a context that sums up the episode so far."""

    kind = "recurrent"

    @property
    def state_dim(self) -> int:
        return self.settings["extractor"]["sizes"][1]

    def step(self, obs: Tensor, previous_action: Tensor, state: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        obs = self.scaled(obs)
        seen = torch.cat([obs, self.in_unit_range(previous_action)], -1).unsqueeze(2)
        context, state = gru(self.tensors["extractor"], self.settings["extractor"]["sizes"], seen, state)
        mean = self.run("actor", context.squeeze(2), obs)[..., : self.spec.action_dim]
        return self.in_logged_units(mean.tanh()), state
