"""The same random logs in every format that offrl reads, and random replay files."""

from collections.abc import Callable, Iterator
from pathlib import Path

import h5py
import numpy as np
import polars as pl

LENGTH = 200
Arrays = dict[str, np.ndarray]


def logs(rows: int, actions: int = 0, length: int = LENGTH) -> Arrays:
    """With a number of `actions`, they are discrete."""
    rng = np.random.default_rng(rows)
    return {
        "observations": rng.normal(size=(rows, 17)).astype(np.float32),
        "actions": rng.integers(actions, size=rows) if actions else rng.uniform(-1, 1, (rows, 6)).astype(np.float32),
        "rewards": rng.normal(size=rows).astype(np.float32),
        "terminals": np.arange(rows) % length == length - 1,
    }


def _table(flat: Arrays) -> pl.DataFrame:
    steps = np.arange(len(flat["rewards"]))
    columns = {"episode": steps // LENGTH, "step": steps % LENGTH, "reward": flat["rewards"], "done": flat["terminals"]}
    columns |= {f"x{index}": column for index, column in enumerate(flat["observations"].T)}
    return pl.DataFrame(columns | {f"action_{index}": column for index, column in enumerate(flat["actions"].T)})


def _episodes(flat: Arrays) -> Iterator[tuple[int, tuple[np.ndarray, ...]]]:
    return enumerate(zip(*(np.split(array, len(array) // LENGTH) for array in flat.values())))


def _hdf5(path: Path, arrays: dict[str, object]) -> None:
    with h5py.File(path, "w") as file:
        file.update(arrays)


def _folder(path: Path, flat: Arrays) -> None:
    path.mkdir()
    for (episode,), rows in _table(flat).group_by("episode"):
        rows.drop("episode").write_csv(path / f"{episode}.csv")


def _minari(path: Path, flat: Arrays) -> None:
    names = "observations", "actions", "rewards", "terminations"
    parts = ((e, (np.r_[obs, obs[-1:]], *rest)) for e, (obs, *rest) in _episodes(flat))
    _hdf5(path, {f"episode_{e}/{name}": array for e, own in parts for name, array in zip(names, own)})


def _robomimic(path: Path, flat: Arrays) -> None:
    names = "obs/state", "actions", "rewards", "dones"
    _hdf5(path, {f"data/demo_{e}/{name}": array for e, own in _episodes(flat) for name, array in zip(names, own)})


def _d3rlpy(path: Path, flat: Arrays) -> None:
    names = "observations", "actions", "rewards", "terminated"
    arrays = {f"{name}_{e}": array for e, own in _episodes(flat) for name, array in zip(names, (*own[:3], True))}
    _hdf5(path, arrays | {"num_episodes": len(flat["rewards"]) // LENGTH})


WRITERS: dict[str, Callable[[Path, Arrays], object]] = {
    "logs.csv": lambda path, flat: _table(flat).write_csv(path),
    "logs.parquet": lambda path, flat: _table(flat).write_parquet(path),
    "logs.xlsx": lambda path, flat: _table(flat).head(50_000).write_excel(path),
    "folder": _folder,
    "d4rl.npz": lambda path, flat: np.savez(path, **flat),
    "d4rl.hdf5": _hdf5,
    "minari.hdf5": _minari,
    "robomimic.hdf5": _robomimic,
    "d3rlpy.h5": _d3rlpy,
}


def write_replay(path: Path, policies: int) -> None:
    rng = np.random.default_rng(policies)
    traits = rng.normal(size=(policies, 4))
    values = np.sin(traits).sum(1)
    np.savez(
        path,
        names=[f"p{index}" for index in range(policies)],
        ope=values + rng.normal(size=policies),
        actions=np.tanh(traits @ rng.normal(size=(4, 3000))).reshape(policies, 1000, 3),
        returns=values[:, None] + rng.normal(size=(policies, 100)),
    )
