"""Train the pools of the selection benchmark, and store each as a replay file. About 20 core-minutes in all.

python scripts/selection_pools.py [NAME ...]
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from selection_models import controllers, planners

import offrl

FOLDER = Path("outputs") / "selection"
SMALL = {"hidden": [64, 64], "batch": 128, "lr": 1e-3, "steps": 5000}
FAST = SMALL | {"tau": 0.02}
CONTINUOUS = {
    "bc": {"set": SMALL, "vary": {"lr": [1e-4, 1e-3, 1e-2]}},
    "td3_bc": {"set": FAST, "vary": {"alpha": [0.3, 1, 2.5, 10, 40], "lr": [5e-4, 2e-3]}},
    "ddpg": {"set": FAST, "vary": {"lr": [3e-4, 1e-3]}},
}
DISCRETE = {
    "bc": {"set": SMALL, "vary": {"greedy": [True, False]}},
    "bcq": {"set": FAST, "vary": {"threshold": [0.1, 0.5, 0.9], "lr": [3e-4, 2e-3]}},
    "cql": {"set": FAST, "vary": {"alpha": [0, 0.1, 1, 5], "lr": [3e-4, 2e-3]}},
}
FQE = {"name": "fqe", "hidden": [64, 64], "steps": 3000, "batch": 128, "rows": 50_000}


def robot(name: str) -> dict:
    return {"name": name, "source": "collected", "transitions": 50_000}


def gym(gym_id: str, steps: int) -> dict:
    return {"name": "gym", "gym_id": gym_id, "level": "replay", "train_steps": steps}


# name: env, candidates, snapshots a run, estimators (the first is the pool's own), stored returns a policy.
# The division into tuning and test pools was fixed before any strategy was run on them.
TUNING = {
    "sepsis": ({"name": "sepsis", "seed": 100}, "sepsis", 2, ["wis", "fqe"], 2000),
    "pendulum": ({"name": "pendulum", "episodes": 150}, CONTINUOUS, 5, [FQE, "td_error"], 100),
    "hopper-medium": (robot("hopper-medium"), CONTINUOUS, 5, [FQE, "q_value"], 40),
    "halfcheetah-medium-replay": (robot("halfcheetah-medium-replay"), CONTINUOUS, 5, ["q_value", FQE], 20),
    "acrobot": (gym("Acrobot-v1", 30_000), DISCRETE, 4, [FQE, "td_error"], 40),
}
TEST = {
    "sepsis-mdp": (
        {"name": "sepsis", "seed": 200, "patients": 300, "full_state": True},
        "sepsis",
        2,
        ["wdr", "fqe"],
        2000,
    ),
    "cartpole": (gym("CartPole-v1", 20_000), DISCRETE, 4, [FQE, "q_value"], 60),
    "hopper-medium-expert": (robot("hopper-medium-expert"), CONTINUOUS, 5, ["td_error", FQE], 40),
    "walker2d-medium-replay": (robot("walker2d-medium-replay"), CONTINUOUS, 5, [FQE, "q_value"], 40),
    "halfcheetah-medium": (robot("halfcheetah-medium"), CONTINUOUS, 5, [FQE, "td_error"], 20),
    "double-pendulum": (gym("InvertedDoublePendulum-v5", 12_000), CONTINUOUS, 14, [FQE, "q_value"], 30),
}
MODELS = {"controllers": controllers, "planners": planners}  # for tuning too


def pool_paths(name: str) -> list[Path]:
    estimators = ["wrong_model"] if name in MODELS else (TUNING | TEST)[name][3]
    return [FOLDER / f"{name}.{ope if isinstance(ope, str) else ope['name']}.npz" for ope in estimators]


def build(name: str) -> None:
    if name in MODELS:
        FOLDER.mkdir(parents=True, exist_ok=True)
        arrays = MODELS[name](seed=0)
        return np.savez(pool_paths(name)[0], names=np.arange(len(arrays["ope"])).astype(str), **arrays)
    env, grid, snapshots, estimators, episodes = (TUNING | TEST)[name]
    root = FOLDER / "work" / name
    candidates = grid if isinstance(grid, str) else {"families": grid}
    offrl.train(env=env, candidates=candidates, snapshots=snapshots, root=root)
    for estimator, path in zip(estimators, pool_paths(name)):
        exported = offrl.export(format="replay", ope=estimator, episodes=episodes, root=root)["path"]
        shutil.copy(exported, path)
        with np.load(path) as pool:
            truth = pool["returns"].mean(1)
            print(path.name, len(truth), "policies, worth", np.quantile(truth, [0, 0.5, 0.9, 1]).round(2), flush=True)


if __name__ == "__main__":
    for pool_name in sys.argv[1:] or TUNING | MODELS | TEST:
        build(pool_name)
