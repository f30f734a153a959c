"""Whole perceptrons, and their optimiser's step, as Triton kernels."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from offrl.nn.fused import plan
from offrl.nn.layout import Sizes
from offrl.nn.precision import fastest_precision, hidden_type

if TYPE_CHECKING:
    from offrl.nn.fused.perceptron import FusedPerceptrons


def half_type(device: torch.device) -> torch.dtype | None:
    """What the kernels multiply on this device; None where they cannot run."""
    usable = device.type == "cuda" and torch.version.cuda and fastest_precision(device) == "bfloat16"
    return torch.bfloat16 if usable and find_spec("triton") else None


def fuse(weights: Tensor, sizes: Sizes, activation: str) -> "FusedPerceptrons | None":
    """None if the shape, the precision or the device calls for the plain path."""
    half = half_type(weights.device)
    if half is None or hidden_type(sizes) != torch.bfloat16 or not plan.suits(sizes, activation):
        return None
    from offrl.nn.fused.perceptron import FusedPerceptrons  # only a CUDA build of torch brings Triton

    return FusedPerceptrons(weights, sizes, activation, half)
