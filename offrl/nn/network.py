"""Trainable networks and their slow copies."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from offrl.core.spec import Image
from offrl.nn.convolution import forward, weight_layers
from offrl.nn.mlp import initial_weights
from offrl.nn.rng import MemberRng


class Stateful:
    """Its tensor attributes, and those of its Stateful attributes, are what a checkpoint holds.

    They must be changed in place. Attributes that start with an underscore are left out.
    """

    def state(self) -> dict[str, Tensor]:
        found = {}
        for name, value in vars(self).items():
            if name.startswith("_"):
                continue
            if isinstance(value, Tensor):
                found[name] = value
            elif isinstance(value, Stateful):
                found |= {f"{name}.{inner}": tensor for inner, tensor in value.state().items()}
        return found


class Parameters(Stateful):
    """One flat row of trainable numbers per member."""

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


class Network(Parameters):
    """`copies` perceptrons per member. Inputs [M, B, *] are joined; the output is [M, B, copies * out]."""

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
        super().__init__(torch.cat(rows, 1))
        self.sizes, self.activation, self.image, self.copies = tuple(sizes), activation, image, copies

    def __call__(self, *inputs: Tensor) -> Tensor:
        return self.using(self.live(), *inputs)

    def frozen(self, *inputs: Tensor) -> Tensor:
        """Gradients reach the inputs but not the weights."""
        return self.using(self.weights, *inputs)

    def first(self, *inputs: Tensor) -> Tensor:
        """The first copy alone, frozen."""
        return self.using(self.first_weights(), *inputs)

    def each(self, *inputs: Tensor) -> Tensor:
        """Every copy on inputs of its own, [M, copies, B, *]."""
        x = torch.cat(inputs, -1)
        return self.using(self.live().view(x.shape[0] * x.shape[1], -1), x.flatten(0, 1)).unflatten(0, x.shape[:2])

    def first_weights(self) -> Tensor:
        return self.weights[:, : self.weights.shape[1] // self.copies]

    def using(self, weights: Tensor, *inputs: Tensor) -> Tensor:
        return forward(weights, inputs, self.sizes, self.activation, self.image)

    def describe(self) -> dict[str, Any]:
        return {"sizes": list(self.sizes), "activation": self.activation} | (
            {"image": list(self.image)} if self.image else {}
        )


class Target(Stateful):
    """A Polyak average of a network."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.weights = network.weights.clone()

    def __call__(self, *inputs: Tensor) -> Tensor:
        return self._network.using(self.weights, *inputs)

    def track(self, tau: Tensor) -> None:
        self.weights.lerp_(self._network.weights, tau.view(-1, 1))
