"""One selection: what was frozen at its start, the online episodes that it spent, and its latest result."""

import time
from pathlib import Path
from typing import Any

from offrl.core.errors import InputError
from offrl.store.records import Table, read_record, write_record

PAID_FOR = "delete it; the episodes that it held will be run again"


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, folder.name
        self.episodes = Table(folder / "episodes", remedy=PAID_FOR)
        self.transitions = Table(folder / "transitions", ".safetensors", PAID_FOR)  # kept only for refits

    @classmethod
    def all_in(cls, pool_folder: Path) -> list["Study"]:
        return [cls(path.parent) for path in sorted(pool_folder.glob("studies/*/study.json"))]

    def exists(self) -> bool:
        return (self.folder / "study.json").exists()

    def freeze(self, plan: dict[str, Any]) -> None:
        if not self.exists():
            write_record(self.folder / "study.json", plan)

    def plan(self) -> dict[str, Any]:
        return read_record(self.folder / "study.json", "start another study")[0]

    def conclude(self, result: dict[str, Any]) -> None:
        """A summary for `list`, `report` and `export`. It can be rebuilt, so a newer one replaces it."""
        write_record(self.folder / "outcome.json", {"time": time.time(), "result": result}, replace=True)

    def outcome(self) -> dict[str, Any] | None:
        path = self.folder / "outcome.json"
        return read_record(path, "delete it and repeat the command")[0] if path.exists() else None

    # A study with a person in the loop keeps a journal: one record per proposal, and one per return or correction.

    def proposals(self) -> list[str]:
        """The policy proposed for each episode."""
        paths = sorted(self.folder.glob("asked/*.json"))
        return [policy for path in paths for policy in read_record(path, "start another study")[0]]

    def propose(self, first_episode: int, policies: list[str]) -> None:
        write_record(self.folder / "asked" / f"{first_episode:06d}.json", policies)

    def told(self) -> dict[int, dict[str, Any]]:
        """The latest entry for each episode, by its number from 1."""
        paths = sorted(self.folder.glob("told/*.json"))
        return {int(path.stem[:6]): read_record(path, "delete it and tell that return again")[0] for path in paths}

    def tell(self, episode: int, entry: dict[str, Any], correction: bool) -> None:
        earlier = [int(path.stem[7:]) for path in self.folder.glob(f"told/{episode:06d}-*.json")]
        path = self.folder / "told" / f"{episode:06d}-{max(earlier) + 1 if correction else 0:04d}.json"
        write_record(path, entry)
        if read_record(path, "tell that return again")[0] != entry:
            raise InputError(f"Someone else recorded episode {episode} at the same moment. Check it with `offrl ask`.")
