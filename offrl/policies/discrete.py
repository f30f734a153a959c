"""Policies for discrete actions."""

import math

import torch
from torch import Tensor

from offrl.policies.neural import NeuralPolicy


def certain(scores: Tensor) -> Tensor:
    """All probability on the first highest score."""
    return (scores.argmax(-1, keepdim=True) == torch.arange(scores.shape[-1], device=scores.device)).float()


def likely(logits: Tensor, threshold: Tensor) -> Tensor:
    """Actions whose probability exceeds `threshold` times the largest; the most probable one always counts."""
    relative = (logits - logits.amax(-1, keepdim=True)).exp()
    return (relative > threshold) | (relative == 1)


def among(scores: Tensor, allowed: Tensor) -> Tensor:
    return scores.masked_fill(~allowed, -math.inf)


class DiscretePolicy(NeuralPolicy):
    @property
    def noise_dim(self) -> int:
        return 0 if self.settings.get("greedy", True) else 1

    def step(self, obs: Tensor, previous_action: Tensor, state: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        if not self.noise_dim:
            return self.probabilities(obs).argmax(-1, keepdim=True), state
        cumulative = self.probabilities(obs).cumsum(-1)
        # Kept inside (0, 1), so that rounding never draws an action of probability 0.
        uniform = (0.5 + 0.5 * torch.erf(noise / math.sqrt(2))).clamp(1e-7, 1 - 1e-6)
        return (cumulative < uniform * cumulative[..., -1:]).sum(-1, keepdim=True), state

    def action_values(self, obs: Tensor) -> Tensor:
        return self.run("critic", self.scaled(obs))

    def q(self, obs: Tensor, action: Tensor) -> Tensor:
        return self.in_raw_rewards(self.action_values(obs).gather(-1, action))

    def look_up(self, table: str, obs: Tensor) -> Tensor:
        """Rows of a table that is indexed by logged observations. A new observation takes its nearest one's row."""
        keys, scaled = self.scaled(self.tensors["keys"]), self.scaled(obs)
        distance = (scaled.unsqueeze(2) - keys.unsqueeze(1)).square().sum(-1)
        rows = self.tensors[table]
        return rows.gather(1, distance.argmin(-1, keepdim=True).expand(-1, -1, rows.shape[-1]))

    @property
    def passes(self) -> int:
        return 1 + self.tensors["keys"][0].numel() // 512 if "keys" in self.tensors else 1

    def supported(self, obs: Tensor, allowed: Tensor) -> Tensor:
        """`allowed`, narrowed by the table of supported actions if there is one and it leaves any."""
        if "support" not in self.tensors:
            return allowed
        both = allowed & (self.look_up("support", obs) > 0)
        return both | (allowed & ~both.any(-1, keepdim=True))


class ClassifierPolicy(DiscretePolicy):
    """A network's softmax, or with `greedy` its most probable action."""

    kind = "classifier"

    def probabilities(self, obs: Tensor) -> Tensor:
        logits = self.run("actor", self.scaled(obs))
        logits = among(logits, self.supported(obs, torch.ones_like(logits, dtype=torch.bool)))
        return certain(logits) if self.settings["greedy"] else logits.softmax(-1)


class GreedyPolicy(DiscretePolicy):
    """The highest Q among the actions that a classifier of the logs finds likely, if there is one."""

    kind = "greedy"

    def probabilities(self, obs: Tensor) -> Tensor:
        values = self.action_values(obs)
        if "imitator" in self.tensors:
            allowed = likely(self.run("imitator", self.scaled(obs)), self.tensors["threshold"])
            values = among(values, self.supported(obs, allowed))
        return certain(values)


class TablePolicy(DiscretePolicy):
    kind = "table"

    @property
    def has_q(self) -> bool:
        return "values" in self.tensors

    def probabilities(self, obs: Tensor) -> Tensor:
        return self.look_up("probabilities", obs)

    def action_values(self, obs: Tensor) -> Tensor:
        return self.look_up("values", obs)
