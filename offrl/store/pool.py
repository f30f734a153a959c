"""The folder of everything made from one dataset."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from offrl.core.episodes import Episodes
from offrl.core.ids import work_id
from offrl.core.policy import Policy
from offrl.core.spec import Spec
from offrl.store.policy_file import read_policy
from offrl.store.records import CheckpointFile, Table, read_record, write_record

RETRAIN = "delete it and repeat the train command, with env= given"


@dataclass(frozen=True)
class Stored:
    """A selectable policy, and the record of the run that made it."""

    id: str
    step: int
    run: dict[str, Any]


def policy_id(run_id: str, step: int) -> str:
    return f"{run_id}-{step}"


class Pool:
    """`env` describes the task in JSON: name, source, spec, simulator, data hash."""

    def __init__(self, folder: Path, env: dict[str, Any], episodes: Episodes | None = None) -> None:
        self.folder, self.env, self.spec = folder, env, Spec.model_validate(env["spec"])
        self.runs, self.split_runs = Table(folder / "runs"), Table(folder / "split_runs")
        self.curves = Table(folder / "curves", ".safetensors")
        self._episodes, self._tables = episodes, dict[tuple[str, ...], Table]()

    @classmethod
    def of(cls, root: Path, env: dict[str, Any], episodes: Episodes) -> "Pool":
        """The pool for these logs. Nothing is written until `create`."""
        env = env | {"spec": episodes.spec.model_dump(mode="json"), "data_hash": episodes.content_hash}
        env |= {"episodes": len(episodes), "transitions": episodes.transitions}
        return cls(root / work_id(env["name"], env["data_hash"], env["spec"], env["simulator"]), env, episodes)

    @classmethod
    def open(cls, folder: Path) -> "Pool":
        return cls(folder, read_record(folder / "pool.json", RETRAIN)[0])

    @staticmethod
    def folders(root: Path) -> list[Path]:
        return sorted(path.parent for path in root.glob("*/pool.json"))

    def create(self) -> None:
        """Keep a copy of the logs, so that the pool outlives the file that it came from."""
        if not (data := self.folder / "episodes.safetensors").exists():
            write_record(data, None, self.episodes.arrays())
        if not (self.folder / "pool.json").exists():
            write_record(self.folder / "pool.json", self.env)

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def episodes(self) -> Episodes:
        if self._episodes is not None:
            return self._episodes
        return Episodes(self.spec, **read_record(self.folder / "episodes.safetensors", RETRAIN)[1])

    def table(self, *names: str, suffix: str = ".json") -> Table:
        return self._tables.setdefault(names, Table(self.folder.joinpath(*names), suffix))

    def checkpoint(self, name: str) -> CheckpointFile:
        return CheckpointFile(self.folder / "checkpoints" / f"{name}.safetensors")

    def shelf(self, name: str) -> CheckpointFile:
        return CheckpointFile(self.folder / "models" / f"{name}.safetensors")

    def policy_path(self, policy: str) -> Path:
        return self.folder / "policies" / f"{policy}.safetensors"

    def load(self, policy: str) -> Policy:
        return read_policy(self.policy_path(policy))

    def policies(self) -> list[Stored]:
        """Every policy that may be selected: not from a split, and not from a run that diverged."""
        runs = self.runs.read()
        return [stored for run_id in sorted(runs) for stored in snapshots_of(runs[run_id])]


def snapshots_of(run: dict[str, Any]) -> Iterator[Stored]:
    """The last step's first."""
    if run["status"] == "ok":
        yield from (Stored(policy_id(run["id"], step), step, run) for step in reversed(run["snapshots"]))


def final_policy(run: dict[str, Any]) -> str | None:
    """None if the run diverged."""
    return next((stored.id for stored in snapshots_of(run)), None)
