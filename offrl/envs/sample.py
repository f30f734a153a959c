"""The tutorial's log: a greenhouse, run by a grower who often guesses. `python -m offrl.envs.sample FILE` writes it."""

import sys

import numpy as np
import polars as pl

ACTIONS, EFFECTS, COSTS = np.array(["vent", "wait", "heat"]), np.array([-2, 0, 2]), np.array([0.05, 0, 0.2])
IDEAL, STEPS = 21, 4


def greenhouse_log(days: int = 2000, seed: int = 0) -> pl.DataFrame:
    rng, rows = np.random.default_rng(seed), []
    temperature, sunny = rng.integers(16, 27, days), rng.random(days) < 0.5
    for step in range(STEPS):
        sensible = 1 + np.sign(IDEAL - temperature) * (abs(IDEAL - temperature) > 1)
        action = np.where(rng.random(days) < 0.5, sensible, rng.integers(3, size=days))
        following = (temperature + EFFECTS[action] + np.where(sunny, 1, -1) * rng.integers(2, size=days)).clip(12, 30)
        columns = {"episode": np.arange(days), "step": step, "temperature": temperature}
        columns |= {"sky": np.where(sunny, "sunny", "cloudy"), "action": ACTIONS[action]}
        rows.append(pl.DataFrame(columns | {"reward": (1 - abs(following - IDEAL) / 4 - COSTS[action]).round(2)}))
        temperature = following
    return pl.concat(rows).sort("episode", "step")


if __name__ == "__main__":
    with open(sys.argv[1], "xb") as file:
        greenhouse_log().write_csv(file)
