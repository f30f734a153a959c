"""The batched product beneath every layer, and its precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import torch
from torch import Tensor

Precision = Literal["float32", "bfloat16"]

_WIDE = 64  # narrower layers, which include every input and output layer, always stay in float32
_LARGE = 2**22  # multiplications per member from which a call to oneDNN repays its overhead
_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
_precision: Precision = "float32"


@contextmanager
def using_precision(precision: Precision) -> Iterator[None]:
    """Products between hidden layers use `precision`; on a GPU, float32 means TF32."""
    global _precision
    # The newer fp32_precision switch would make torch raise wherever its compiler still reads this one.
    before, tf32 = _precision, torch.backends.cuda.matmul.allow_tf32
    _precision, torch.backends.cuda.matmul.allow_tf32 = precision, True
    try:
        yield
    finally:
        _precision, torch.backends.cuda.matmul.allow_tf32 = before, tf32


def affine(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """x [M, B, in] @ weight [M, in, out] + bias [M, 1, out]."""
    wide = min(weight.shape[1:]) >= _WIDE
    if torch.compiler.is_exporting():
        return x @ weight + bias
    if wide and _precision == "bfloat16":
        return torch.bmm(x.bfloat16(), weight.bfloat16()) + bias
    if x.is_cpu and weight.shape[2] == 1:
        return _SingleOutput.apply(x, weight, bias)
    if x.is_cpu and wide and _ONEDNN and x.shape[1] * weight.shape[1] * weight.shape[2] >= _LARGE:
        return _OneDnn.apply(x, weight, bias)
    return torch.baddbmm(bias, x, weight)


class _SingleOutput(torch.autograd.Function):
    """A critic's last layer. BLAS is slow at a single column, and quick at a single row."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return torch.bmm(weight.mT, x.mT).view(len(x), -1, 1) + bias

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        grad = grad.contiguous()
        return (
            grad * weight.mT if for_x else None,
            torch.bmm(grad.view(len(x), 1, -1), x).view(weight.shape) if for_weight else None,
            grad.sum(1, keepdim=True) if for_bias else None,
        )


class _OneDnn(torch.autograd.Function):
    """oneDNN, member by member: about twice as fast as torch's default float32 product on AMD cores."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        rows = [
            torch.ops.mkldnn._linear_pointwise(x[m], weight[m].T, None if bias is None else bias[m, 0], "none", [], "")
            for m in range(len(x))
        ]
        return rows[0].unsqueeze(0).detach() if len(rows) == 1 else torch.stack(rows)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        grad = grad.contiguous()
        return (
            _OneDnn.apply(grad, weight.mT, None) if for_x else None,
            _OneDnn.apply(x.mT, grad, None) if for_weight else None,
            grad.sum(1, keepdim=True) if for_bias else None,
        )
