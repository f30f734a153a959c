"""Updates per second of offrl and its peers, at the published sizes on Hopper's shapes.

python scripts/benchmark_learners.py --peers .venv-peers/bin/python [td3_bc:64 ...]

Each side is a process. They take turns of a second, so that a machine whose speed drifts treats them alike.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from timing import spread

from offrl.engine.runtime import Runtime
from offrl.report.tables import as_text

WORK = ("td3_bc:1", "iql:1", "bcq:1", "cql:1", "td3_bc:64", "bcq:32", "fqe:200")


class Side:
    def __init__(self, python: str, name: str, *words: str) -> None:
        script = Path(__file__).with_name("sides") / f"{name}_side.py"
        shared_gpu = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        self.process = subprocess.Popen(
            [python, script, *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=shared_gpu
        )
        self.facts, self.rates = self._answer(), list[float]()

    def _answer(self) -> dict[str, float]:
        """Empty if the side has failed, as compiled d3rlpy does on BCQ."""
        answers = (line.removeprefix("answer") for line in self.process.stdout if line.startswith("answer"))
        return json.loads(next(answers, "{}"))

    def take_turn(self) -> None:
        if self.facts:
            print(file=self.process.stdin, flush=True)
        self.rates.append(self._answer().get("rate", np.nan))

    def finish(self) -> None:
        """A side checks at its end that it really trained."""
        self.process.communicate()
        if self.process.returncode:
            self.rates = [np.nan] * len(self.rates)


def alternate(sides: list[Side], rounds: int) -> None:
    for _ in range(rounds):
        for side in sides:
            side.take_turn()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", nargs="*", default=WORK, help="learner:members")
    parser.add_argument("--peers", required=True, help="a Python with d3rlpy, jax and optax")
    parser.add_argument("--rounds", type=int, default=7)
    options, runtime = parser.parse_args(), Runtime.of()
    precisions = list(dict.fromkeys([runtime.precision, "float32"]))
    limits = [Side(sys.executable, "machine", kind) for kind in (runtime.precision, "copy")]
    rows, distances = [], []
    for work in options.work:
        name, members = work.split(":")
        sides = {f"offrl {p}": Side(sys.executable, "offrl", name, members, p) for p in precisions}
        ours = list(sides.values())
        if runtime.on_gpu:
            sides["offrl without its kernels"] = Side(
                sys.executable, "offrl", name, members, runtime.precision, "plain"
            )
        for mode in ("eager", "compiled") if runtime.on_gpu and name != "fqe" else ("eager",):
            sides[f"d3rlpy {mode} float32, one run"] = Side(options.peers, "d3rlpy", name, mode)
        for precision in ("float32", "bfloat16") if name == "td3_bc" else ():
            sides[f"JAX {precision}"] = Side(options.peers, "jax", members, precision)
        alternate([*sides.values(), *limits], options.rounds)
        for label, side in sides.items():
            side.finish()
            ratios = (spread(np.divide(own.rates, side.rates)) for own in ours)
            rows.append(
                (work, label, f"{side.facts.get('set_up', np.nan):.1f}", f"{np.median(side.rates):,.1f}", *ratios)
            )
        cells = []
        for measure, limit in zip(("flops", "bytes"), limits):
            reached, most = ours[0].facts[measure] * np.median(ours[0].rates), np.median(limit.rates[-options.rounds :])
            cells.append(f"{reached / 1e9:,.1f} of {most / 1e9:,.0f} ({reached / most:.0%})")
        distances.append((work, *cells))
    for limit in limits:
        limit.finish()
    print(f"On {runtime.device}, whose default is {runtime.precision}. On a GPU, float32 means TF32.")
    print(f"Medians of {options.rounds} turns, and their range.")
    print(as_text(("work", "side", "set-up, s", "updates/s", *(f"offrl {p} over it" for p in precisions)), rows))
    print(as_text(("work", "GFLOP/s, of a large product's", "GB/s of state, of a large copy's"), distances))
