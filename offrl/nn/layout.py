"""A perceptron's parameters are one flat row: each layer's weight [in, out], then its bias."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from torch import Tensor

Sizes = tuple[int, ...]


@cache
def pieces(sizes: Sizes) -> tuple[int, ...]:
    return tuple(count for inputs, outputs in pairwise(sizes) for count in (inputs * outputs, outputs))


def parameter_count(sizes: Sequence[int]) -> int:
    return sum(pieces(tuple(sizes)))


def layers_of(rows: Tensor, sizes: Sizes) -> list[tuple[Tensor, Tensor]]:
    """Views of rows [..., count] as weights [..., in, out] and biases [..., out]."""
    parts, lead = rows.split_with_sizes(pieces(sizes), -1), rows.shape[:-1]
    return [(w.view(*lead, *shape), b) for w, b, shape in zip(parts[::2], parts[1::2], pairwise(sizes))]
