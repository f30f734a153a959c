"""What a command leaves in its `out` folder."""

import json
import math
import os
import platform
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from offrl.core.errors import InputError
from offrl.core.files import write_whole
from offrl.pipeline.jobs import Job
from offrl.pipeline.pools import root_of
from offrl.pipeline.selection import Selection
from offrl.store.pool import Pool

Result = dict[str, Any]
PACKAGES = ("offrl", "torch", "numpy", "scipy", "gymnasium", "mujoco")
_versions: dict[str, str] = {}


def plain(value: Any) -> Any:
    """As JSON holds it: NaN becomes null."""
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return (
        value
        if value is None or isinstance(value, str | int)
        else str(value)
        if isinstance(value, Path)
        else type(value).__name__
    )


def check_writable(job: Job) -> None:
    """Before the work rather than after it."""
    for key, given in (("root", job.root), ("out", job.out)):
        path = Path(given or job.root).expanduser().absolute()
        nearest = next(folder for folder in (path, *path.parents) if folder.exists())
        if not nearest.is_dir():
            raise InputError(f"{key}={given} cannot be a folder, because {nearest} is a file. Give another {key}=.")
        if key == "out" and not os.access(nearest, os.W_OK):
            raise InputError(
                f"{nearest} is read-only. Give another {'out' if given else 'root'}=, or allow writing there."
            )


def new_folder(parent: Path, command: str) -> Path:
    """Making the folder is what claims its number, so that no two commands share one."""
    parent.mkdir(parents=True, exist_ok=True)
    number = len(list(parent.glob(f"{command}-*")))
    while True:
        try:
            (folder := parent / f"{command}-{(number := number + 1):03d}").mkdir()
            return folder
        except FileExistsError:
            continue


def out_folder(job: Job, command: str, pool: Pool | None) -> Path:
    if job.out:
        return Path(job.out).expanduser().absolute()
    return new_folder((pool.folder if pool else root_of(job)) / "results", command)


def data_label(pool: Pool) -> Result:
    return {"pool": str(pool.folder), **{key: pool.env[key] for key in ("name", "source", "data_hash", "notes")}}


def normalised(pool: Pool, value: float | None) -> float | None:
    """D4RL's score: 0 for a random policy and 100 for its expert."""
    if value is None or not pool.env["score_range"]:
        return None
    low, high = pool.env["score_range"]
    return 100 * (value - low) / (high - low)


def write_result(out: Path, job: Job, result: Result, pool: Pool | None, resolved: Result | None = None) -> Result:
    """result.json comes last, so that its presence means that the command finished."""
    result = plain(result | ({"data": data_label(pool)} if pool else {}) | {"out": out})
    _versions.update(
        {name: version(name) for name in PACKAGES if name not in _versions}, python=platform.python_version()
    )
    provenance = {
        "versions": _versions,
        "data_hash": result.get("data", {}).get("data_hash"),
        "time": time.strftime("%FT%T%z"),
    }
    config = {field.alias or name: getattr(job, name) for name, field in type(job).model_fields.items()}
    for name, content in (
        ("config", config | {"resolved": resolved or {}}),
        ("provenance", provenance),
        ("result", result),
    ):
        write_whole(out / f"{name}.json", json.dumps(plain(content), indent=1, ensure_ascii=False) + "\n")
    return result


def write_selection(out: Path, selection: Selection, result: Result) -> Result:
    """Write regret.csv, regret.png and report.html, and add their paths to the result."""
    from offrl.report.pages import study_page
    from offrl.report.plots import regret_plot
    from offrl.report.tables import regret_table

    result = plain(result)
    write_whole(
        out / "regret.csv", regret_table({method.name: selection.regrets(method) for method in selection.methods})
    )
    write_whole(out / "regret.png", plot := regret_plot(result))
    write_whole(out / "report.html", study_page(result, plot))
    return result | {
        "regret_csv": str(out / "regret.csv"),
        "regret_plot": str(out / "regret.png"),
        "report": str(out / "report.html"),
    }
