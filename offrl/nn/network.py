"""Trainable networks and their slow copies."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from offrl.core.spec import Image
from offrl.nn.convolution import forward, weight_layers
from offrl.nn.layout import Sizes
from offrl.nn.mlp import initial_weights
from offrl.nn.rng import MemberRng

if TYPE_CHECKING:
    from offrl.nn.fused.perceptron import FusedPerceptrons


class Stateful:
    """Its tensor attributes, and those of its Stateful attributes, are what a checkpoint holds.

    They must be changed in place. Attributes that start with an underscore are left out.
    """

    def parts(self) -> Iterator[tuple[str, Any]]:
        """Its attributes and theirs, by dotted name."""
        for name, value in vars(self).items():
            if not name.startswith("_"):
                yield name, value
                if isinstance(value, Stateful):
                    yield from ((f"{name}.{inner}", part) for inner, part in value.parts())

    def state(self) -> dict[str, Tensor]:
        return {name: value for name, value in self.parts() if isinstance(value, Tensor)}


class Parameters(Stateful):
    """One flat row of trainable numbers per member."""

    fused: "FusedPerceptrons | None" = None  # the engine sets it where kernels pay

    def __init__(self, weights: Tensor) -> None:
        self.weights = weights
        self._leaf: Tensor | None = None

    def live(self) -> Tensor:
        """The weights, as the next `minimise` will differentiate them.

        The leaf is made anew for each step, so that a traced update holds only plain tensors.
        """
        if not torch.is_grad_enabled():
            return self.weights
        if self._leaf is None:
            self._leaf = self.weights.detach().requires_grad_()
        return self._leaf

    def take_leaf(self) -> Tensor:
        leaf, self._leaf = self.live(), None
        return leaf


class Perceptrons(Parameters):
    """`copies` perceptrons per member. Inputs [M, B, *] are joined; the output is [M, B, copies * out]."""

    def __init__(self, weights: Tensor, sizes: Sizes, copies: int, activation: str, image: Image | None) -> None:
        super().__init__(weights)
        self.sizes, self.copies, self.activation, self.image = sizes, copies, activation, image

    def _using(self, weights: Tensor, inputs: Sequence[Tensor]) -> Tensor:
        if self.fused:
            return self.fused(weights, torch.cat(list(inputs), -1))
        return forward(weights, inputs, self.sizes, self.activation, self.image)


class Network(Perceptrons):
    def __init__(
        self,
        sizes: Sequence[int],
        rng: MemberRng,
        copies: int = 1,
        activation: str = "relu",
        image: Image | None = None,
    ) -> None:
        """With `image`, the inputs begin with its pixels, and those pass through convolutions first."""
        rows = [initial_weights(layer, rng) for _ in range(copies) for layer in weight_layers(sizes, image)]
        super().__init__(torch.cat(rows, 1), tuple(sizes), copies, activation, image)

    def __call__(self, *inputs: Tensor) -> Tensor:
        return self._using(self.live(), inputs)

    def frozen(self, *inputs: Tensor) -> Tensor:
        """Gradients reach the inputs but not the weights."""
        return self._using(self.weights, inputs)

    def first(self, *inputs: Tensor) -> Tensor:
        """The first copy alone, frozen."""
        return self._using(self.first_weights(), inputs)

    def each(self, *inputs: Tensor) -> Tensor:
        """Every copy on inputs of its own, [M, copies, B, *]. It takes the plain path, which has second derivatives."""
        x = torch.cat(inputs, -1)
        rows = self.live().view(x.shape[0] * x.shape[1], -1)
        return forward(rows, [x.flatten(0, 1)], self.sizes, self.activation, self.image).unflatten(0, x.shape[:2])

    def first_weights(self) -> Tensor:
        return self.weights[:, : self.weights.shape[1] // self.copies]

    def describe(self) -> dict[str, Any]:
        return {"sizes": list(self.sizes), "activation": self.activation} | (
            {"image": list(self.image)} if self.image else {}
        )


class Target(Perceptrons):
    """A Polyak average of a network."""

    def __init__(self, network: Network) -> None:
        super().__init__(network.weights.clone(), network.sizes, network.copies, network.activation, network.image)
        self._network = network

    def __call__(self, *inputs: Tensor) -> Tensor:
        return self._using(self.weights, inputs)

    def track(self, tau: Tensor) -> None:
        if self.fused:
            self.fused.track(self._network.weights, tau)
        else:
            self.weights.lerp_(self._network.weights, tau.view(-1, 1))
