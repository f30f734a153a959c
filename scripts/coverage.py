"""Does the interval of `offrl run` hold the truth? Each dataset is a CSV, with no propensities and no simulator.

python scripts/coverage.py sepsis --datasets 100
python scripts/coverage.py heater --datasets 100
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import offrl
from offrl.envs import sepsis
from offrl.store.policy_file import read_policy

HORIZON, TARGET = 10, 60.0
# The interval is computed after the choice, on other episodes, so a quick choice tests it as well as a thorough one.
QUICK = {
    "algo": {"name": "td3_bc", "hidden": [32, 32], "batch": 64, "lr": 3e-3, "tau": 0.05},
    "steps": 600,
    "snapshots": 1,
    "method": "q_value",
}


def sepsis_table(seed: int) -> pl.DataFrame:
    logs = sepsis.sepsis().play(sepsis.behaviour(), 1000, seed)
    episode = np.r_[0, (logs["terminals"] | logs["timeouts"]).cumsum()[:-1]]
    observed = dict(zip(sepsis.observed_variables(False), logs["observations"].T))
    return pl.DataFrame(
        {
            "episode": episode,
            **observed,
            "action": logs["actions"],
            "reward": logs["rewards"],
            "terminal": logs["terminals"],
        }
    )


def heat(act: Callable[[np.ndarray], np.ndarray], episodes: int, seed: int) -> pl.DataFrame:
    """A tank that should stay at 60 degrees, with a heater from 0 to 100 and a reward for being close."""
    rng = np.random.default_rng(seed)
    obs, steps = np.column_stack([rng.uniform(30, 80, episodes), rng.uniform(10, 30, episodes)]), []
    for step in range(HORIZON):
        power = act(obs)
        temperature = obs[:, 0] + 0.15 * (obs[:, 1] - obs[:, 0]) + 0.15 * power + rng.normal(0, 1.5, episodes)
        reward = np.exp(-(((temperature - TARGET) / 8) ** 2)) - 0.002 * power
        columns = {"temperature": obs[:, 0], "ambient": obs[:, 1], "action": power, "reward": reward}
        steps.append(pl.DataFrame({"episode": np.arange(episodes), "step": step, **columns}))
        obs = np.column_stack([temperature, obs[:, 1]])
    return pl.concat(steps)


def heater_table(seed: int) -> pl.DataFrame:
    rng = np.random.default_rng([seed, 1])
    return heat(lambda obs: (35 + (TARGET - obs[:, 0]) + rng.normal(0, 25, len(obs))).clip(0, 100), 1000, seed)


def true_value(task: str, path: str) -> float:
    if task == "sepsis":
        return sepsis.sepsis().exact_values([read_policy(Path(path))])[0]
    policy = offrl.load_policy(path)
    return heat(lambda obs: policy.act(obs)[:, 0], 20_000, 2**40)["reward"].sum() / 20_000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=("sepsis", "heater"))
    parser.add_argument("--datasets", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    options, rows = parser.parse_args(), []
    for seed in range(options.first_seed, options.first_seed + options.datasets):
        with tempfile.TemporaryDirectory() as folder:
            (sepsis_table if options.task == "sepsis" else heater_table)(seed).write_csv(
                logs := Path(folder) / "logs.csv"
            )
            result = offrl.run(
                env={"name": "file", "path": logs}, root=folder, **(QUICK if options.task == "heater" else {})
            )
            rows.append(
                [
                    true_value(options.task, result["path"]),
                    *(result[key] for key in ("estimate", "low", "high", "improves")),
                ]
            )
        print("dataset", seed, *rows[-1], flush=True)
    truth, estimate, low, high, improves = np.array(rows, dtype=float).T  # a missing interval is NaN, and so a miss
    print(
        f"{options.task}: true value {truth.mean():.4f} ± {truth.std(ddof=1) / len(truth) ** 0.5:.4f}; "
        f"held in {((low <= truth) & (truth <= high)).sum()} of {len(truth)}; "
        f"median width {np.nanmedian(high - low):.3f}; "
        f"mean error {np.nanmean(estimate - truth):.3f}; improvement shown in {improves.sum():.0f}"
    )
