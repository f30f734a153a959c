"""Random numbers for a population."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from offrl.core import noise


class MemberRng:
    """A member's numbers follow from its seed, the step and the draw's place within the step. Results are [M, ...]."""

    def __init__(self, seeds: Sequence[int], device: torch.device) -> None:
        self._seeds = noise.mix(torch.tensor(list(seeds), device=device) + 1)
        self.members, self.device = len(seeds), device
        self.begin(-1)  # the step of initialisation

    def begin(self, step: Tensor | int, purpose: int = 0) -> None:
        self._key, self._draws = noise.mix(self._seeds + step), purpose << 20

    def _next_key(self) -> Tensor:
        self._draws += 1
        return self._key + (self._draws << 36)

    def signed_uniform(self, *shape: int) -> Tensor:
        return noise.signed_uniform(self._next_key(), math.prod(shape)).view(self.members, *shape)

    def normal(self, *shape: int) -> Tensor:
        return noise.normal(self._next_key(), math.prod(shape)).view(self.members, *shape)

    def normal_like(self, example: Tensor) -> Tensor:
        return self.normal(*example.shape[1:])

    def below(self, limit: Tensor, count: int) -> Tensor:
        """[M, count] integers, uniform in [0, limit), for limits [M, 1] under 2^31."""
        return (((noise.bits(self._next_key(), count) >> 32) + 2**31) * limit) >> 32
