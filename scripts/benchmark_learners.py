"""Updates per second of offrl and its peers, taking turns in one run, at the published sizes on Hopper's shapes.

python scripts/benchmark_learners.py --peers .venv-peers/bin/python
"""

import argparse
import subprocess
import time
from pathlib import Path

import numpy as np

from offrl.core.episodes import Episodes
from offrl.data.arrays import read_flat
from offrl.data.assemble import assemble
from offrl.engine.learner import Member, Schedule
from offrl.engine.runtime import Runtime
from offrl.engine.stepper import COMPILE_FROM_STEPS
from offrl.pipeline.candidates import make_candidate
from offrl.report.tables import as_text

ROWS = 100_000
CPU_UPDATES = {"td3_bc": 300, "iql": 200, "bcq": 60, "cql": 20}  # about two seconds


def noise() -> Episodes:
    rng = np.random.default_rng(0)
    flat = {name: rng.uniform(-1, 1, (ROWS, n)) for name, n in (("observations", 11), ("actions", 3), ("rewards", 1))}
    return assemble(read_flat(flat | {"terminals": (np.arange(ROWS) + 1) % 1000 == 0}, "noise"))


def ours(episodes: Episodes, algo: str, members: int, precision: str) -> tuple[float, float]:
    """Set-up seconds and the steady rate, with the population split as `train` would split it."""
    runtime = Runtime.of("auto", precision)  # type: ignore[arg-type]
    candidate = make_candidate({"name": algo, "size": "published"}, episodes, runtime, 1, 1)
    group = [Member(candidate.settings, seed) for seed in range(members)]
    group = group[: candidate.learner.capacity(episodes, group[0], runtime)]
    steps = COMPILE_FROM_STEPS if runtime.on_gpu else max(20, CPU_UPDATES[algo] // len(group))
    began, outcome = time.perf_counter(), candidate.learner.fit(episodes, group, Schedule(steps, runtime))
    losses = outcome.curves["critic_loss"]
    assert not any(outcome.diverged) and (losses[:, 0] != losses[:, -1]).all(), "it did not train"
    return time.perf_counter() - began - steps * len(group) / outcome.updates_per_second, outcome.updates_per_second


def peer(python: str, name: str, *words: object) -> tuple[float, float]:
    """NaN where the peer fails, as compiled d3rlpy does on BCQ."""
    script = Path(__file__).with_name("peers") / f"{name}_peer.py"
    done = subprocess.run([python, script, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        print(f"{name} {words} failed: {done.stderr.strip().splitlines()[-1]}")
        return np.nan, np.nan
    set_up, rate = map(float, done.stdout.splitlines()[-1].split())
    return set_up, rate


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", required=True, help="a Python with d3rlpy, jax and optax")
    parser.add_argument("--rounds", type=int, default=3)
    options, logs, rows = parser.parse_args(), noise(), []
    precisions, modes = ("float32", "bfloat16"), ["eager"] + ["compiled"] * Runtime.of().on_gpu
    for algo, members in [*((name, 1) for name in CPU_UPDATES), ("td3_bc", 64)]:
        found: dict[str, list[tuple[float, float]]] = {}
        for _ in range(options.rounds):
            for precision in precisions:
                found.setdefault(f"offrl {precision}", []).append(ours(logs, algo, members, precision))
                if algo == "td3_bc":
                    found.setdefault(f"JAX {precision}", []).append(peer(options.peers, "jax", members, precision))
            for mode in modes if members == 1 else []:
                found.setdefault(f"d3rlpy {mode}", []).append(peer(options.peers, "d3rlpy", algo, mode))
        for name in sorted(found, reverse=True):
            set_up, rates = np.transpose(found[name])
            ratios = (np.transpose(found[f"offrl {precision}"])[1] / rates for precision in precisions)
            cells = (f"{np.median(r):.2f} ({r.min():.2f} to {r.max():.2f})" for r in ratios)
            rows.append((f"{algo} × {members}", name, f"{np.median(set_up):.1f}", f"{np.median(rates):,.0f}", *cells))
    print(f"On {Runtime.of().device}; medians of {options.rounds} rounds. On a GPU, float32 means TF32.")
    print(as_text(("work", "side", "set-up, s", "updates/s", *(f"offrl {p} over it" for p in precisions)), rows))
