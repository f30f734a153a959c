"""Perceptrons that run on the kernels."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from offrl.nn.fused import operators, plan
from offrl.nn.layout import Sizes


class FusedPerceptrons:
    """Holds the packed copy of `weights`. Whatever else changes them must call `repack`."""

    def __init__(self, weights: Tensor, sizes: Sizes, activation: str, half: torch.dtype) -> None:
        layout = plan.layout(sizes)
        self.weights, self.sizes, self.silu = weights, list(sizes), activation == "silu"
        self.packed = weights.new_zeros(
            len(weights), weights.shape[1] // layout.count * layout.packed_count, dtype=half
        )
        self.repack()

    def repack(self) -> None:
        operators.pack(self.weights, self.packed, self.sizes)

    def __call__(self, weights: Tensor, x: Tensor) -> Tensor:
        """As `mlp`. `weights` are its own, as a leaf or as they are, or their first copies."""
        if torch.is_grad_enabled() and (weights.requires_grad or x.requires_grad):
            return _Differentiable.apply(weights, x, self)
        return operators.forward(weights, self.packed, x, self.sizes, self.silu, False)[0]

    def descend(self, mean: Tensor, square: Tensor, grad: Tensor, size: Tensor, floor: Tensor, *betas: float) -> None:
        operators.adam(self.weights, self.packed, mean, square, grad, size, floor, *betas, self.sizes)

    def track(self, followed: Tensor, tau: Tensor) -> None:
        operators.track(self.weights, self.packed, followed, tau, self.sizes)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, x: Tensor, fused: FusedPerceptrons) -> Tensor:
        out, hidden, slopes = operators.forward(weights, fused.packed, x, fused.sizes, fused.silu, True)
        ctx.save_for_backward(weights, fused.packed, x, hidden, slopes)
        ctx.fused = fused
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, pull: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        for_weights, for_x, _ = ctx.needs_input_grad
        gradient, d_x = operators.backward(
            pull, *ctx.saved_tensors, ctx.fused.sizes, ctx.fused.silu, for_weights, for_x
        )
        return gradient if for_weights else None, d_x.sum(1) if for_x else None, None
