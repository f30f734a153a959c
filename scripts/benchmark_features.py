"""Seconds for every reader, learner, estimator, selector and output, small and large, from the shell and from Python.

python scripts/benchmark_features.py [--only PATTERN] [--python] [PART ...]

Training is cut to 100 steps, so that the costs around it show. Each timing starts from a fresh copy of its pool.
"""

import argparse
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
from sample_files import WRITERS, logs, write_replay
from timing import from_python, from_shell, overrides

from offrl.core.configs import choices
from offrl.pipeline.catalogue import options
from offrl.report.tables import as_text

Case = tuple[str, str, dict[str, Any]]  # a label, a command and its options
STEPS = 100
ROWS, POLICIES, PATIENTS = (10_000, 1_000_000), (4, 40), (500, 50_000)
DISCRETE = ("bc", "bcq", "cql", "pois", "bc_pg", "mbs_qi", "planner", "p_mdp")
SPLITTING = ("ssr", "one_split", "bca", "cv", "nested_cv")
OFFLINE = ("ope", "td_error", "q_value", "q_peak", "bvft", "bvft_ope")


def file_env(name: str, rows: int, **kind: int) -> dict[str, Any]:
    np.savez(name, **logs(rows, **kind))
    return {"name": "file", "path": name}


def prepare(command: str, **given: Any) -> None:
    from_python(command, given | {"root": "prepared"})


def brief(estimator: str) -> dict[str, Any]:
    """With its critics and models cut to STEPS."""
    known, short = options("ope", estimator), {"steps": STEPS}
    cut = {key: short for key, value in known.items() if isinstance(value, dict) and "steps" in value}
    return {"name": estimator} | cut | (short if "steps" in known else {})


def readers(large: bool) -> Iterator[Case]:
    flat = logs(ROWS[large])
    for name, write in WRITERS.items():
        write(Path(name), flat)
        yield name, "data", {"env": {"name": "file", "path": name}}


def learners(large: bool) -> Iterator[Case]:
    env, sepsis = file_env("logs.npz", ROWS[large]), {"name": "sepsis", "patients": PATIENTS[large]}
    for name in sorted(set(choices("algo")) - set(DISCRETE[3:]) - {"mopo_loose"}):
        algo = {"name": name} | ({"model": {"steps": STEPS}} if "model" in options("algo", name) else {})
        yield name, "train", {"env": env, "algo": algo, "steps": STEPS}
    for name in DISCRETE:
        yield f"{name}, discrete", "train", {"env": sepsis, "algo": name, "steps": STEPS}


def estimators(large: bool) -> Iterator[Case]:
    training = {"steps": STEPS, "snapshots": POLICIES[large]}
    continuous, discrete = file_env("c.npz", ROWS[large]), file_env("d.npz", ROWS[large] // 5, actions=3, length=4)
    sepsis = {"name": "sepsis", "patients": PATIENTS[large]}
    for env, algo in ((continuous, "td3_bc"), (discrete, "cql"), (sepsis, "cql")):
        prepare("train", env=env, algo=algo, **training)
    for name in ("fqe", "model", "td_error", "q_value", "q_logged", "bvft", "bvft_ope"):
        yield name, "evaluate", {"env": continuous, "ope": brief(name)}
    for name in ("is", "clipped_is", "wis", "pdis", "cwpdis", "dr", "wdr", "fqe"):
        yield f"{name}, sepsis", "evaluate", {"env": sepsis, "ope": name}
    yield "wis, fitting propensities", "evaluate", {"env": discrete, "ope": "wis"}


def selectors(large: bool) -> Iterator[Case]:
    write_replay(Path("pool.npz"), 1000 if large else 20)
    sepsis = {"name": "sepsis", "patients": PATIENTS[large]}
    prepare("train", env=sepsis, algo="cql", steps=STEPS, snapshots=POLICIES[large])
    for name in choices("method"):
        if name in SPLITTING:
            yield name, "select", {"env": sepsis, "method": name, "candidates": "tabular", "steps": STEPS}
        elif name in OFFLINE:
            yield name, "select", {"method": name}
        elif name != "auto":
            yield name, "select", {"method": name, "replay": "pool.npz", "budget": 50}


def outputs(large: bool) -> Iterator[Case]:
    """On a stored pool whose estimates and true values are known."""
    policies, env = 200 if large else 4, {"name": "pendulum", "episodes": 2000 if large else 20}
    chosen = {"ope": brief("fqe"), "truth_episodes": 10}
    prepare("run", env=env, algo="td3_bc", steps=200, snapshots=policies, method="aops", budget=1, **chosen)
    prepare("ask", study="begun", ope=chosen["ope"])
    yield "select", "select", {"method": "aops_plus", "budget": 50, **chosen}
    yield "ask", "ask", {"study": "new", "ope": chosen["ope"]}
    yield "tell", "tell", {"study": "begun", "return": -500}
    yield "report", "report", {}
    yield "list", "list", {}
    yield "export to ONNX", "export", {}
    yield "export a replay file", "export", {"format": "replay", "ope": chosen["ope"], "episodes": 10}
    hopper = {"name": "hopper-medium", "transitions": 200_000 if large else 10_000}
    yield "collect", "collect", {"env": hopper}


PARTS = {part.__name__: part for part in (readers, learners, estimators, selectors, outputs)}


def on_a_fresh_root(measure: Callable[[dict[str, Any]], float], given: dict[str, Any]) -> str:
    shutil.rmtree("outputs", ignore_errors=True)
    if Path("prepared").exists():
        shutil.copytree("prepared", "outputs", copy_function=os.link)
    return f"{measure(given):.1f}"


def time_part(part: str, only: str, shell: bool) -> None:
    cells: dict[str, list[str]] = {}
    for large in (False, True):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for label, command, given in PARTS[part](large):
                ways = [lambda given, command=command: from_shell(" ".join([command, *overrides(given)]))[0]] * shell
                ways += [lambda given, command=command: from_python(command, given)]
                if re.search(only, label):
                    cells.setdefault(label, []).extend(on_a_fresh_root(way, given) for way in ways)
    header = [f"{size}, {way}" for size in ("small", "large") for way in ["shell"] * shell + ["Python"]]
    print(as_text((part, *header), [(label, *row) for label, row in cells.items()]), end="\n\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--only", default="", help="a regular expression for labels")
    parser.add_argument("--python", action="store_true", help="leave out the shell, as when profiling")
    arguments = parser.parse_args()
    for name in arguments.parts:
        time_part(name, arguments.only, not arguments.python)
