"""A real SLURM, which `make test-cluster` starts."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import PENDULUM, QUICK_FQE, assert_same_weights

from offrl.store.policy_file import read_policy

pytestmark = pytest.mark.cluster
LAUNCHER = "--multirun hydra/launcher=slurm hydra.launcher.cpus_per_task=1"
SWEEP = f"train {PENDULUM} algo=td3_bc,ddpg seed=0,1 algo.hidden=[16] algo.batch=32 steps=10000 snapshots=20"


def slurm(command):
    return subprocess.run(command.split(), capture_output=True, text=True).stdout.split()


def start(line):
    return subprocess.Popen([sys.executable, "-m", "offrl", *line.split()])


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        for job in slurm("squeue --noheader --array --states PENDING --format %i"):
            slurm(f"scontrol update JobId={job} StartTime=now")  # a requeued job would wait two minutes
        time.sleep(0.2)


def results_of(process, folder):
    wait_until(lambda: process.poll() is not None)
    assert process.returncode == 0
    return [json.loads(path.read_text()) for path in sorted(Path(folder).glob("*/result.json"))]


def test_a_sweep_survives_pre_emption_and_its_time_limit(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    # With so short a limit, submitit takes its warning signal for the end of the time.
    sweep = start(f"{SWEEP} {LAUNCHER} hydra.launcher.timeout_min=10 out=sweep")
    wait_until(lambda: len(list(Path("outputs").glob("*/checkpoints/*.safetensors"))) == 2)
    first, second = slurm("squeue --noheader --array --format %i")
    slurm(f"scancel --signal USR2 {first}")
    subprocess.run(["srun", "--partition=urgent", "--cpus-per-task=2", "true"], check=True, timeout=300)
    results = results_of(sweep, "sweep")
    assert first != second and [result["members"] for result in results] == [2] * 4
    assert all(0 < result["resumed_from"] < 10000 for result in results)

    unbroken = results_of(start(f"{SWEEP} --multirun root=local out=unbroken"), "unbroken")
    for pair in zip(results, unbroken):
        assert_same_weights(*(read_policy(Path(result["policies"][0]["path"])) for result in pair))

    line = f"select {LAUNCHER} shards=2 budget=5 truth_episodes=1 {QUICK_FQE} out=choice"
    (choice,) = results_of(start(line), "choice")
    assert len(choice["policies"]) == 80 and choice["episodes_spent"] == 5
