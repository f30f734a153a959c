"""Killed processes, full disks, damaged files and many writers."""

import errno
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import PENDULUM, QUICK, QUICK_FQE, REPOSITORY

from offrl.cli.main import run
from offrl.store import records
from offrl.store.pool import Pool

TRAIN = f"train {PENDULUM} {QUICK} snapshots=2"


def test_killed_commands_end_as_unbroken_ones():
    script = [sys.executable, REPOSITORY / "scripts/kill_check.py", "--kills", "4"]
    found = subprocess.run(script, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    assert "were identical" in found.stdout, found.stderr


def _train_and_evaluate(seed):
    sys.exit(run(f"{TRAIN} seed={seed}".split()) or run(f"evaluate {QUICK_FQE}".split()))


def test_eight_writers_leave_the_pool_whole():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["offrl.cli.sweeping", "offrl.report.plots"])
    writers = [context.Process(target=_train_and_evaluate, args=(seed,)) for seed in (0, 0, 0, 0, 1, 2, 3, 4)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0] * 8
    pool = Pool.open(*Pool.folders(Path("outputs")))
    assert len([pool.load(stored.id) for stored in pool.policies()]) == 10
    (estimates,) = (pool.folder / "estimates").iterdir()
    assert len(pool.table("estimates", estimates.name).read()) == 10
    assert len(list(pool.folder.glob("results/*/result.json"))) == 16 and not list(pool.folder.rglob("*.partial"))


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]]
)
@pytest.mark.parametrize("pattern", ["policies/*", "runs/*", "episodes.safetensors", "pool.json"])
def test_a_damaged_record_is_named_and_its_remedy_works(pattern, damage, cli):
    cli(TRAIN)
    path = next(Path("outputs").glob(f"*/{pattern}"))
    path.write_bytes(damage(path.read_bytes()))
    assert cli(f"evaluate {QUICK_FQE}").refused(path.name, "damaged", "delete it")
    path.unlink()
    assert cli(TRAIN).status == 0
    assert len(cli(f"evaluate {QUICK_FQE}").result["estimates"]) == 2


def test_a_newer_format_asks_for_an_upgrade(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(records, "FORMAT", 2)
        cli(TRAIN)
    assert cli("list").refused("Upgrade offrl")


def test_a_write_that_cannot_finish_loses_nothing(cli):
    first = cli(TRAIN).result
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        outcome = cli(f"{TRAIN} algo.hidden=[256,256]")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert outcome.refused(".safetensors", "Free some space")
    assert not list(Path("outputs").rglob(".*"))
    assert [policy["id"] for policy in cli("list").result["pools"][0]["policies"]] == [
        p["id"] for p in first["policies"]
    ]
    assert cli(f"{TRAIN} algo.hidden=[256,256]").status == 0


def test_a_read_only_folder_is_named(cli, monkeypatch):
    def refuse(path, *args, **options):  # root may write anywhere, so the file system's answer is imitated
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))

    monkeypatch.setattr(Path, "mkdir", refuse)
    assert cli(TRAIN).refused("outputs", "Read-only", "root=")
