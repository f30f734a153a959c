"""The count-based model of logs whose observations repeat."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from offrl.core.episodes import Episodes
from offrl.core.errors import InputError

MOST_STATES = 5000
GLIMPSE = 4 * MOST_STATES


def _few_states(episodes: Episodes) -> bool:
    if episodes.spec.image:
        return False
    glimpse = np.unique(episodes.frames[:GLIMPSE], axis=0)  # spares sorting a million continuous rows
    return len(glimpse) <= MOST_STATES and len(episodes.distinct_frames[0]) <= MOST_STATES


def is_tabular(episodes: Episodes) -> bool:
    """Whether counting is a sound way to model these logs: a state is seen five times on average."""
    return (
        episodes.spec.discrete
        and _few_states(episodes)
        and 5 * len(episodes.distinct_frames[0]) <= episodes.transitions
    )


def require_few_states(episodes: Episodes, what: str, alternative: str) -> None:
    if not (episodes.spec.discrete and _few_states(episodes)):
        raise InputError(
            f"{what} counts visits, so it needs discrete actions and at most {MOST_STATES:,} different observations. "
            f"Use {alternative}."
        )


def visit_counts(episodes: Episodes, rows: np.ndarray) -> np.ndarray:
    """[S, A] over `episodes.distinct_frames`."""
    keys, state = episodes.distinct_frames
    width = episodes.spec.action_width
    return np.bincount(state[rows] * width + episodes.actions[rows, 0], minlength=len(keys) * width).reshape(-1, width)


@dataclass(frozen=True)
class CountModel:
    counts: np.ndarray  # [S, A]
    rewards: np.ndarray  # [S, A] means
    transitions: scipy.sparse.csr_array  # [S * A, S]; what a row lacks of 1 is the chance of ending

    @classmethod
    def fit(cls, episodes: Episodes, rows: np.ndarray, ending: np.ndarray) -> "CountModel":
        """From `rows`, which may repeat. `ending` [N] marks the rows that nothing follows.

        A row with an unknown successor counts towards the reward, and says nothing of the transition.
        """
        state, counts = episodes.distinct_frames[1], visit_counts(episodes, rows)
        pair = state[rows] * counts.shape[1] + episodes.actions[rows, 0]
        rewards = np.bincount(pair, episodes.rewards[rows], counts.size).reshape(counts.shape) / np.maximum(counts, 1)
        moves = episodes.has_successor[rows] & ~ending[rows]
        informative = np.bincount(pair, moves | ending[rows], counts.size)
        entries = 1 / informative[pair[moves]], (pair[moves], state[episodes.successor[rows[moves]]])
        return cls(counts, rewards, scipy.sparse.csr_array(entries, shape=(counts.size, len(counts))))

    def expected(self, values: np.ndarray) -> np.ndarray:
        """[S, A, ...] of the next state's `values` [S, ...]."""
        return (self.transitions @ values).reshape(*self.counts.shape, *values.shape[1:])
