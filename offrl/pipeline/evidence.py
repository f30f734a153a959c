"""What a strategy is told about stored policies."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from offrl.core.errors import InputError, OffrlError
from offrl.core.ids import digest
from offrl.ope.base import Estimate, for_each
from offrl.pipeline.estimating import AT_ONCE, Logs
from offrl.pipeline.replay import MOST_POLICIES
from offrl.policies.acting import actions_on
from offrl.select.base import Evidence, Strategy
from offrl.select.kernel import PROBES, distances, where_policies_disagree


def probe_actions(logs: Logs, policies: Sequence[str]) -> np.ndarray:
    """[K, probes, dim]: every policy on the same logged states, with the same noise."""
    table = logs.pool.table("probes", digest(logs.visible, PROBES)[:16], suffix=".safetensors")
    known = table.read()
    missing = [policy for policy in policies if policy not in known]
    for chunk in (missing[start : start + AT_ONCE] for start in range(0, len(missing), AT_ONCE)):
        rows = np.sort(np.random.default_rng(0).permutation(logs.episodes.transitions)[:PROBES])
        loaded = [logs.pool.load(policy) for policy in chunk]
        act = partial(actions_on, episodes=logs.episodes, frames=rows)
        table.add(dict(zip(chunk, for_each(loaded, logs.runtime, act))))
    known = table.read()
    return np.stack([known[policy] for policy in policies])


def kernel_distances(strategy: Strategy, actions: np.ndarray) -> np.ndarray:
    return distances(where_policies_disagree(actions) if strategy.probes == "disagreement" else actions)


def evidence_for(
    strategy: Strategy, logs: Logs, policies: Sequence[str], estimates: Sequence[Sequence[Estimate]]
) -> Evidence:
    """`estimates` holds a list for each estimator."""
    values = np.array([[e.value for e in column] for column in estimates] or [[None] * len(policies)], dtype=float).T
    if estimates and np.isnan(values[:, 0]).all() and not strategy.spends:
        raise InputError(
            f"method={strategy.name} can rank none of the policies: {estimates[0][0].note}. Use method=ope ope=fqe."
        )
    proxy = tuple(column[0].proxy for column in estimates) or (False,)
    if not strategy.uses_kernel:
        return Evidence(values, proxy)
    if len(policies) > MOST_POLICIES:
        raise InputError(
            f"The pool has {len(policies):,} policies; method={strategy.name} takes {MOST_POLICIES:,}. Use method=ope."
        )
    actions = probe_actions(logs, policies)
    if not (sane := np.isfinite(actions).all((1, 2))).all():
        raise OffrlError(
            f"The policy {policies[sane.argmin()]} outputs NaN. Train into another root= with a lower algo.lr."
        )
    return Evidence(values, proxy, kernel_distances(strategy, actions))
