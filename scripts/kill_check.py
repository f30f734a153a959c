"""SIGKILL commands at random moments, repeat each, and compare every stored byte with an unbroken run's.

python scripts/kill_check.py --kills 50
"""

import argparse
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import offrl.cli.sweeping
import offrl.report.pages  # noqa: F401 - loaded before forking, so that kills land in the work and not in start-up
from offrl.cli.main import run
from offrl.store.records import read_record

TASK = "env=pendulum env.episodes=6"
COMMANDS = (
    f"train --multirun {TASK} algo=td3_bc seed=0,1 algo.hidden=[16] algo.batch=32 steps=300 snapshots=3",
    f"train {TASK} algo=maple steps=30 snapshots=3 algo.epoch=20 algo.rollouts=20 "
    "algo.model.members=2 algo.model.steps=200",
    "evaluate ope=fqe ope.steps=200 ope.hidden=[16] ope.batch=32",
    "select method=aops_plus budget=8 truth_episodes=2",
)
VARYING = ("runs", "evaluated", "outcome.json")  # these hold speeds and times


def _quietly(words: list[str]) -> None:
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    sys.exit(run(words))


def execute(command: str, root: Path, kill_after: float | None = None) -> tuple[float, bool]:
    """The seconds taken, and whether the command was killed."""
    began, words = time.perf_counter(), [*command.split(), f"root={root}", f"out={root / command.split()[0]}"]
    process = multiprocessing.get_context("fork").Process(target=_quietly, args=(words,))
    process.start()
    process.join(kill_after)
    process.kill()
    process.join()
    assert process.exitcode == 0 or (kill_after is not None and process.exitcode < 0), f"{command} failed"
    return time.perf_counter() - began, process.exitcode < 0


def contents(root: Path) -> dict[str, object]:
    """Every record, each checked against its checksum."""
    found: dict[str, object] = {}
    for path in (p for p in root.glob("pendulum-*/**/*") if p.suffix in (".json", ".safetensors")):
        read_record(path, "report this")
        if not {*VARYING, "checkpoints"} & set(path.parts) and "unfinished" not in path.name:
            found[str(path.relative_to(root))] = path.read_bytes()
    return found


def check(kills: int, seed: int, folder: Path) -> None:
    rng, unbroken = random.Random(seed), folder / "unbroken"
    seconds = [execute(command, unbroken)[0] for command in COMMANDS]
    expected, choice = contents(unbroken), json.loads((unbroken / "select/result.json").read_text())
    while kills > 0:
        root = Path(tempfile.mkdtemp(dir=folder))
        for command, usual in zip(COMMANDS, seconds):
            kills -= execute(command, root, rng.uniform(0, usual))[1]
            contents(root)
            execute(command, root)
        found, result = contents(root), json.loads((root / "select/result.json").read_text())
        assert found == expected, [name for name in found | expected if found.get(name) != expected.get(name)]
        assert all(result[key] == choice[key] for key in ("selected", "estimate", "episodes", "policies"))
    print(f"After every kill, all {len(expected)} records were identical to an unbroken run's.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        check(options.kills, options.seed, Path(scratch))
