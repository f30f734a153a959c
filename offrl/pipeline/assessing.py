"""How good the winner is, by the least biased evidence at hand, and whether it beats the logs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from offrl.core.episodes import Episodes
from offrl.engine.runtime import Runtime
from offrl.ope.base import LEVEL, Estimate
from offrl.pipeline.estimating import WEIGHTS_HORIZON, Logs, reserve
from offrl.pipeline.online import Trial
from offrl.store.pool import Pool

HOLDOUT_BOOTSTRAPS = 16
FEWEST_FOR_FQE = 20  # held-out episodes


@dataclass(frozen=True)
class Assessment:
    interval: str  # the source of the bounds: holdout, online, posterior or selection_biased
    estimate: Estimate


def mean_estimate(returns: np.ndarray) -> Estimate:
    """With Student's interval."""
    mean, count = float(np.mean(returns)), len(returns)
    if count < 2 or not np.ptp(returns):
        return Estimate(mean, note=f"no interval: {count} return{'s' * (count > 1)} showed no spread")
    reach = float(stdtrit(count - 1, (1 + LEVEL) / 2) * np.std(returns, ddof=1) / np.sqrt(count))
    return Estimate(mean, mean - reach, mean + reach)


def online_assessment(trial: Trial) -> Assessment | None:
    winner = trial.choices[-1]
    if trial.confirmations:
        return Assessment("online", mean_estimate(np.array(trial.confirmations)))
    if trial.belief:
        index, belief = trial.policies.tolist().index(winner), trial.belief
        mean, low, high = (float(part[index]) for part in (belief.mean, belief.low, belief.high))
        return Assessment("posterior", Estimate(mean, low, high))
    if seen := [episode_return for policy, episode_return in trial.episodes if policy == winner]:
        return Assessment("selection_biased", mean_estimate(np.array(seen)))
    return None


def holdout_assessment(pool: Pool, runtime: Runtime, holdout: dict[str, Any], policy: str) -> Assessment:
    """Score the one final policy on the reserved episodes, with an interval only where one is known to cover."""
    logs, held, spec = Logs(pool, runtime), reserve(pool, holdout).validation, pool.spec

    def estimate(**choice: Any) -> Estimate:
        return logs.estimate(logs.estimator(choice), [policy], held)[0]

    short = spec.horizon <= WEIGHTS_HORIZON
    if spec.discrete and pool.episodes.finished[held].sum() >= 2:
        weighted = estimate(name="cwpdis" if spec.horizon > 1 else "wis")  # WIS over-counts episodes that end early
        if weighted.value is not None and (short or (weighted.ess or 0) >= FEWEST_FOR_FQE):
            return Assessment("holdout", weighted)
        reason = "too few reserved episodes follow this policy"
    elif short and len(held) >= FEWEST_FOR_FQE:
        return Assessment("holdout", estimate(name="fqe", bootstraps=HOLDOUT_BOOTSTRAPS))
    else:
        reason = (
            f"only {len(held)} episodes were reserved"
            if short
            else f"FQE's bias over {spec.horizon:,} steps is unknown"
        )
    return Assessment("holdout", replace(estimate(name="fqe"), note=f"no interval: {reason}"))


def behaviour_of(episodes: Episodes) -> Estimate | None:
    return mean_estimate(episodes.returns[episodes.finished]) if episodes.finished.any() else None


def verdict(assessment: Assessment, behaviour: Estimate | None) -> tuple[bool, str]:
    """Whether an improvement on the logged behaviour is shown, and a sentence that says so."""
    winner, cannot = assessment.estimate, "The data cannot show an improvement on the logged behaviour"
    if assessment.interval == "selection_biased":
        return False, f"{cannot}: the estimate also chose the winner, so it is too high on average."
    if winner.proxy or winner.low is None or winner.high is None:
        return False, f"{cannot}: there is no interval for the winner's value. A few real episodes would tell."
    if behaviour is None or behaviour.low is None or behaviour.high is None:
        return False, f"{cannot}, whose own returns are too few or too alike."
    if winner.low > behaviour.high:
        return True, "The winner improves on the logged behaviour: the two intervals do not overlap."
    if winner.high < behaviour.low:
        return False, "The winner is worse than the logged behaviour: the two intervals do not overlap."
    return False, f"{cannot}: the two intervals overlap."
