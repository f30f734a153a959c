"""Published datasets, in the cache folders of the D4RL and Minari packages."""

import json
import os
import re
from pathlib import Path

from offrl.core.console import say
from offrl.core.d4rl_names import Dataset
from offrl.core.errors import InputError
from offrl.data.checks import checked
from offrl.data.download import DownloadError, download, sha256_of
from offrl.data.log import Log
from offrl.data.read import read_arrays


def _check(path: Path) -> None:
    checked(read_arrays(path))


def read_d4rl(dataset: Dataset, base_url: str) -> Log:
    path = Path(os.environ.get("D4RL_DATASET_DIR", "~/.d4rl/datasets")).expanduser() / Path(dataset.address).name
    if not path.exists():
        say(f"Downloading {path.name} to {path.parent}")
        try:
            download(f"{base_url.rstrip('/')}/{dataset.address}", path, _check)
        except DownloadError as error:
            raise InputError(
                f"Could not download {path.name} ({error}). Put that file in {path.parent}, or add "
                "env.source=collected to use data made on this machine, which is not D4RL's."
            ) from None
    log = read_arrays(path)
    recorded = json.loads(Path(__file__).with_name("d4rl_sha256.json").read_text()).get(path.name)
    if recorded and (found := sha256_of(path)) != recorded:  # not fatal: D4RL has replaced files in place
        log.notes.append(
            f"Warning: the SHA-256 hash of {path} is {found[:12]}, which differs from the recorded {recorded[:12]}. "
            "Scores may not be comparable with published ones. Delete the file to download it again."
        )
    return log


def read_minari_dataset(dataset_id: str, base_url: str) -> Log:
    if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", dataset_id):
        raise InputError(f"env.id={dataset_id} is not a Minari id. Give one such as mujoco/hopper/medium-v0.")
    folder = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser() / dataset_id / "data"
    repository, _, inner = dataset_id.partition("/")
    for name, check in (("main_data.hdf5", _check), ("metadata.json", lambda path: json.loads(path.read_bytes()))):
        if not (folder / name).exists():
            try:
                download(f"{base_url.rstrip('/')}/{repository}/resolve/main/{inner}/data/{name}", folder / name, check)
            except DownloadError as error:
                raise InputError(
                    f"Could not download {name} of {dataset_id} ({error}). Put that file in {folder}, "
                    f"or run `minari download {dataset_id}`. Only Minari's hdf5 storage is read."
                ) from None
    return read_arrays(folder / "main_data.hdf5")
