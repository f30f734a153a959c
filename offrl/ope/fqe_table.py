"""Fitted Q evaluation with a table for a critic: dynamic programming in the count-based model."""

import numpy as np

from offrl.core.episodes import Episodes
from offrl.dynamics.counts import CountModel
from offrl.ope.fqe_critics import endings, returns_to_go


def table_values(
    episodes: Episodes, fit_on: np.ndarray | None, probabilities: np.ndarray, rows: np.ndarray, pessimistic: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Q of the logged action and V of the policy's at `rows`, each [M, rows], for probabilities [M, S, A].

    Counts are pooled over time, and values follow the time remaining. An action never tried in a state is worth the
    worst logged outcome if `pessimistic`, and otherwise what the logs earned from that state.
    """
    spec, state, fitted = episodes.spec, episodes.distinct_frames[1], episodes.rows_of(fit_on)
    at_horizon = (episodes.time == spec.horizon - 1) & ~episodes.terminated  # the clock ended these, not the state
    model = CountModel.fit(episodes, fitted, endings(episodes, timed=True) & ~at_horizon)
    logged, visits = returns_to_go(episodes, spec.discount)[fitted], model.counts.sum(1)
    usual = (np.bincount(state[fitted], logged, len(visits)) + logged.mean()) / (visits + 1)
    guess = np.full_like(usual, logged.min()) if pessimistic else usual
    untried, policy = (
        (model.counts == 0)[..., None],
        np.ascontiguousarray(probabilities.transpose(1, 2, 0), dtype=float),
    )
    order = np.argsort(episodes.time[rows], kind="stable")
    edges = np.searchsorted(episodes.time[rows][order], np.arange(spec.horizon + 1))
    values, found = np.zeros((len(visits), len(probabilities))), np.zeros((2, len(rows), len(probabilities)))
    for time in reversed(range(spec.horizon)):
        q = np.where(untried, guess[:, None, None], model.rewards[..., None] + spec.discount * model.expected(values))
        values = np.einsum("sam,sam->sm", q, policy)
        now = order[edges[time] : edges[time + 1]]
        found[:, now] = q[state[rows[now]], episodes.actions[rows[now], 0]], values[state[rows[now]]]
    return found[0].T, found[1].T
