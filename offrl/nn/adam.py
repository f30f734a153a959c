"""Adam with a learning rate per member."""

import torch
from torch import Tensor

from offrl.nn.network import Parameters, Stateful

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Adam(Stateful):
    def __init__(self, parameters: Parameters, lr: Tensor) -> None:
        self._parameters, self._lr = parameters, lr.view(-1, 1)
        self.mean, self.square = torch.zeros_like(parameters.weights), torch.zeros_like(parameters.weights)
        self.count = torch.zeros_like(self._lr)

    def minimise(self, loss: Tensor, rate: Tensor | None = None) -> None:
        """One step on losses [M], for these parameters only. `rate` [M, 1, 1] multiplies the learning rate."""
        minimise(loss, self, rate=rate)

    def _descend(self, grad: Tensor, rate: Tensor | None) -> None:
        self.count += 1
        self.mean.lerp_(grad, 1 - BETA1)
        self.square.mul_(BETA2).addcmul_(grad, grad, value=1 - BETA2)
        correction = (1 - BETA2**self.count).sqrt()
        size = self._lr * correction / (1 - BETA1**self.count)
        if rate is not None:
            size = size * rate.view(-1, 1)
        divisor = self.square.sqrt().add_(EPSILON * correction).div_(size)
        self._parameters.weights.addcdiv_(self.mean, divisor, value=-1)


def minimise(loss: Tensor, *optimisers: Adam, rate: Tensor | None = None) -> None:
    """One step of several optimisers on one loss [M]. Members are summed, so each gets its own gradient."""
    grads = torch.autograd.grad(loss.sum(), [optimiser._parameters.take_leaf() for optimiser in optimisers])
    for optimiser, grad in zip(optimisers, grads):
        optimiser._descend(grad, rate)
