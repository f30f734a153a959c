"""Wall time and peak memory of whole commands, each in a new process, and rollouts beside a Gymnasium loop.

python scripts/benchmark_commands.py [PART ...]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import torch
from timing import from_shell, spread

import offrl
from offrl.core.policy import stack_alike
from offrl.envs.gym import make_env
from offrl.envs.robots import RobotSimulator
from offrl.envs.rollout import roll_out
from offrl.pipeline.collecting import BEHAVIOUR
from offrl.store.policy_file import read_policy


def timed(line: str) -> float:
    seconds, gigabytes = from_shell(line)
    print(f"{seconds:7.1f} s {gigabytes:5.1f} GB  offrl {line}", flush=True)
    return seconds


def stages() -> None:
    for line in ("--help", "train --help", "run", "select method=aops budget=50"):
        timed(line)
    timed("select method=ssr env=sepsis candidates=sepsis root=ssr")


def study() -> None:
    """50 policies, FQE and A-ops, compilation included. A CPU would take hours."""
    if torch.cuda.is_available():
        env = "env=hopper-medium env.source=collected"
        timed(f"collect {env}")
        lines = f"train --multirun {env} algo=td3_bc steps=100000 snapshots=1 seed=range(50)", "evaluate ope=fqe"
        print(f"The whole study: {sum(map(timed, (*lines, 'select method=aops budget=50'))):.0f} s")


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
        alone = np.mean([from_shell(f"train {job} seed={seed} root=alone")[0] for seed in range(3)])
        print(f"64 jobs one after another, from 3 of them: {64 * alone:.0f} s, or {64 * alone / fused:.1f} × as long")


def _batched_rate(path: Path, threads: int) -> float:
    torch.set_num_threads(threads)
    simulator, ((_, policies),), steps = RobotSimulator("hopper", True), stack_alike([read_policy(path)] * 50), []
    began = time.perf_counter()
    roll_out(policies, simulator, np.arange(100).reshape(50, 2), lambda moment: steps.append(len(moment.obs)))
    return sum(steps) / (time.perf_counter() - began)


def _loop_rate(path: Path) -> float:
    torch.set_num_threads(1)
    env, policy, began = make_env("Hopper-v4"), offrl.load_policy(path), time.perf_counter()
    obs = env.reset(seed=0)[0]
    for _ in range(4000):
        obs, _, fell, timed_out, _ = env.step(policy.act(obs[None])[0])
        obs = env.reset()[0] if fell or timed_out else obs
    return 4000 / (time.perf_counter() - began)


def rollouts() -> None:
    path, cores = BEHAVIOUR / "hopper" / "medium.safetensors", torch.get_num_threads()
    loop, one, every = np.transpose(
        [(_loop_rate(path), *(_batched_rate(path, n) for n in (1, cores))) for _ in range(5)]
    )
    print(
        f"Hopper steps a second on one core: 50 policies {np.median(one):,.0f}; a loop over one {np.median(loop):,.0f}"
    )
    print(f"Over the loop: {spread(one / loop)}. {cores} cores over one: {spread(every / one)}")


PARTS: dict[str, Callable[[], None]] = {
    part.__name__: part for part in (stages, study, tables, frames, sweeps, rollouts)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            PARTS[name]()
            os.chdir(Path.home())
