"""A population at the published sizes, on Hopper's shapes, split as a command would split it.

python scripts/sides/offrl_side.py td3_bc|bcq|iql|cql|fqe MEMBERS auto|float32|bfloat16 [plain]
"""

import sys
import time
from functools import partial

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode
from turns import take_turns

from offrl.core.episodes import Episodes
from offrl.data.arrays import read_flat
from offrl.data.assemble import assemble
from offrl.engine import trainer
from offrl.engine.learner import Learner, Member
from offrl.engine.runtime import Runtime
from offrl.engine.stepper import Stepper, stepper_for
from offrl.nn import fused
from offrl.nn.precision import using_precision
from offrl.nn.rng import MemberRng
from offrl.ope.fqe_critics import Choices, Critics, CriticSettings
from offrl.pipeline.candidates import make_candidate
from offrl.pipeline.catalogue import build

ROWS, STEPS = 100_000, 1_000_000


def noise() -> Episodes:
    rng = np.random.default_rng(0)
    flat = {name: rng.uniform(-1, 1, (ROWS, n)) for name, n in (("observations", 11), ("actions", 3), ("rewards", 1))}
    return assemble(read_flat(flat | {"terminals": (np.arange(ROWS) + 1) % 1000 == 0}, "noise"))


def population(name: str, members: int, episodes: Episodes, runtime: Runtime) -> tuple[Learner, MemberRng]:
    if name == "fqe":  # each policy's actions on the logs are computed once, before its critic trains
        fqe = build("ope", {"name": "fqe", "hidden": [256, 256]}).settled(episodes, runtime)
        members = min(members, fqe.capacity(episodes, runtime, 1))
        settings = CriticSettings(
            standardise="all", batch=256, hidden=(256, 256), lr=1e-4, tau=0.005, gamma=0.99, timed=False
        )
        actions = np.random.default_rng(1).uniform(-1, 1, (members, len(episodes.frames), 3)).astype(np.float32)
        make = partial(Critics, choices=Choices(actions, np.arange(members)))
    else:
        candidate = make_candidate({"name": name, "size": "published"}, episodes, runtime, 1, 1)
        make, settings = candidate.learner, candidate.settings
        members = min(members, make.capacity(episodes, Member(settings, 0), runtime))
    return trainer.assemble(make, episodes, [Member(settings, seed) for seed in range(members)], STEPS, runtime.device)


def work_of_an_update(name: str, episodes: Episodes) -> dict[str, float]:
    """One member's FLOPs in matrix products, and the bytes of state that it must read and write back."""
    learner, rng = population(name, 1, episodes, Runtime.of("cpu"))
    linear = {torch.ops.mkldnn._linear_pointwise: lambda x, weight, *_, **__: 2 * np.prod(x) * weight[0]}
    changed = 0
    with FlopCounterMode(display=False, custom_mapping=linear) as counter:
        for step in range(learner.period):
            before = {name: tensor.clone() for name, tensor in learner.state().items()}
            Stepper(learner, rng).run(step, 1)
            changed += sum(now.nbytes for name, now in learner.state().items() if not now.equal(before[name]))
    return {"flops": float(counter.get_total_flops() / learner.period), "bytes": 2 * changed / learner.period}


if __name__ == "__main__":
    if "plain" in sys.argv:
        fused.half_type = lambda device: None
    logs, runtime = noise(), Runtime.of("auto", sys.argv[3])
    work, began = work_of_an_update(sys.argv[1], logs), time.perf_counter()
    learner, rng = population(sys.argv[1], int(sys.argv[2]), logs, runtime)
    start = {name: tensor.clone() for name, tensor in learner.state().items() if name.endswith("weights")}
    with using_precision(runtime.precision):
        stepper, updates = stepper_for(learner, rng, STEPS), 200 if runtime.on_gpu else 2

        def advance() -> int:
            metrics = stepper.run(0, updates)
            assert all(value.isfinite().all() for value in metrics.values())  # this also waits for the device
            return updates * rng.members

        take_turns(advance, began, **work)
    assert not any(learner.state()[name].equal(weights) for name, weights in start.items()), "it did not train"
