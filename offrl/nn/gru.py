"""A recurrent context extractor, as a function of one flat row of parameters per member."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from offrl.nn.affine import affine
from offrl.nn.layout import parameter_count
from offrl.nn.mlp import initial_weights, mlp
from offrl.nn.network import Parameters
from offrl.nn.rng import MemberRng


def _layers(sizes: Sequence[int]) -> list[tuple[int, int]]:
    """From the input to the gates, from the state to the gates, and from the state to the context."""
    inputs, state, context = sizes
    return [(inputs, 3 * state), (state, 3 * state), (state, context)]


def gru(weights: Tensor, sizes: Sequence[int], x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """The contexts [M, B, T, context] of inputs [M, B, T, in], and the state [M, B, width] after the last."""
    layers, width = _layers(sizes), sizes[1]
    from_input, from_state, to_context = weights.split([parameter_count(layer) for layer in layers], 1)
    weight, bias = from_state.split([width * 3 * width, 3 * width], 1)
    weight, states = weight.view(-1, width, 3 * width), []
    for given in mlp(from_input, layers[0], x.flatten(1, 2)).unflatten(1, x.shape[1:3]).unbind(2):
        gates, candidate = given.split([2 * width, width], -1)
        own_gates, own_candidate = affine(state, weight, bias).split([2 * width, width], -1)
        reset, keep = (gates + own_gates).sigmoid().chunk(2, -1)
        state = torch.lerp(torch.addcmul(candidate, reset, own_candidate).tanh(), state, keep)
        states.append(state)
    context = mlp(to_context, layers[2], torch.stack(states, 2).flatten(1, 2)).tanh()
    return context.unflatten(1, x.shape[1:3]), state


class Extractor(Parameters):
    """`sizes` are those of the input, the state and the context."""

    def __init__(self, sizes: Sequence[int], rng: MemberRng) -> None:
        super().__init__(torch.cat([initial_weights(layer, rng) for layer in _layers(sizes)], 1))
        self.sizes = tuple(sizes)

    def __call__(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return gru(self.live(), self.sizes, x, state)

    def first_weights(self) -> Tensor:
        return self.weights

    def describe(self) -> dict[str, Any]:
        return {"sizes": list(self.sizes)}
