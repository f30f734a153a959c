"""What a set of logs holds, and what will limit evaluating policies on it."""

from typing import Any

import numpy as np

from offrl.core.episodes import Episodes
from offrl.pipeline.estimating import WEIGHTS_HORIZON

FEW_EPISODES, FEW_VISITS, SMALL_PROPENSITY = 100, 30, 0.001


def _spread(values: np.ndarray) -> dict[str, float] | None:
    return dict(zip(("min", "median", "max"), np.quantile(values, [0, 0.5, 1]))) if len(values) else None


def describe_episodes(episodes: Episodes, has_simulator: bool) -> dict[str, Any]:
    spec, returns = episodes.spec, episodes.returns[episodes.finished]
    if spec.labels is not None:
        counts = np.bincount(episodes.actions[:, 0], minlength=len(spec.labels))
        actions = [{"label": label, "count": count} for label, count in zip(spec.labels, counts)]
    else:
        actions = [
            {"name": name, "min": a.min(), "max": a.max()} for name, a in zip(spec.action_names, episodes.actions.T)
        ]
    return {
        "episodes": len(episodes),
        "transitions": episodes.transitions,
        "mean_return": returns.mean() if len(returns) else None,
        "obs_dim": spec.obs_dim,
        "discrete": spec.discrete,
        "action_dim": len(spec.action_names),
        "horizon": spec.horizon,
        "terminals": episodes.terminated.sum(),
        "unfinished": (~episodes.finished).sum(),
        "lengths": _spread(episodes.lengths),
        "returns": _spread(returns),
        "observations": spec.obs_names,
        "categories": spec.categories,
        "actions": actions,
        "propensities": episodes.propensities is not None,
        "simulator": has_simulator,
        "limits": _limits(episodes, actions, has_simulator),
    }


def _limits(episodes: Episodes, actions: list[dict[str, Any]], has_simulator: bool) -> list[str]:
    spec, logged = episodes.spec, episodes.propensities
    rare = [str(action["label"]) for action in actions if action.get("count", FEW_VISITS) < FEW_VISITS]
    fixed = [action["name"] for action in actions if "name" in action and action["min"] == action["max"]]
    limits = {
        "There is no simulator, so true values and regret are unknown.": not has_simulator,
        f"With {len(episodes)} episodes, estimates will be rough and intervals wide.": len(episodes) < FEW_EPISODES,
        "Every finished episode has the same return, so no policy can look better.": np.ptp(episodes.returns) == 0
        and len(episodes) > 1,
        "Actions are continuous, so only FQE applies, and its bias cannot be measured offline.": not spec.discrete,
        f"Episodes last up to {spec.horizon:,} steps, too long for importance weights.": spec.discrete
        and spec.horizon > WEIGHTS_HORIZON,
        "No propensities are logged. Estimating them assumes that decisions used only these columns.": spec.discrete
        and logged is None,
        f"Some propensities are under {SMALL_PROPENSITY}, so a few episodes may decide an estimate.": logged is not None
        and logged.min() < SMALL_PROPENSITY,
        f"Logged under {FEW_VISITS} times: {', '.join(rare[:10])}{', ...' * (len(rare) > 10)}.": bool(rare),
        f"Never varied, so policies keep them fixed: {', '.join(fixed)}.": bool(fixed),
    }
    return [text for text, applies in limits.items() if applies]
