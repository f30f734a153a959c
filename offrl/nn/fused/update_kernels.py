"""Passes over the rows of weights. Each writes the packed copy as it goes, so that no cast reads them again."""

import triton
import triton.language as tl

SPAN = tl.constexpr(1024)  # parameters for each program


@triton.jit
def _place(LAYOUT: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """This program's network, and its first parameter within it."""
    programs: tl.constexpr = (LAYOUT.count + SPAN - 1) // SPAN
    return (tl.program_id(0) // programs).to(tl.int64), tl.program_id(0) % programs * SPAN


@triton.jit
def _pack_matrix(
    values: tl.tensor, first: tl.tensor, packed: tl.tensor, LAYOUT: tl.constexpr, INDEX: tl.constexpr,
) -> None:  # fmt: skip
    MATRIX: tl.constexpr = LAYOUT.matrices[INDEX]
    size: tl.constexpr = MATRIX.inputs * MATRIX.outputs
    if (first + SPAN > MATRIX.row_at) & (first < MATRIX.row_at + size):
        index = first - MATRIX.row_at + tl.arange(0, SPAN)
        at = MATRIX.packed_at + index + index // MATRIX.outputs * (MATRIX.packed_width - MATRIX.outputs)
        tl.store(packed + at, values.to(packed.dtype.element_ty), (index >= 0) & (index < size))


@triton.jit
def _pack(values: tl.tensor, network: tl.tensor, first: tl.tensor, packed: tl.tensor, LAYOUT: tl.constexpr) -> None:
    for index in tl.static_range(len(LAYOUT.matrices)):
        _pack_matrix(values, first, packed + network * LAYOUT.packed_count, LAYOUT, index)


@triton.jit
def pack_kernel(weights: tl.tensor, packed: tl.tensor, LAYOUT: tl.constexpr) -> None:
    network, first = _place(LAYOUT)
    index = first + tl.arange(0, SPAN)
    _pack(tl.load(weights + network * LAYOUT.count + index, index < LAYOUT.count), network, first, packed, LAYOUT)


@triton.jit
def track_kernel(
    weights: tl.tensor, packed: tl.tensor, followed: tl.tensor, tau: tl.tensor, COPIES: tl.constexpr,
    LAYOUT: tl.constexpr,
) -> None:  # fmt: skip
    network, first = _place(LAYOUT)
    index = first + tl.arange(0, SPAN)
    at, inside = network * LAYOUT.count + index, index < LAYOUT.count
    values = tl.load(weights + at, inside)
    values += tl.load(tau + network // COPIES) * (tl.load(followed + at, inside) - values)
    tl.store(weights + at, values, inside)
    _pack(values, network, first, packed, LAYOUT)


@triton.jit
def adam_kernel(
    weights: tl.tensor, packed: tl.tensor, means: tl.tensor, squares: tl.tensor, gradient: tl.tensor, sizes: tl.tensor,
    floors: tl.tensor, BETA1: tl.constexpr, BETA2: tl.constexpr, COPIES: tl.constexpr, LAYOUT: tl.constexpr,
) -> None:  # fmt: skip
    """`sizes` and `floors` are each member's learning rate and epsilon, corrected for the moments' start at zero."""
    network, first = _place(LAYOUT)
    index, member = first + tl.arange(0, SPAN), network // COPIES
    at, inside = network * LAYOUT.count + index, index < LAYOUT.count
    grad, values = tl.load(gradient + at, inside), tl.load(weights + at, inside)
    mean = BETA1 * tl.load(means + at, inside) + (1 - BETA1) * grad
    square = BETA2 * tl.load(squares + at, inside) + (1 - BETA2) * grad * grad
    values -= tl.load(sizes + member) * mean / (tl.sqrt(square) + tl.load(floors + member))
    tl.store(means + at, mean, inside)
    tl.store(squares + at, square, inside)
    tl.store(weights + at, values, inside)
    _pack(values, network, first, packed, LAYOUT)
