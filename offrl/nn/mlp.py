"""A multi-layer perceptron as a function of one flat row of parameters per member."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional

from offrl.nn.affine import affine
from offrl.nn.rng import MemberRng

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "gelu": functional.gelu,
    "silu": functional.silu,
    "norm_relu": lambda x: functional.layer_norm(x, x.shape[-1:]).relu(),
}


@cache
def _pieces(sizes: tuple[int, ...]) -> list[int]:
    """The layout of a row: each layer's weight [in, out], then its bias."""
    return [count for inputs, outputs in pairwise(sizes) for count in (inputs * outputs, outputs)]


def parameter_count(sizes: Sequence[int]) -> int:
    return sum(_pieces(tuple(sizes)))


def initial_weights(sizes: Sequence[int], rng: MemberRng) -> Tensor:
    """As torch.nn.Linear starts: uniform within 1 / sqrt(inputs)."""
    return torch.cat(
        [rng.signed_uniform((inputs + 1) * outputs) * inputs**-0.5 for inputs, outputs in pairwise(sizes)], 1
    )


def mlp(weights: Tensor, sizes: Sequence[int], x: Tensor, activation: str = "relu") -> Tensor:
    """x [M, B, in] to [M, B, copies * out]. A row of `weights` may hold several networks, which share the input."""
    pieces = _pieces(tuple(sizes))
    members, copies = weights.shape[0], weights.shape[1] // sum(pieces)
    if copies > 1:
        weights = weights.reshape(members * copies, -1)
        x = x.unsqueeze(1).expand(-1, copies, -1, -1).flatten(0, 1)
    parts = weights.split(pieces, 1)
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        if layer:
            x = ACTIVATIONS[activation](x)
        x = affine(x, parts[2 * layer].view(-1, inputs, outputs), parts[2 * layer + 1].unsqueeze(1))
    return x if copies == 1 else x.unflatten(0, (members, copies)).transpose(1, 2).flatten(2)
