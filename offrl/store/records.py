"""The two stored formats, JSON and safetensors. Both carry a format version and a checksum; nothing is unpickled."""

import errno
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from offrl.core.errors import InputError
from offrl.core.files import staged, write_whole
from offrl.core.ids import digest

FORMAT = 1
Arrays = dict[str, np.ndarray]


def _checksum(body: Any, arrays: Arrays) -> str:
    return digest(body, *(part for name in sorted(arrays) for part in (name, arrays[name])))


def write_record(path: Path, body: Any, arrays: Arrays | None = None, replace: bool = False) -> None:
    """Publish `body`, and in a .safetensors file `arrays` too. Unless `replace`, an existing record stays."""
    arrays = {name: np.ascontiguousarray(array) for name, array in (arrays or {}).items()}
    text = json.dumps({"format": FORMAT, "sha256": _checksum(body, arrays), "body": body}, allow_nan=False)
    if path.suffix == ".json":
        return write_whole(path, text, replace)
    with staged(path, replace) as temporary:
        temporary.touch()  # the library's own file would be readable by its owner alone
        mode = temporary.stat().st_mode
        try:
            safetensors.numpy.save_file(arrays, temporary, {"offrl": text})  # straight from the arrays, with no copy
        except safetensors.SafetensorError as error:
            number = int(found[1]) if (found := re.search(r"os error (\d+)", str(error))) else errno.EIO
            raise OSError(number, os.strerror(number)) from None
        temporary.chmod(mode)


def read_record(path: Path, remedy: str) -> tuple[Any, Arrays]:
    """`remedy` says what to do, besides restoring it, if the file is damaged."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path, or {remedy}.")
    try:
        if path.suffix == ".json":
            envelope, arrays = json.loads(path.read_bytes()), {}
        else:
            with safetensors.safe_open(path, "numpy") as file:
                envelope = json.loads(file.metadata()["offrl"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if envelope["format"] > FORMAT:
            raise InputError(f"{path} has format {envelope['format']}, newer than this offrl reads. Upgrade offrl.")
        if envelope["sha256"] == _checksum(envelope["body"], arrays):
            return envelope["body"], arrays
        cause = "its checksum does not match"
    except (ValueError, KeyError, TypeError, safetensors.SafetensorError):
        cause = "it is cut short, altered or not offrl's"
    raise InputError(f"{path} is damaged: {cause}. Restore it from a backup, or {remedy}.")


REDO = "delete it and repeat the command, which redoes that work"


class Table:
    """Rows by id, in a folder of immutable shards. Work done together is published together, or not at all."""

    def __init__(self, folder: Path, suffix: str = ".json", remedy: str = REDO) -> None:
        """With the suffix .safetensors, rows are arrays."""
        self.folder, self.suffix, self.remedy = folder, suffix, remedy
        self._shards: dict[Path, dict[str, Any]] = {}

    def read(self) -> dict[str, Any]:
        """Where shards overlap, every reader takes the row from the same one."""
        rows: dict[str, Any] = {}
        for path in sorted(self.folder.glob(f"*{self.suffix}")):
            if path not in self._shards:
                body, arrays = read_record(path, self.remedy)
                self._shards[path] = body or arrays
            rows.update(self._shards[path])
        return rows

    def add(self, rows: dict[str, Any]) -> None:
        path = self.folder / f"{digest(sorted(rows))[:16]}{self.suffix}"
        write_record(path, *((rows, None) if self.suffix == ".json" else (None, rows)))


class CheckpointFile:
    """The one record that is replaced: the latest state of unfinished training."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def load(self) -> tuple[dict[str, Any], Arrays] | None:
        try:
            return read_record(self.path, "delete it to start that training again")
        except (InputError, FileNotFoundError):
            if self.path.exists():
                raise
            return None  # never written, or just removed by a process that finished the same work

    def save(self, meta: dict[str, Any], arrays: Arrays) -> None:
        write_record(self.path, meta, arrays, replace=True)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
