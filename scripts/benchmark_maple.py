"""Seconds per epoch of MAPLE-200 at the published sizes, on Walker2d's shapes. A CPU runs a fiftieth of an epoch.

python scripts/benchmark_maple.py
"""

import time
from collections.abc import Callable

import numpy as np
import torch

from offrl.algos.maple import MAPLE
from offrl.data.arrays import read_flat
from offrl.data.assemble import assemble
from offrl.dynamics.fitting import ensemble_for
from offrl.engine import trainer
from offrl.engine.learner import Member
from offrl.engine.runtime import Runtime
from offrl.engine.stepper import stepper_for
from offrl.nn.precision import using_precision
from offrl.pipeline.candidates import make_candidate

STEPS = 1_000_000
runtime, rng = Runtime.of(), np.random.default_rng(0)
scale = 1 if runtime.on_gpu else 50
rows = 1_000_000 // scale
flat = {name: rng.uniform(-1, 1, (rows, n)) for name, n in (("observations", 17), ("actions", 6), ("rewards", 1))}
episodes = assemble(read_flat(flat | {"timeouts": (np.arange(rows) + 1) % 1000 == 0}, "noise"))
algo = {"name": "maple_200", "size": "published", "rollouts": 50_000 // scale, "model": {"steps": 2}}
settings = make_candidate(algo, episodes, runtime, 1, 1).settings
learner, random = trainer.assemble(MAPLE, episodes, [Member(settings, 0)], STEPS, runtime.device)
learner._ensembles = [ensemble_for(episodes, learner.cfg.model, runtime, None)]


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    if runtime.on_gpu:
        torch.cuda.synchronize()
    return scale * (time.perf_counter() - began)


with using_precision(runtime.precision):
    stepper = stepper_for(learner, random, STEPS)
    learner.refresh(random, 0)
    parts = {
        "rollouts and their uncertainty": seconds(lambda: learner.refresh(random, learner.cfg.epoch)),
        "states along the logs": seconds(torch.no_grad()(learner._remember)) / learner.cfg.remember_every,
        "1,000 updates": seconds(lambda: stepper.run(0, 1000 // scale)),
    }
for name, spent in (parts | {"an epoch": sum(parts.values())}).items():
    print(f"{name}: {spent:.1f} s")
if runtime.on_gpu:
    print(f"peak memory: {torch.cuda.max_memory_allocated() / 2**30:.1f} GiB")
