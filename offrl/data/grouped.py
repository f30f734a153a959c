"""hdf5 files that keep each episode apart: Minari, d3rlpy 2.x and robomimic."""

import io
import json
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

from offrl.core.errors import InputError
from offrl.core.spec import image_layout, leaves, numbered
from offrl.data.log import Log, check_size, ends_of

JPEG_START = b"\xff\xd8\xff\xe0"


def natural_order(names: Iterable[str]) -> list[str]:
    """episode_2 before episode_10."""
    return sorted(names, key=lambda name: [int(p) if p.isdecimal() else p.casefold() for p in re.split(r"(\d+)", name)])


def _array(dataset: h5py.Dataset) -> np.ndarray:
    """[T, ...]. Minari keeps large images as JPEG, one to a row."""
    array = dataset[()]
    if array.dtype in (object, np.uint8) and array.ndim <= 2 and len(array) and _is_jpeg(array[0]):
        return np.stack([np.asarray(Image.open(io.BytesIO(row.tobytes()))) for row in array])
    if array.dtype.kind not in "biuf":
        raise InputError(f"{dataset.file.filename}: {dataset.name} holds text. offrl reads numbers and images.")
    return array


def _is_jpeg(row: Any) -> bool:
    return isinstance(row, np.ndarray) and row[:4].tobytes() == JPEG_START


def _leaves(node: Any) -> dict[str, np.ndarray]:
    """Arrays [T, width] by name."""
    arrays = {name: _array(dataset) for name, dataset in leaves(node).items()}
    return {name: array.reshape(len(array), math.prod(array.shape[1:])) for name, array in arrays.items()}


def _joined(node: Any) -> np.ndarray:
    """A lone image keeps its shape."""
    if isinstance(node, h5py.Dataset) and image_layout((array := _array(node)).shape[1:]):
        return array
    return np.column_stack(list(_leaves(node).values()))


def _names(arrays: dict[str, np.ndarray]) -> tuple[str, ...]:
    return tuple(column for name, array in arrays.items() for column in numbered(name, array.shape[1]))


def _concatenated(origin: str, episodes: list[dict[str, np.ndarray]], **facts: Any) -> Log:
    if not episodes:
        raise InputError(f"{origin} holds no episodes. Give a file with logged steps.")
    lengths = [len(episode["rewards"]) for episode in episodes]
    check_size(origin, sum(lengths))
    for index, episode in enumerate(episodes):
        if uneven := [k for k, v in episode.items() if len(v) != lengths[index] and k != "final_observations"]:
            raise InputError(
                f"{origin}: in episode {index}, {uneven[0]} and rewards differ in length. Repair or remove it."
            )
    arrays = {name: np.concatenate([episode[name] for episode in episodes]) for name in episodes[0]}
    return Log(origin, ends=ends_of(lengths), **arrays, **facts)  # type: ignore[arg-type]


def read_minari(file: h5py.File, path: Path) -> Log:
    groups = [file[name] for name in natural_order(name for name in file if name.startswith("episode_"))]
    episodes = []
    for group in groups:
        obs = _joined(group["observations"])
        episode = {"observations": obs[:-1], "final_observations": obs[-1:], "actions": _joined(group["actions"])}
        episodes.append(episode | {"rewards": group["rewards"][()], "terminals": group["terminations"][()]})
    log = _concatenated(str(path), episodes, obs_names=_names(_leaves(groups[0]["observations"])))
    if (beside := path.with_name("metadata.json")).exists():
        metadata = json.loads(beside.read_bytes())
        if "action_space" in metadata:
            log.discrete = json.loads(metadata["action_space"])["type"] != "Box"
        if metadata.get("env_spec"):
            env = json.loads(metadata["env_spec"])
            log.gym_id, log.gym_options = env["id"], env.get("kwargs") or {}
        if "ref_min_score" in metadata and "ref_max_score" in metadata:
            log.score_range = metadata["ref_min_score"], metadata["ref_max_score"]
    return log


def read_d3rlpy(file: h5py.File, path: Path) -> Log:
    episodes = []
    parts = [
        name.removeprefix("observations_0")
        for name in natural_order(file)
        if re.fullmatch(r"observations_0(_\d+)?", name)
    ]
    for index in range(int(file["num_episodes"][()])):
        rewards = file[f"rewards_{index}"][()].reshape(-1)
        episodes.append(
            {
                "observations": np.concatenate([_joined(file[f"observations_{index}{part}"]) for part in parts], 1),
                "actions": _joined(file[f"actions_{index}"]),
                "rewards": rewards,
                "terminals": np.full(len(rewards), bool(file[f"terminated_{index}"][()])),
            }
        )
    return _concatenated(str(path), episodes)


def read_robomimic(file: h5py.File, path: Path) -> Log:
    """`dones` may mean success or the last step, and may stay set for several rows: the groups are the episodes."""
    demos = [file["data"][name] for name in natural_order(file["data"])]
    keys = sorted(key for key, node in demos[0]["obs"].items() if node.ndim <= 2) if demos else []

    def vectors(group: h5py.Group) -> dict[str, np.ndarray]:
        return {key: _joined(group[key]) for key in keys}

    episodes = []
    for demo in demos:
        episode = {"actions": demo["actions"][()], "rewards": demo["rewards"][()], "terminals": demo["dones"][()]}
        episode["observations"] = np.column_stack(list(vectors(demo["obs"]).values()))
        if all("next_obs" in other for other in (demo, demos[0])):
            episode["final_observations"] = np.column_stack(list(vectors(demo["next_obs"]).values()))[-1:]
        episodes.append(episode)
    log = _concatenated(str(path), episodes, discrete=False)
    log.obs_names = _names(vectors(demos[0]["obs"]))
    if images := sorted(set(demos[0]["obs"]) - set(keys)):
        log.notes.append(f"Image observations are left out: {', '.join(images)}.")
    return log
