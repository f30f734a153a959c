"""A multi-layer perceptron as a function of one flat row of parameters per member."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from offrl.nn.affine import LARGE_LAYER, affine
from offrl.nn.layout import Sizes, layers_of, parameter_count
from offrl.nn.precision import hidden_type
from offrl.nn.rng import MemberRng


def initial_weights(sizes: Sequence[int], rng: MemberRng) -> Tensor:
    """As torch.nn.Linear starts: uniform within 1 / sqrt(inputs)."""
    return torch.cat(
        [rng.signed_uniform((inputs + 1) * outputs) * inputs**-0.5 for inputs, outputs in pairwise(sizes)], 1
    )


def mlp(weights: Tensor, sizes: Sequence[int], x: Tensor, activation: str = "relu") -> Tensor:
    """x [M, B, in] to [M, B, copies * out]. A row of `weights` may hold several networks, which share the input."""
    sizes = tuple(sizes)
    members, copies = weights.shape[0], weights.shape[1] // parameter_count(sizes)
    if copies > 1:
        weights = weights.reshape(members * copies, -1)
        x = x.unsqueeze(1).expand(-1, copies, -1, -1).flatten(0, 1)
    if x.is_cpu and len(weights) > 1 and not torch.compiler.is_exporting() and x.shape[1] * sizes[1] >= LARGE_LAYER:
        # One network at a time, so that its activations stay in the cache.
        x = torch.cat([_layer_by_layer(*own, sizes, activation) for own in zip(weights.split(1), x.split(1))])
    else:
        x = _layer_by_layer(weights, x, sizes, activation)
    return x if copies == 1 else x.unflatten(0, (members, copies)).transpose(1, 2).flatten(2)


def _layer_by_layer(weights: Tensor, x: Tensor, sizes: Sizes, activation: str) -> Tensor:
    *hidden, last = layers_of(weights, sizes)
    inner = hidden_type(sizes)
    for layer, (weight, bias) in enumerate(hidden):
        x = affine(x, weight.to(inner) if layer else weight, bias, activation, inner)
    return affine(x, *last)
