"""Where a perceptron's parts lie in memory, and how the kernels tile them. The kernels take these as constants:
dataclasses, since Triton takes a tuple apart.

Products between hidden layers read a *packed* copy of their weights: half precision, each matrix padded with zeros.
Everything else is read from the float32 row. A network's hidden activations share one buffer [rows, columns].
"""

from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise

from offrl.nn.layout import Sizes, pieces

CHUNK = 64  # of the axis that a product sums over
MOST_INPUTS, MOST_OUTPUTS, WIDEST = 127, 64, 1024
ENOUGH_PROGRAMS = 100  # to occupy a large GPU


def suits(sizes: Sizes, activation: str) -> bool:
    hidden = sizes[1:-1]
    return (
        activation in ("relu", "silu")
        and 2 <= len(hidden) <= 4
        and max(hidden) <= WIDEST
        and sizes[0] <= MOST_INPUTS
        and sizes[-1] <= MOST_OUTPUTS
    )


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _padded(width: int) -> int:
    return round_up(width, CHUNK if width <= CHUNK else 2 * CHUNK)


def _narrow_tile(width: int) -> int:
    return max(16, 1 << (width - 1).bit_length())


@dataclass(frozen=True)
class Matrix:
    """Weights between hidden layers: where they start in the row, and in the packed copy."""

    inputs: int
    outputs: int
    row_at: int
    packed_at: int
    packed_width: int


@dataclass(frozen=True)
class Layout:
    count: int
    packed_count: int
    columns: int
    matrices: tuple[Matrix, ...]


def _starts(sizes: Sizes) -> tuple[list[int], list[int], list[int]]:
    """Of each layer's weight and bias in the row, and of each hidden layer's columns."""
    starts = [0, *accumulate(pieces(sizes))]
    return starts[:-1:2], starts[1::2], [0, *accumulate(map(_padded, sizes[1:-1]))]


@cache
def layout(sizes: Sizes) -> Layout:
    (weight_at, _, column), matrices, packed_at = _starts(sizes), [], 0
    for row_at, (inputs, outputs) in zip(weight_at[1:], pairwise(sizes[1:-1])):
        matrices.append(Matrix(inputs, outputs, row_at, packed_at, _padded(outputs)))
        packed_at += _padded(inputs) * _padded(outputs)
    return Layout(sum(pieces(sizes)), packed_at, column[-1], tuple(matrices))


@dataclass(frozen=True)
class Edge:
    """The first or last layer's weights, from its narrow side and from its hidden one."""

    width: int
    tile: int
    at: int
    narrow_stride: int
    hidden_stride: int
    biased: int = 0  # 1 where the bias, which follows the weights, is read as their last row


@dataclass(frozen=True)
class Hidden:
    width: int
    tile: int
    column: int
    bias_at: int


@dataclass(frozen=True)
class Stage:
    source: Hidden
    result: Hidden
    packed_at: int
    source_stride: int
    result_stride: int


@dataclass(frozen=True)
class Sweep:
    """A pass through the network. A backward pass is a forward one from the other end, on transposed weights."""

    layout: Layout
    entry: Edge
    stages: tuple[Stage, ...]
    exit: Edge
    backward: bool
    silu: bool
    rows: int  # for each program


@cache
def sweep(sizes: Sizes, silu: bool, backward: bool, rows: int) -> Sweep:
    weight_at, bias_at, column = _starts(sizes)
    widest = 256 if rows == 16 else 128  # so that the sums fit in registers

    def tile(width: int) -> int:
        return next(tile for tile in (widest, 128, CHUNK) if _padded(width) % tile == 0)

    hidden = [Hidden(width, tile(width), *at) for width, *at in zip(sizes[1:-1], column, bias_at)]
    first = Edge(sizes[0], _narrow_tile(sizes[0] + (not backward)), 0, sizes[1], 1, int(not backward))
    last = Edge(
        sizes[-1], 1 if sizes[-1] == 1 and not backward else _narrow_tile(sizes[-1]), weight_at[-1], 1, sizes[-1]
    )
    between = list(zip(hidden, hidden[1:], layout(sizes).matrices))
    if backward:
        stages = tuple(Stage(after, before, m.packed_at, 1, m.packed_width) for before, after, m in reversed(between))
        return Sweep(layout(sizes), last, stages, first, backward, silu, rows)
    stages = tuple(Stage(before, after, m.packed_at, m.packed_width, 1) for before, after, m in between)
    return Sweep(layout(sizes), first, stages, last, backward, silu, rows)


def rows_per_program(networks: int, rows: int) -> int:
    """As many as still leave enough programs: each reads all of its network's weights."""
    return next((tile for tile in (128, 64) if rows > tile // 2 and networks * -(-rows // tile) >= ENOUGH_PROGRAMS), 16)


def padded_rows(networks: int, rows: int) -> int:
    return round_up(rows, max(CHUNK, rows_per_program(networks, rows)))


NARROW = -1  # in place of a column: the network's own input, or the gradient of its output


@dataclass(frozen=True)
class Block:
    """One matrix of the gradient, left.T @ right. A narrow left side gains a column of ones, for the bias."""

    left_column: int
    left_width: int
    left_tile: int
    right_column: int
    right_width: int
    right_tile: int
    at: int
    height: int
    across: int  # programs
    first_program: int
    end_program: int


@dataclass(frozen=True)
class Gradient:
    layout: Layout
    blocks: tuple[Block, ...]
    programs: int  # for each network
    outputs: int


@cache
def gradient(sizes: Sizes, networks: int) -> Gradient:
    weight_at, bias_at, column = _starts(sizes)
    widths = sizes[1:-1]
    large = min(widths) > CHUNK and networks * layout(sizes).packed_count >= ENOUGH_PROGRAMS * 128**2
    sides = [(at, width, 128 if large else CHUNK) for at, width in zip(column, widths)]
    parts = [((NARROW, sizes[0], _narrow_tile(sizes[0] + 1)), sides[0], 0)]
    for layer, (left, right) in enumerate(pairwise([*sides, (NARROW, sizes[-1], _narrow_tile(sizes[-1]))]), 1):
        parts += [(left, right, weight_at[layer]), ((NARROW, 0, 16), right, bias_at[layer])]
    found, first = [], 0
    for left, right, at in parts:
        height, across = left[1] + (left[0] == NARROW), -(-right[1] // right[2])
        found.append(Block(*left, *right, at, height, across, first, first := first + -(-height // left[2]) * across))
    return Gradient(layout(sizes), tuple(found), first, sizes[-1])
