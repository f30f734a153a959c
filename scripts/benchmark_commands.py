"""Wall time and peak memory of whole commands, each in a new process, and rollouts beside a Gymnasium loop.

python scripts/benchmark_commands.py [PART ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import offrl
from offrl.core.policy import stack_alike
from offrl.envs.gym import make_env
from offrl.envs.robots import RobotSimulator
from offrl.envs.rollout import roll_out
from offrl.pipeline.collecting import BEHAVIOUR
from offrl.store.policy_file import read_policy


def timed(line: str, shown: bool = True) -> float:
    began = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen([sys.executable, "-m", "offrl", *line.split()], stdout=errors, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        assert status == 0, errors.read().decode()[-2000:]
    if shown:
        print(f"{time.perf_counter() - began:7.1f} s {usage.ru_maxrss / 2**20:5.1f} GB  offrl {line}", flush=True)
    return time.perf_counter() - began


def stages() -> None:
    for line in ("--help", "train --help", "run", "select method=aops budget=50", "report", "export format=onnx"):
        timed(line)
    timed("select method=ssr env=sepsis candidates=sepsis root=ssr")


def tables() -> None:
    rng = np.random.default_rng(0)
    for rows in (1_000_000, 10_000_000):
        columns = {
            "episode": np.arange(rows) // 100,
            "step": np.arange(rows) % 100,
            "action": rng.integers(4, size=rows),
        }
        columns |= {name: rng.normal(size=rows).round(5) for name in ("a", "b", "c", "d", "e", "reward")}
        pl.DataFrame(columns).write_csv(f"{rows}.csv")
        timed(f"data env.path={rows}.csv")


def frames() -> None:
    rows, screen = 1_000_000, np.random.default_rng(0).integers(256, size=(84, 84), dtype=np.uint8)
    steps = {"actions": np.arange(rows) % 6, "rewards": np.arange(rows) % 2, "terminals": np.arange(rows) % 1000 == 999}
    np.savez("atari.npz", observations=np.broadcast_to(screen, (rows, 84, 84)), **steps)
    timed("train env.path=atari.npz env.stack=4 algo=bcq steps=20 snapshots=1")


def sweeps() -> None:
    line = (
        "train --multirun env=pendulum env.episodes=6 algo=bc algo.hidden=[8] steps=100 snapshots=100 seed=range(100)"
    )
    timed(line)
    timed(line)
    timed("list")
    for sizes in ("", "algo.hidden=[64,64]"):
        job = f"env=pendulum algo=td3_bc steps=500 snapshots=1 {sizes}"
        fused = timed(f"train --multirun {job} seed=range(64) root=fused")
        alone = np.mean([timed(f"train {job} seed={seed} root=alone", shown=False) for seed in range(3)])
        print(f"64 jobs one after another, from 3 of them: {64 * alone:.0f} s, or {64 * alone / fused:.1f} × as long")


def rollouts() -> None:
    timed("collect env=hopper-medium")
    path, began, steps = BEHAVIOUR / "hopper" / "medium.safetensors", time.process_time(), []
    wall, ((_, policies),) = time.perf_counter(), stack_alike([read_policy(path)] * 50)
    roll_out(
        policies, RobotSimulator("hopper", True), np.arange(100).reshape(50, 2), lambda m: steps.append(len(m.obs))
    )
    ours, cores = (
        sum(steps) / (time.process_time() - began),
        (time.process_time() - began) / (time.perf_counter() - wall),
    )
    env, policy, began = make_env("Hopper-v4"), offrl.load_policy(path), time.perf_counter()
    obs = env.reset(seed=0)[0]
    for _ in range(5000):
        obs, _, fell, timed_out, _ = env.step(policy.act(obs[None])[0])
        obs = env.reset()[0] if fell or timed_out else obs
    theirs = 5000 / (time.perf_counter() - began)
    print(f"Hopper steps per core-second: 50 policies {ours:,.0f} on {cores:.1f} cores; a loop over one {theirs:,.0f}")


PARTS: dict[str, Callable[[], None]] = {part.__name__: part for part in (stages, tables, frames, sweeps, rollouts)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            PARTS[name]()
            os.chdir(Path.home())
