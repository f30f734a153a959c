"""Where one episode ends and the next begins."""

import numpy as np

from offrl.core.errors import InputError
from offrl.data.log import Log


def find_ends(log: Log, limit: int | None) -> tuple[np.ndarray, bool]:
    """Each episode's last row [N], and whether the final episode finished. Says in `log.notes` what it inferred."""
    if log.ends is not None:
        return log.ends, True
    rows = len(log.rewards)
    ends = np.zeros(rows, dtype=bool)
    for flags in (log.terminals, log.timeouts):
        ends |= False if flags is None else flags
    flagged = ends.copy()
    if log.timeouts is None and log.next_observations is not None:
        ends |= _breaks(log, flagged)
    elif log.terminals is None and log.timeouts is None and limit is None:
        return _unmarked(log), True
    lengths = np.diff(np.flatnonzero(np.r_[True, ends[:-1], True]))
    time = np.arange(rows) - np.repeat(lengths.cumsum() - lengths, lengths)
    if limit and (log.timeouts is None or not log.timeouts.any()):
        ends |= (time + 1) % limit == 0
    inferred = ends & ~flagged
    if inferred.any():
        log.notes.append(
            f"No time-outs are flagged. {inferred.sum():,} were found from breaks in observations or the step limit."
        )
    finished = bool(ends[-1] or (inferred.any() and time[-1] == time[inferred].max()))
    if not finished:
        log.notes.append("The last episode has no end flag. It is kept for training, but not in return statistics.")
    ends[-1] = True
    return ends, finished


def _breaks(log: Log, flagged: np.ndarray) -> np.ndarray:
    assert log.next_observations is not None
    breaks = np.r_[~np.isclose(log.next_observations[:-1], log.observations[1:], 1e-5, 1e-7).all(1), False] & ~flagged
    if breaks.mean() > 0.5:
        raise InputError(
            f"{log.origin}: most rows do not start where the row before ended (first at row {breaks.argmax() + 1}), "
            "so they are not in episode order. Save them in order, or add time-out flags."
        )
    # A single row between two breaks is a stray from some other episode, not an episode that timed out at once.
    stray = breaks & np.r_[breaks[1:-1], ~flagged[-1], False]
    if stray.any():
        log.notes.append(f"{stray.sum():,} stray rows follow on from no other. Each joins the episode before it.")
    return breaks & ~stray


def _unmarked(log: Log) -> np.ndarray:
    """Nothing marks episodes: the rows are one-step decisions if no row says anything about the next."""
    obs = log.observations[:100_001, :: 1 + log.observations.shape[1] // 200].astype(float)
    now, following = np.column_stack([obs, log.actions[: len(obs)]])[:-1], obs[1:]
    independent = False
    if len(now) >= 30:
        scores = [(x - x.mean(0)) / np.maximum(x.std(0), 1e-30) for x in (now, following)]
        independent = np.abs(scores[0].T @ scores[1]).max() / len(now) < min(0.5, 0.2 + 4 / len(now) ** 0.5)
    guess = "each row is taken as a one-step episode" if independent else "all rows are taken as one episode"
    log.notes.append(
        f"Nothing marks episodes, and observations {'do not ' if independent else ''}follow on from the row before: "
        f"{guess}. Add an episode column, or set env.horizon=N to cut every N rows (1 for one-step decisions)."
    )
    ends = np.full(len(log.rewards), independent)
    ends[-1] = True
    return ends
