"""From a reader's rows to Episodes."""

from typing import Any

import numpy as np

from offrl.core.episodes import Episodes
from offrl.core.errors import InputError
from offrl.core.spec import Spec, numbered
from offrl.data.boundaries import find_ends
from offrl.data.checks import checked
from offrl.data.log import MOST_LABELS, Log

MOST_GUESSED_LABELS = 20


def assemble(log: Log, horizon: int | None = None, discount: float = 1.0, discrete: bool | None = None) -> Episodes:
    """`horizon` is the task's step limit, if known; it grows to fit the longest logged episode."""
    log = checked(log)
    ends, last_finished = find_ends(log, horizon)
    starts = np.flatnonzero(np.r_[True, ends])
    terminated = np.zeros_like(ends) if log.terminals is None else log.terminals & ends
    if log.timeouts is not None:
        terminated &= ~log.timeouts
    horizon = max(horizon or 1, int(np.diff(starts).max()))
    if horizon == 1:
        terminated = np.ones_like(ends)
    if discrete is None:
        discrete = log.discrete if log.discrete is not None else _looks_discrete(log)
    if log.action_words and not discrete:
        raise InputError(f"{log.origin}: the actions are text, so they cannot be continuous. Drop env.action_type.")
    actions, labels = _labelled(log) if discrete else (log.actions.astype(np.float32), None)
    spec = Spec(
        image=log.image,
        obs_names=("image",) if log.image else log.obs_names or numbered("obs", log.observations.shape[1]),
        categories=log.categories,
        action_names=log.action_names or numbered("action", log.actions.shape[1]),
        labels=labels,
        horizon=horizon,
        discount=discount,
    )
    frames, successor = _frames(log, ends, terminated)
    finished = np.r_[np.ones(len(starts) - 2, dtype=bool), last_finished]
    propensities = None if log.propensities is None else log.propensities.astype(float)
    return Episodes(
        spec, frames, successor, actions, log.rewards.astype(float), terminated, starts, finished, propensities
    )


def _frames(log: Log, ends: np.ndarray, terminated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nothing follows a terminal row, whatever the file says: it is often another episode's start."""
    obs = log.observations.astype(np.uint8 if log.image else np.float32, copy=False)
    successor = np.arange(len(obs)) + ~ends
    if log.final_observations is not None:
        apart, extra = ends & ~terminated, log.final_observations[~terminated[ends]]
    elif log.next_observations is not None:
        stated = log.next_observations.astype(obs.dtype, copy=False)
        continues = np.r_[(stated[:-1] == obs[1:]).all(1), False]
        apart = ~continues & ~terminated
        extra = stated[apart]
    else:
        return np.ascontiguousarray(obs), successor
    successor[apart] = len(obs) + np.arange(len(extra))
    return np.concatenate([obs, extra.astype(obs.dtype)]), successor


def _looks_discrete(log: Log) -> bool:
    if log.action_words:
        return True
    if (log.actions % 1 if log.actions.dtype.kind == "f" else np.zeros(1)).any():
        return False
    count = len(_distinct(log.actions)[0])
    discrete = count <= (MOST_GUESSED_LABELS if log.propensities is None else MOST_LABELS)
    guess, other = ("discrete", "continuous") if discrete else ("continuous", "discrete")
    log.notes.append(
        f"Actions are whole numbers with {count:,} values, taken as {guess}. Overrule: env.action_type={other}."
    )
    return discrete


def _distinct(actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows in sorted order, and which one each row is. Column by column is far quicker than axis=0."""
    which = np.zeros(len(actions), dtype=np.int64)
    for column in actions.T:
        values = np.unique(column)
        which = which * len(values) + np.searchsorted(values, column)
        which = np.searchsorted(np.unique(which), which)
    rows = np.empty((which.max() + 1, actions.shape[1]), actions.dtype)
    rows[which] = actions
    return rows, which


def _labelled(log: Log) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Indices [N, 1] into the labels that were logged. Several action columns make joint labels."""
    rows, which = _distinct(log.actions)
    if len(rows) > MOST_LABELS:
        raise InputError(
            f"{log.origin} has {len(rows):,} different actions; the limit for discrete ones is {MOST_LABELS:,}. "
            "Use env.action_type=continuous, or group them."
        )

    def spelled(column: int, value: float) -> Any:
        if column in log.action_words:
            return log.action_words[column][int(value)]
        return int(value) if value % 1 == 0 else value

    labels = [[spelled(column, value) for column, value in enumerate(row)] for row in rows.tolist()]
    return which[:, None], tuple(label if len(label) > 1 else label[0] for label in labels)
