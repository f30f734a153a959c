"""Policies made elsewhere, with stored returns standing in for a simulator."""

import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from offrl.core.errors import InputError
from offrl.core.ids import derive_seed, digest
from offrl.pipeline.online import Draw

MOST_POLICIES = 5000
SHAPES = {"names": "[K]", "ope": "[K]", "actions": "[K, states, dim]", "returns": "[K, n]"}


@dataclass(frozen=True)
class Replay:
    names: list[str]
    ope: np.ndarray  # [K, estimators]
    actions: np.ndarray
    returns: np.ndarray
    proxy: tuple[bool, ...]

    @cached_property
    def truth(self) -> np.ndarray:
        return self.returns.mean(1, dtype=float)

    def content_hash(self) -> str:
        return digest(self.names, self.ope, self.actions, self.returns)

    def draw(self, seed: int) -> Draw:
        return lambda keys: [
            self.returns[key[1], derive_seed("replay", seed, *key) % self.returns.shape[1]] for key in keys
        ]


def read_replay(path: Path) -> Replay:
    if not path.is_file():
        raise InputError(f"replay={path} does not exist. Give an .npz with {', '.join(SHAPES)}.")
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            arrays = {name: file[name] for name in (*SHAPES, "proxy") if name in file}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read ({error}). Save it again with numpy.savez, without objects.") from None
    if missing := [name for name in SHAPES if name not in arrays]:
        raise InputError(f"{path} has no {missing[0]!r}. Store {', '.join(f'{k} {v}' for k, v in SHAPES.items())}.")
    count = arrays["names"].size
    if count > MOST_POLICIES:
        raise InputError(f"{path} has {count:,} policies; the limit is {MOST_POLICIES:,}. Keep fewer.")
    for name, ranks in (("names", (1,)), ("ope", (1, 2)), ("actions", (2, 3)), ("returns", (2,))):
        array = arrays[name]
        if array.ndim not in ranks or len(array) != count or not array.size:
            raise InputError(f"{path}: {name} has shape {array.shape}. Make it {SHAPES[name]}, with K = {count} names.")
        if name != "names" and (array.dtype.kind not in "biuf" or not np.isfinite(array).all()):
            row = 0 if array.dtype.kind not in "biuf" else np.argwhere(~np.isfinite(array))[0, 0]
            raise InputError(
                f"{path}: {name} holds NaN, infinity or text in row {row}. Correct it, or drop that policy."
            )
    ope = arrays["ope"].reshape(count, -1).astype(float)
    proxy = tuple(np.resize(arrays.get("proxy", False), ope.shape[1]).astype(bool).tolist())
    names = [
        name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in arrays["names"].tolist()
    ]
    return Replay(names, ope, np.atleast_3d(arrays["actions"]), arrays["returns"].astype(float), proxy)
