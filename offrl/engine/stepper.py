"""Ways to run a learner's updates: one by one, or replayed from a CUDA graph."""

from collections.abc import Callable

import torch

from offrl.engine.learner import Learner, Metrics
from offrl.nn.rng import MemberRng

GRAPH_FROM_STEPS = 200
COMPILE_FROM_STEPS = 30_000  # compiling takes 10 to 20 s, which shorter runs do not win back
UPDATES_PER_GRAPH = 10


class Stepper:
    def __init__(self, learner: Learner, rng: MemberRng) -> None:
        self.learner, self.rng = learner, rng

    def run(self, step: int, count: int) -> Metrics:
        """Updates from `step` on; the latest value of each metric."""
        metrics: Metrics = {}
        for current in range(step, step + count):
            metrics |= self.learner.advance(self.rng, current % self.learner.period)
        return metrics


def compiled_cycle(stepper: Stepper, backend: str = "inductor") -> Callable[[], Metrics]:
    """One period of updates, traced with its backward passes and compiled whole. Tracing runs it once."""
    from torch.fx.experimental.proxy_tensor import make_fx

    traced = make_fx(lambda: stepper.run(0, stepper.learner.period))()
    torch._dynamo.reset()  # every trace is a new function; without this, the limit on recompiling is soon met
    return torch.compile(traced, fullgraph=True, dynamic=False, backend=backend)


class GraphStepper(Stepper):
    def __init__(self, learner: Learner, rng: MemberRng, steps: int) -> None:
        super().__init__(learner, rng)
        eager, period = Stepper(learner, rng), learner.period
        cycles = max(1, UPDATES_PER_GRAPH // period)
        self.block = cycles * period
        before = {name: tensor.clone() for name, tensor in learner.state().items()}
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # capture needs lazy set-up to have happened, and on another stream
            eager.run(0, period)
            # A graph holds addresses, not tensors: `cycle` and `metrics` must live as long as it does.
            self.cycle = compiled_cycle(eager) if steps >= COMPILE_FROM_STEPS else lambda: eager.run(0, period)
            self.cycle()
            self.cycle()
        torch.cuda.current_stream().wait_stream(side)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            for _ in range(cycles):
                self.metrics = self.cycle()
        for name, tensor in learner.state().items():
            tensor.copy_(before[name])

    def run(self, step: int, count: int) -> Metrics:
        lead = min(count, -step % self.learner.period)
        blocks, rest = divmod(count - lead, self.block)
        metrics = super().run(step, lead)
        for _ in range(blocks):
            self.graph.replay()
        if blocks:
            metrics |= self.metrics
        return metrics | super().run(step + count - rest, rest)


def stepper_for(learner: Learner, rng: MemberRng, steps: int) -> Stepper:
    if rng.device.type == "cuda" and steps >= GRAPH_FROM_STEPS:
        return GraphStepper(learner, rng, steps)
    return Stepper(learner, rng)
