"""Adam with a learning rate per member."""

import torch
from torch import Tensor

from offrl.nn.network import Parameters, Stateful

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
LONG_ROW = 4096  # parameters from which a CPU steps its members one by one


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
        lr = self._lr if rate is None else self._lr * rate.view(-1, 1)
        weights, fused = self._parameters.weights, self._parameters.fused
        if weights.is_cpu and weights.shape[1] >= LONG_ROW and not fused:
            for row in zip(weights, grad.contiguous(), self.mean, self.square, self.count[:, 0], lr[:, 0]):
                _torch_step(*row)
            return
        correction = (1 - BETA2**self.count).sqrt()
        size, floor = lr * correction / (1 - BETA1**self.count), EPSILON * correction
        if fused:
            fused.descend(self.mean, self.square, grad, size, floor, BETA1, BETA2)
        else:
            self.mean.lerp_(grad, 1 - BETA1)
            self.square.mul_(BETA2).addcmul_(grad, grad, value=1 - BETA2)
            weights.addcdiv_(self.mean, self.square.sqrt().add_(floor).div_(size), value=-1)


def _torch_step(weights: Tensor, grad: Tensor, mean: Tensor, square: Tensor, count: Tensor, lr: Tensor) -> None:
    """torch's own kernel makes one pass instead of seven, but takes one learning rate."""
    torch._fused_adam_(
        [weights], [grad], [mean], [square], [], [count],
        lr=lr, beta1=BETA1, beta2=BETA2, weight_decay=0.0, eps=EPSILON, amsgrad=False, maximize=False,
    )  # fmt: skip


def minimise(loss: Tensor, *optimisers: Adam, rate: Tensor | None = None) -> None:
    """One step of several optimisers on one loss [M]. Members are summed, so each gets its own gradient."""
    grads = torch.autograd.grad(loss.sum(), [optimiser._parameters.take_leaf() for optimiser in optimisers])
    for optimiser, grad in zip(optimisers, grads):
        optimiser._descend(grad, rate)
