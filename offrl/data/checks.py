"""Shapes and values that every log must have, whatever its format."""

from dataclasses import replace

import numpy as np

from offrl.core.errors import InputError
from offrl.core.spec import image_layout
from offrl.data.log import Log, check_size

_MATRICES = ("observations", "next_observations", "final_observations", "actions")
_FLAGS = ("terminals", "timeouts")
_VECTORS = ("rewards", "propensities", *_FLAGS)
_LARGEST = float(np.finfo(np.float32).max)


def checked(log: Log) -> Log:
    """`log` with matrices [N, width], vectors [N], boolean flags and finite numbers; or an error that says where."""
    present = {name: getattr(log, name) for name in _MATRICES + _VECTORS if getattr(log, name) is not None}
    image = log.image or image_layout(np.shape(log.observations)[1:])
    if image:
        present |= {k: _pixel_rows(log.origin, k, np.asarray(v)) for k, v in present.items() if "observations" in k}
    arrays = {name: _shaped(log.origin, name, np.asarray(array)) for name, array in present.items()}
    obs = arrays["observations"]
    if not len(obs):
        raise InputError(f"{log.origin} holds no rows. Give a file with logged steps.")
    check_size(log.origin, len(obs), obs.shape[1], pixels=bool(image))
    for name, array in arrays.items():
        if len(array) != len(obs) and name != "final_observations":
            raise InputError(
                f"{log.origin}: {name} has {len(array):,} rows but observations has {len(obs):,}. "
                "Give every array one row a step."
            )
        if name.endswith("observations") and array.shape[1] != obs.shape[1]:
            raise InputError(f"{log.origin}: {name} has shape {array.shape}, unlike observations {obs.shape}.")
        if array.dtype.kind == "f" and not -_LARGEST <= float(array.min()) <= float(array.max()) <= _LARGEST:
            _refuse(log.origin, name, array, ~(np.abs(array.astype(float)) <= _LARGEST), "a finite number")
        if name in _FLAGS:
            _refuse(log.origin, name, array, (array != 0) & (array != 1), "0 or 1")
            arrays[name] = array.astype(bool)
        if name == "propensities":
            _refuse(log.origin, name, array, (array <= 0) | (array > 1), "a probability in (0, 1]")
    return replace(log, image=image, **arrays)  # type: ignore[arg-type]


def _pixel_rows(origin: str, name: str, array: np.ndarray) -> np.ndarray:
    rows = _shaped(origin, name, array.reshape(len(array), int(np.prod(array.shape[1:]))))
    if rows.dtype not in (np.uint8, bool):
        _refuse(origin, name, rows, ~((rows >= 0) & (rows <= 255)) | (rows % 1 != 0), "a pixel from 0 to 255")
    return rows.astype(np.uint8, copy=False)


def _shaped(origin: str, name: str, array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{origin}: {name} holds {array.dtype} values. Store numbers there, or use a table for text.")
    if name in _MATRICES and array.ndim in (1, 2) and 0 not in array.shape[1:]:
        return array if array.ndim == 2 else array[:, None]
    if name in _VECTORS and array.ndim >= 1 and array.shape[1:] in ((), (1,)):
        return array.reshape(-1)
    wanted = "[rows, columns]" if name in _MATRICES else "[rows]"
    raise InputError(f"{origin}: {name} has shape {array.shape}. Reshape it to {wanted}.")


def _refuse(origin: str, name: str, array: np.ndarray, bad: np.ndarray, wanted: str) -> None:
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        where = f"row {place[0]}" + (f", column {place[1]}" if len(place) > 1 else "")
        value = "NaN" if np.isnan(array[place]) else array[place]
        raise InputError(
            f"{origin}: {name} holds {value} in {where} (counting from 0), where {wanted} belongs. "
            "Correct it, or remove that episode."
        )
