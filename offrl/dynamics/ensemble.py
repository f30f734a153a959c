"""A trained ensemble of dynamics models. Everything that goes in or comes out is in the logs' own units."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from offrl.core.episodes import Episodes
from offrl.core.termination import FALLEN
from offrl.nn.mlp import mlp

LEAST_REACH, MARGIN = 100.0, 0.05  # predictions stay within the wider of ±100 and the logs' range plus 5%


def heads(output: Tensor, bounds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, the log-variance held softly within `bounds` [models, 2 * width], and the logit of ending."""
    lowest, highest = bounds.unsqueeze(1).chunk(2, -1)
    mean, log_variance, logit = output.split([lowest.shape[-1], lowest.shape[-1], 1], -1)
    log_variance = highest - functional.softplus(highest - log_variance)
    return mean, lowest + functional.softplus(log_variance - lowest), logit


class Prediction(NamedTuple):
    obs: Tensor
    reward: Tensor  # [n, 1]
    continues: Tensor  # [n, 1]


@dataclass(frozen=True)
class Ensemble:
    """Models are sorted by their held-out error; the first `elites` predict, and all judge the uncertainty."""

    sizes: tuple[int, ...]
    tensors: dict[str, Tensor]
    elites: int
    termination: str | None  # a known rule; otherwise endings are learned
    ever_ends: bool

    @classmethod
    def of(cls, episodes: Episodes, sizes: tuple[int, ...], tensors: dict[str, Tensor], elites: int) -> Self:
        low, high = episodes.frames.min(0), episodes.frames.max(0)
        margin, device = MARGIN * (high - low), tensors["weights"].device
        reach = {"low": np.minimum(low - margin, -LEAST_REACH), "high": np.maximum(high + margin, LEAST_REACH)}
        tensors = tensors | {name: torch.as_tensor(bound, device=device) for name, bound in reach.items()}
        return cls(sizes, tensors, elites, episodes.spec.termination, bool(episodes.terminated.any()))

    @property
    def noise_dim(self) -> int:
        return self.sizes[-1] // 2 + 1

    def _inputs(self, obs: Tensor, action: Tensor) -> Tensor:
        t = self.tensors
        action = (action - t["action_centre"]) / t["action_radius"].clamp_min(1e-30)
        return torch.cat([(obs - t["obs_mean"]) / t["obs_scale"], action], -1)

    def _run(self, x: Tensor, first: int = 0) -> tuple[Tensor, Tensor, Tensor]:
        weights, bounds = (self.tensors[name][first : first + len(x)] for name in ("weights", "bounds"))
        return heads(mlp(weights, self.sizes, x, "silu"), bounds)

    def step(self, obs: Tensor, action: Tensor, noise: Tensor) -> Prediction:
        """Row i meets elite i % elites, so a row costs one forward pass. `noise` is standard normal [n, noise_dim]."""
        t, count = self.tensors, len(obs)
        x = functional.pad(self._inputs(obs, action), (0, 0, 0, -count % self.elites))
        grouped = self._run(x.unflatten(0, (-1, self.elites)).transpose(0, 1))
        mean, log_variance, logit = (part.transpose(0, 1).flatten(0, 1)[:count] for part in grouped)
        drawn = t["target_mean"] + t["target_scale"] * (mean + (log_variance / 2).exp() * noise[:, 1:])
        following = (obs + drawn[:, 1:]).clamp(t["low"], t["high"])
        if self.termination:
            ends = FALLEN[self.termination](following).unsqueeze(-1)
        else:
            ends = (torch.special.ndtr(noise[:, :1]) < logit.sigmoid()) & self.ever_ends
        return Prediction(following, drawn[:, :1], (~ends).float())

    def uncertainty(self, obs: Tensor, action: Tensor, units: Tensor) -> Tensor:
        """[n, 1]: the largest norm of any model's predicted deviation, in `units` of the reward and observations."""
        models, weight = len(self.tensors["weights"]), (self.tensors["target_scale"] / units).square()
        # Many rows through a few models at a time, so that each model's weights are fetched seldom.
        rows, passes = (2**16, 2**21) if obs.is_cuda else (2**11, 2**12)
        largest = []
        for x in self._inputs(obs, action).split(rows):
            group, variances = passes // len(x), []
            for first in range(0, models, group):
                log_variance = self._run(x.expand(min(group, models - first), -1, -1), first)[1]
                variances.append((log_variance.exp() * weight).sum(-1))
            largest.append(torch.cat(variances).amax(0))
        return torch.cat(largest).sqrt().unsqueeze(-1)
