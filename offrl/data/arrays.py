"""Flat arrays, one row a step: D4RL's hdf5 and npz, d3rlpy 1.x, and dictionaries from Python."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from offrl.core.errors import InputError
from offrl.data.log import Log, check_size

REQUIRED = ("observations", "actions", "rewards")
COLLECTED = "collected_by_offrl"
OPTIONAL = ("terminals", "timeouts", "next_observations", "propensities")


def read_flat(source: Mapping[str, Any], origin: str) -> Log:
    if missing := [name for name in REQUIRED if name not in source]:
        raise InputError(
            f"{origin} has no {missing[0]!r}; it holds {sorted(source)[:12]}. "
            f"Store {', '.join(REQUIRED)} and terminals, one row a step."
        )
    observations = source["observations"]
    if shape := getattr(observations, "shape", None):
        check_size(origin, shape[0], int(np.prod(shape[1:])), pixels=len(shape) > 2)
    arrays = {name: np.asarray(source[name]) for name in REQUIRED[1:] + OPTIONAL if name in source}
    log = Log(origin, np.asarray(observations), **arrays)  # type: ignore[arg-type]
    log.collected = COLLECTED in source
    if "episode_terminals" in source:  # d3rlpy 1.x, whose `terminals` may flag two rows for one fall
        log.timeouts = np.asarray(source["episode_terminals"]).reshape(-1) != 0
        if log.terminals is not None and log.terminals.size == log.timeouts.size:
            log.terminals = log.timeouts & (log.terminals.reshape(-1) != 0)
            log.timeouts &= ~log.terminals
        if "discrete_action" in source:
            log.discrete = bool(np.asarray(source["discrete_action"]))
    return log
