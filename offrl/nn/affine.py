"""One plain layer of a population, by the quickest route for its shape."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": torch.relu_,
    "gelu": functional.gelu,
    "silu": functional.silu,
    "norm_relu": lambda x: functional.layer_norm(x, x.shape[-1:]).relu(),
}

_WIDE, _FEW = 64, 16
LARGE_LAYER = 2**18  # one network's activations, from which passes over them cost more than calls do
_LARGE_PRODUCT = 2**22  # one network's multiplications, from which oneDNN repays its overhead in float32
_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
_ONEDNN_BFLOAT16 = _ONEDNN and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def affine(
    x: Tensor, weight: Tensor, bias: Tensor, activation: str = "none", result: torch.dtype = torch.float32
) -> Tensor:
    """The activation of x [M, B, in] @ weight [M, in, out] + bias [M, out]. The product is in the weight's type.

    The route ignores M, so that a member is rounded alike alone and in company.
    """
    if torch.compiler.is_exporting():
        z = x @ weight + bias.unsqueeze(1)
    elif x.is_cpu and _suits_onednn(x.shape[1], weight):
        relu = activation == "relu"
        z = (_OneDnn.apply if torch.is_grad_enabled() else _onednn)(x.type_as(weight), weight, bias, relu, result)
        activation = "none" if relu else activation
    elif x.is_cpu and _has_few_outputs(x.shape[1], weight):
        z = (_FewOutputs.apply if torch.is_grad_enabled() else _few_outputs)(x, weight, bias)
    else:
        z = torch.baddbmm(bias.unsqueeze(1).type_as(weight), x.type_as(weight), weight)
    return ACTIVATIONS[activation](z.to(result))


def _suits_onednn(rows: int, weight: Tensor) -> bool:
    _, inputs, outputs = weight.shape
    large = rows * outputs >= LARGE_LAYER
    if weight.dtype != torch.float32:
        return large and _ONEDNN_BFLOAT16
    return _ONEDNN and (large or (min(inputs, outputs) >= _WIDE and rows * inputs * outputs >= _LARGE_PRODUCT))


def _has_few_outputs(rows: int, weight: Tensor) -> bool:
    _, inputs, outputs = weight.shape
    few = outputs == 1 or (outputs <= _FEW and inputs >= _WIDE)
    return few and rows > _FEW and weight.dtype == torch.float32


def _few_outputs(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A last layer. BLAS is slow at a few columns, and quick at a few rows."""
    return torch.baddbmm(bias.unsqueeze(2), weight.mT.contiguous(), x.float().mT).mT.contiguous()


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool, result: torch.dtype) -> Tensor:
    """A large layer, member by member. oneDNN adds the bias and rectifies within the product.

    In float32 it is also up to twice as fast as torch's default product on AMD cores.
    """
    parts = [
        torch.ops.mkldnn._linear_pointwise(
            x[m : m + 1], weight[m].t(), None if bias is None else bias[m], "relu" if relu else "none", [], ""
        ).to(result)
        for m in range(len(x))
    ]
    return parts[0] if len(parts) == 1 else torch.cat(parts)


class _FewOutputs(torch.autograd.Function):
    """Its gradients are computed in x's type."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _few_outputs(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        pull, product = grad.type_as(x).contiguous(), torch.mul if weight.shape[2] == 1 else torch.bmm
        return (
            product(pull, weight.type_as(x).mT) if for_x else None,
            torch.bmm(pull.mT.contiguous(), x).mT if for_weight else None,
            grad.sum(1) if for_bias else None,
        )


class _OneDnn(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool, result: torch.dtype) -> Tensor:
        y = _onednn(x, weight, bias, relu, result)
        ctx.save_for_backward(x, weight, y if relu else None)
        return y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        x, weight, rectified = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad[:3]
        grad = grad.contiguous() if rectified is None else torch.ops.aten.threshold_backward(grad, rectified, 0)

        def product(left: Tensor, right: Tensor) -> Tensor:
            if grad.dtype == torch.float32:
                return _OneDnn.apply(left, right, None, False, torch.float32)
            return torch.bmm(left.type_as(grad), right.type_as(grad))  # torch gives bfloat16 to oneDNN by itself

        return (
            product(grad, weight.mT) if for_x else None,
            product(x.mT, grad) if for_weight else None,
            grad.sum(1) if for_bias else None,
            None,
            None,
        )
