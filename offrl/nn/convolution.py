"""A whole network: a perceptron, behind convolutions if it sees images. Members are a convolution's groups."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from offrl.nn.layout import parameter_count
from offrl.nn.mlp import mlp

# (channels, kernel, stride)
LARGE_ENCODER = ((32, 8, 4), (64, 4, 2), (64, 3, 1))  # DQN's (Mnih et al. 2015)
SMALL_ENCODER = ((16, 3, 1),)  # MinAtar's (Young and Tian 2019)
LARGE_FROM = 36  # pixels a side


def _encoder(image: Sequence[int]) -> tuple[tuple[int, int, int], ...]:
    return LARGE_ENCODER if min(image[1:3]) >= LARGE_FROM else SMALL_ENCODER


def weight_layers(sizes: Sequence[int], image: Sequence[int] | None) -> list[tuple[int, ...]]:
    """The parts of a row of parameters: each convolution as (fan-in, channels), then the perceptron's sizes."""
    if not image:
        return [tuple(sizes)]
    planes, height, width, channels = image
    layers, inputs = list[tuple[int, ...]](), planes * channels
    for outputs, kernel, stride in _encoder(image):
        layers.append((inputs * kernel**2, outputs))
        inputs, height, width = outputs, (height - kernel) // stride + 1, (width - kernel) // stride + 1
    return [*layers, (inputs * height * width + sizes[0] - math.prod(image), *sizes[1:])]


def forward(
    weights: Tensor, inputs: Sequence[Tensor], sizes: Sequence[int], activation: str, image: Sequence[int] | None = None
) -> Tensor:
    """`inputs` are [M, B, *], and joined; with `image`, the first holds its pixels."""
    if not image:
        return mlp(weights, sizes, inputs[0] if len(inputs) == 1 else torch.cat(list(inputs), -1), activation)
    *convolutions, head = weight_layers(sizes, image)
    counts = [parameter_count(layer) for layer in (*convolutions, head)]
    if weights.shape[1] > sum(counts):
        return torch.cat([forward(copy, inputs, sizes, activation, image) for copy in weights.split(sum(counts), 1)], 2)
    members, parts = weights.shape[0], weights.split(counts, 1)
    x = inputs[0].unflatten(2, image).permute(1, 3, 4, 0, 2, 5).flatten(3).permute(0, 3, 1, 2)  # channels last
    for part, (outputs, kernel, stride) in zip(parts, _encoder(image)):
        kernels = part[:, :-outputs].reshape(members * outputs, -1, kernel, kernel)
        x = functional.conv2d(x, kernels, part[:, -outputs:].flatten(), stride, groups=members).relu()
    features = x.unflatten(1, (members, -1)).permute(1, 0, 3, 4, 2).flatten(2)
    return forward(parts[-1], [features, *inputs[1:]], head, activation)
