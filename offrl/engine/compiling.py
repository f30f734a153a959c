"""An update compiled whole, with its networks on the fused kernels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from offrl.core.console import say
from offrl.engine.learner import Learner, Metrics
from offrl.nn.fused import fuse
from offrl.nn.network import Network, Parameters, Perceptrons

Cycle = Callable[[], Metrics]  # one period of updates

# Rough figures for an H100: what compiling costs, and what it saves a step in launches and in memory traffic.
COMPILE_SECONDS, SAVED_SECONDS, SAVED_BYTES_PER_SECOND = 25.0, 3e-4, 1e12
MOST_DISAGREEMENT = 0.3  # rounding moves a gradient by a few hundredths of its length


def _perceptrons(learner: Learner) -> list[Perceptrons]:
    return [part for _, part in learner.parts() if isinstance(part, Perceptrons)]


def worth_compiling(learner: Learner, steps: int) -> bool:
    """It follows from shapes, never from a clock, so that a repeated command rounds alike."""
    networks = [part for part in _perceptrons(learner) if isinstance(part, Network)]
    units = sum(len(net.weights) * net.copies * sum(net.sizes) for net in networks)
    moved = 8 * sum(net.weights.nbytes for net in networks) + 16 * units * learner.rows_per_update()
    return steps * (SAVED_SECONDS + moved / SAVED_BYTES_PER_SECOND) >= COMPILE_SECONDS


@contextmanager
def rehearsing(learner: Learner) -> Iterator[None]:
    """Updates made within it are undone."""
    before = {name: tensor.clone() for name, tensor in learner.state().items()}
    try:
        yield
    finally:
        for name, tensor in learner.state().items():
            tensor.copy_(before[name])
        for part in _perceptrons(learner):
            if part.fused:
                part.fused.repack()


def traced(cycle: Cycle, backend: str) -> Cycle:
    """`cycle` with its backward passes, as one compiled graph. Tracing runs it once."""
    from torch.fx.experimental.proxy_tensor import make_fx

    graph = make_fx(cycle)()
    torch._dynamo.reset()  # every trace is a new function; without this, the limit on recompiling is soon met
    return torch.compile(graph, fullgraph=True, dynamic=False, backend=backend)


def _gradients(learner: Learner, cycle: Cycle) -> dict[str, Tensor]:
    """What a cycle leaves in Adam's first moments, were they empty."""
    moments = {name: tensor for name, tensor in learner.state().items() if name.endswith("opt.mean")}
    with rehearsing(learner):
        for tensor in moments.values():
            tensor.zero_()
        cycle()
        return {name: tensor.clone() for name, tensor in moments.items()}


def _check(expected: dict[str, Tensor], found: dict[str, Tensor]) -> None:
    for name, plain in expected.items():
        if plain.shape[1] > 1:  # a lone number, such as a temperature's gradient, can lie near 0 by chance
            errors = (found[name] - plain).norm(dim=1) / plain.norm(dim=1).clamp_min(1e-20)
            sound = errors[plain.isfinite().all(1)]
            if len(sound) and not (sound.isfinite().all() and sound.median() < MOST_DISAGREEMENT):
                raise ArithmeticError(f"its gradients for {name.removesuffix('_opt.mean')} differ from the plain ones")


def compiled(learner: Learner, plain: Cycle, backend: str = "inductor") -> Cycle:
    """A faster `plain`, once it has given the same gradients on this device. The learner is left as it was.

    Compilers vary with the GPU, its driver and the tools installed, and a long run must not rest on a faulty one.
    """
    expected = _gradients(learner, plain)
    try:
        for part in _perceptrons(learner):
            part.fused = None if part.image else fuse(part.weights, part.sizes, part.activation)
        with rehearsing(learner):
            fast = traced(plain, backend)
        _check(expected, _gradients(learner, fast))
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        say(f"Training without compiling, which is slower. The compiled update failed: {error!s:.300}")
        for _, part in learner.parts():
            if isinstance(part, Parameters):
                part.fused = None
                part.take_leaf()  # one that the failed update left belongs to its trace
        return plain
    return fast
