"""Counter-based random numbers: a pure function of a key, so they need no state and ignore company."""

import math

import torch
from torch import Tensor

# SplitMix64's constants, as signed integers. Products wrap around.
_GOLDEN, _FIRST, _SECOND = -0x61C8864680B583EB, -0x40A7B892E31B1A47, -0x6B2FB644ECCEEE15


def mix(key: Tensor) -> Tensor:
    """Scramble int64 keys. The arithmetic shifts cost one bit each and save a mask."""
    x = key * _GOLDEN
    x = (x ^ (x >> 30)) * _FIRST
    return (x ^ (x >> 27)) * _SECOND


def bits(key: Tensor, count: int) -> Tensor:
    """[..., count] random int64s for well-mixed keys [...]. The high bits are the good ones."""
    return mix(key.unsqueeze(-1) + torch.arange(count, device=key.device))


def signed_uniform(key: Tensor, count: int) -> Tensor:
    """Uniform on the open interval (-1, 1)."""
    return ((bits(key, count) >> 40) | 1).float() * 2.0**-23


def normal(key: Tensor, count: int) -> Tensor:
    return signed_uniform(key, count).erfinv() * math.sqrt(2)


def normal_at(seeds: Tensor, step: Tensor | int, count: int) -> Tensor:
    """The noise that a policy gets at one step of the episodes with these seeds."""
    return normal(mix(mix(seeds) + step), count)
