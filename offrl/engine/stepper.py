"""Ways to run a learner's updates: one by one, or replayed from a CUDA graph."""

from functools import partial

import torch

from offrl.engine.compiling import compiled, rehearsing, worth_compiling
from offrl.engine.learner import Learner, Metrics
from offrl.nn.rng import MemberRng

GRAPH_FROM_STEPS = 200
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


class GraphStepper(Stepper):
    def __init__(self, learner: Learner, rng: MemberRng, steps: int) -> None:
        super().__init__(learner, rng)
        cycles = max(1, UPDATES_PER_GRAPH // learner.period)
        self.block, self.graph = cycles * learner.period, torch.cuda.CUDAGraph()
        plain = partial(Stepper(learner, rng).run, 0, learner.period)
        # A graph holds addresses, not tensors: `cycle` and `metrics` must live as long as it does.
        self.cycle = compiled(learner, plain) if worth_compiling(learner, steps) else plain
        with rehearsing(learner):
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):  # capture needs lazy set-up to have happened, and on another stream
                self.cycle()
                self.cycle()
            torch.cuda.current_stream().wait_stream(side)
            with torch.cuda.graph(self.graph):
                for _ in range(cycles):
                    self.metrics = self.cycle()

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
