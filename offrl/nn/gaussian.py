"""The tanh-squashed Gaussian of SAC and its kin."""

import math

from torch import Tensor
from torch.nn import functional

LOG_STD_RANGE = (-5.0, 2.0)


def mean_and_log_std(output: Tensor) -> tuple[Tensor, Tensor]:
    mean, log_std = output.chunk(2, -1)
    return mean, log_std.clamp(*LOG_STD_RANGE)


def log_density(standardised: Tensor, log_std: Tensor) -> Tensor:
    """[..., 1] for a diagonal Gaussian, given (x - mean) / std."""
    return (-0.5 * standardised.square() - log_std - 0.5 * math.log(2 * math.pi)).sum(-1, keepdim=True)


def squashed_sample(output: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """An action in (-1, 1) and its log-density [..., 1], from a network's output (mean, log std)."""
    mean, log_std = mean_and_log_std(output)
    raw = mean + log_std.exp() * noise
    log_slope = 2 * (math.log(2) - raw - functional.softplus(-2 * raw))  # log(1 - tanh²), without cancellation
    return raw.tanh(), log_density(noise, log_std) - log_slope.sum(-1, keepdim=True)
