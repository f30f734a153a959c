"""The kernels as torch operators, which can be traced and which the compiler leaves whole."""

from typing import Any

from torch import Tensor
from torch.library import custom_op
from triton.runtime.errors import OutOfResources

from offrl.nn.fused import plan
from offrl.nn.fused.gradient_kernel import gradient_kernel
from offrl.nn.fused.sweep_kernel import sweep_kernel
from offrl.nn.fused.update_kernels import SPAN, adam_kernel, pack_kernel, track_kernel


def _launch(kernel: Any, programs: int, *arguments: object, warps: int = 4, stages: int = 1) -> None:
    """`stages` of loads are in flight at once, or as many as this GPU's shared memory holds."""
    try:
        kernel[(programs,)](*arguments, num_warps=warps, num_stages=stages)
    except OutOfResources:
        if stages == 1:
            raise
        _launch(kernel, programs, *arguments, warps=warps, stages=stages - 1)


def _networks(weights: Tensor, sizes: list[int]) -> tuple[int, int]:
    """In all, and for each member."""
    copies = weights.shape[1] // plan.layout(tuple(sizes)).count
    return len(weights) * copies, copies


def _hidden_buffer(weights: Tensor, packed: Tensor, rows: int, sizes: list[int], needed: bool) -> Tensor:
    networks, _ = _networks(weights, sizes)
    return packed.new_empty(
        networks * plan.padded_rows(networks, rows) if needed else 1, plan.layout(tuple(sizes)).columns
    )


def _inputs(x: Tensor) -> Tensor:
    """Members may share their inputs, but each one's must be contiguous."""
    return x if x[0].is_contiguous() else x.contiguous()


def _sweep(
    given: Tensor, result: Tensor, weights: Tensor, packed: Tensor, written: Tensor, slopes: Tensor,
    sizes: list[int], silu: bool, backward: bool, keep: bool, output: bool,
) -> None:  # fmt: skip
    (networks, copies), rows = _networks(weights, sizes), given.shape[1]
    route = plan.sweep(tuple(sizes), silu, backward, plan.rows_per_program(networks, rows))
    programs = plan.padded_rows(networks, rows) // route.rows
    _launch(
        sweep_kernel, networks * programs,
        given, result, weights, packed, written, slopes, rows, programs, given.stride(0), weights.stride(0),
        packed.stride(0), copies, route, keep, output,
        warps=4 if route.rows == 64 else 8, stages=3 if route.entry.tile <= 32 else 2,
    )  # fmt: skip


def _forward_results(
    weights: Tensor, packed: Tensor, x: Tensor, sizes: list[int], silu: bool, keep: bool
) -> tuple[Tensor, Tensor, Tensor]:
    out = x.new_empty(len(weights), x.shape[1], _networks(weights, sizes)[1] * sizes[-1])
    hidden = _hidden_buffer(weights, packed, x.shape[1], sizes, keep or len(sizes) > 4)
    return out, hidden, _hidden_buffer(weights, packed, x.shape[1], sizes, keep and silu)


@custom_op("offrl::forward", mutates_args=())
def forward(
    weights: Tensor, packed: Tensor, x: Tensor, sizes: list[int], silu: bool, keep: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The outputs; and with `keep` the hidden activations and, for SiLU, their slopes."""
    out, hidden, slopes = _forward_results(weights, packed, x, sizes, silu, keep)
    _sweep(_inputs(x), out, weights, packed, hidden, slopes, sizes, silu, False, keep, True)
    return out, hidden, slopes


def _backward_results(
    pull: Tensor, weights: Tensor, packed: Tensor, x: Tensor, hidden: Tensor, slopes: Tensor,
    sizes: list[int], silu: bool, for_weights: bool, for_x: bool,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    each_copy = len(x), _networks(weights, sizes)[1], *x.shape[1:]
    return x.new_empty(weights.shape if for_weights else 1), x.new_empty(each_copy if for_x else 1)


@custom_op("offrl::backward", mutates_args=())
def backward(
    pull: Tensor, weights: Tensor, packed: Tensor, x: Tensor, hidden: Tensor, slopes: Tensor,
    sizes: list[int], silu: bool, for_weights: bool, for_x: bool,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """The gradients that are asked for: of the weights, and of the input through each copy."""
    gradient, d_x = _backward_results(pull, weights, packed, x, hidden, slopes, sizes, silu, for_weights, for_x)
    (networks, copies), rows, pull, x = _networks(weights, sizes), x.shape[1], pull.contiguous(), _inputs(x)
    deltas = _hidden_buffer(weights, packed, rows, sizes, for_weights or len(sizes) > 4)
    _sweep(pull, d_x, weights, packed, deltas, slopes if silu else hidden, sizes, silu, True, for_weights, for_x)
    if for_weights:
        tiles = plan.gradient(tuple(sizes), networks)
        _launch(
            gradient_kernel, networks * tiles.programs,
            x, pull, hidden, deltas, gradient, x.stride(0), rows, plan.padded_rows(networks, rows), copies,
            tiles, warps=tiles.blocks[0].right_tile // 16, stages=4,
        )  # fmt: skip
    return gradient, d_x


forward.register_fake(_forward_results)
backward.register_fake(_backward_results)


def _over_rows(kernel: Any, weights: Tensor, sizes: list[int], *arguments: object) -> None:
    layout = plan.layout(tuple(sizes))
    _launch(kernel, _networks(weights, sizes)[0] * -(-layout.count // SPAN.value), weights, *arguments, layout)


def pack(weights: Tensor, packed: Tensor, sizes: list[int]) -> None:
    _over_rows(pack_kernel, weights.contiguous(), sizes, packed)


@custom_op("offrl::track", mutates_args=("weights", "packed"))
def track(weights: Tensor, packed: Tensor, followed: Tensor, tau: Tensor, sizes: list[int]) -> None:
    _over_rows(track_kernel, weights, sizes, packed, followed, tau.contiguous(), _networks(weights, sizes)[1])


@custom_op("offrl::adam", mutates_args=("weights", "packed", "mean", "square"))
def adam(
    weights: Tensor, packed: Tensor, mean: Tensor, square: Tensor, gradient: Tensor, size: Tensor, floor: Tensor,
    beta1: float, beta2: float, sizes: list[int],
) -> None:  # fmt: skip
    given = (tensor.contiguous() for tensor in (gradient, size, floor))
    _over_rows(adam_kernel, weights, sizes, packed, mean, square, *given, beta1, beta2, _networks(weights, sizes)[1])
