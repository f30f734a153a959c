"""The right reader for a path or an object."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from offrl.core.errors import InputError
from offrl.data.arrays import read_flat
from offrl.data.grouped import read_d3rlpy, read_minari, read_robomimic
from offrl.data.log import MOST_BYTES, Log
from offrl.data.roles import Columns

FORMATS = "CSV, TSV, Parquet, xlsx, npz, hdf5, a Minari folder, or a folder of tables"
_DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)


def read_object(data: Any, columns: Columns) -> Log:
    if isinstance(data, Mapping) and "observations" in data:
        return read_flat(data, "the arrays")
    from offrl.data.tables import read_frame

    return read_frame(data, columns)


def read_path(path: Path, columns: Columns) -> Log:
    if not path.exists():
        raise InputError(f"env.path={path} does not exist. Give the path of {FORMATS}.")
    path = next((inner for inner in (path / "data/main_data.hdf5", path / "main_data.hdf5") if inner.exists()), path)
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES >> 30} GiB, the limit. Keep fewer episodes.")
    if path.suffix.lower() not in (".npz", ".hdf5", ".h5", ".hdf") or path.is_dir():
        return _read_tables(path, columns)
    return read_arrays(path)


def read_arrays(path: Path) -> Log:
    """An npz file, or else hdf5."""
    try:
        if path.suffix.lower() == ".npz":
            with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as arrays:
                return read_flat(arrays, str(path))
        with h5py.File(path, "r", locking=False) as file:
            if "num_episodes" in file:
                return read_d3rlpy(file, path)
            if any(name.startswith("episode_") and name[8:].isdecimal() for name in file):
                return read_minari(file, path)
            return (
                read_robomimic(file, path) if isinstance(file.get("data"), h5py.Group) else read_flat(file, str(path))
            )
    except _DAMAGE as error:
        raise _unreadable(path, error) from None


def _read_tables(path: Path, columns: Columns) -> Log:
    import fastexcel
    import polars as pl

    from offrl.data.sheets import TABLE_SUFFIXES
    from offrl.data.tables import read_folder, read_table

    inside = [p for p in path.iterdir() if not p.name.startswith((".", "~$"))] if path.is_dir() else [path]
    tables = [p for p in inside if p.suffix.lower() in TABLE_SUFFIXES]
    tables = [p for p in tables if p.suffix.lower() != ".txt"] or tables  # beside other tables, it is a read-me
    if not tables:
        raise InputError(f"env.path={path} is not in a format that offrl reads. Give {FORMATS}.")
    try:
        return read_folder(path, tables, columns) if path.is_dir() else read_table(path, columns)
    except (pl.exceptions.PolarsError, fastexcel.FastExcelError, *_DAMAGE) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> InputError:
    cause = (str(error).splitlines() or [type(error).__name__])[0][:200]
    return InputError(f"{path} cannot be read ({cause}). It may be truncated or damaged: save or copy it again.")
