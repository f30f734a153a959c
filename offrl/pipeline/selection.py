"""A finished selection, and the result that describes it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from offrl.ope.base import Estimate
from offrl.pipeline.assessing import Assessment, verdict
from offrl.pipeline.online import Trial


@dataclass
class Verdicts:
    """One method's trials, and the estimates that it went by."""

    name: str
    trials: list[Trial]
    estimator: str | None
    estimates: list[Estimate | None]  # of each policy
    why: str
    candidates: list[dict[str, Any]] = field(default_factory=list)  # split-based methods: each candidate's scores

    @property
    def winner(self) -> int:
        return self.trials[0].choices[-1]


@dataclass
class Selection:
    """The first method's first trial makes the choice; the rest are for comparison."""

    policies: list[str]
    labels: list[str]
    methods: list[Verdicts]
    budget: int
    assessment: Assessment
    path: str | None = None
    behaviour: Estimate | None = None
    truth: np.ndarray | None = None  # NaN where unknown
    truth_error: np.ndarray | None = None
    complete: bool = True  # whether `policies` is the whole set that regret is measured against

    def regrets(self, method: Verdicts) -> np.ndarray:
        """[trials, budget + 1], NaN without truth."""
        if self.truth is None or not self.complete:
            return np.full((len(method.trials), self.budget + 1), np.nan)
        return np.array([trial.regret(self.truth, self.budget) for trial in method.trials])

    def _true_value(self, policy: int) -> float | None:
        return None if self.truth is None else self.truth[policy]

    def _method_result(self, method: Verdicts) -> dict[str, Any]:
        regrets, trial = self.regrets(method), method.trials[0]
        if len(regrets) > 1:
            error = regrets.std(0, ddof=1) / np.sqrt(len(regrets))
        elif self.truth is not None and self.truth_error is not None:  # one trial: only the truth is uncertain
            chosen = (trial.choices + trial.choices[-1:] * self.budget)[: self.budget + 1]
            error = np.hypot(self.truth_error[chosen], self.truth_error[np.nanargmax(self.truth)]) * (regrets[0] > 0)
        else:
            error = np.zeros(self.budget + 1)
        return {
            "selected": self.policies[method.winner],
            "estimator": method.estimator,
            "episodes_spent": len(trial.episodes) + len(trial.confirmations),
            "true_value": self._true_value(method.winner),
            "regret": regrets[0, -1],
            "trials": len(regrets),
            "mean_regret": regrets[:, -1].mean(),
            "regret_area": regrets[:, min(1, self.budget) :].mean(),
            "regret_curve": regrets.mean(0),
            "regret_error": error,
        }

    def _policy_rows(self) -> list[dict[str, Any]]:
        first = self.methods[0]
        trial, rows = first.trials[0], []
        online: dict[int, list[float]] = {}
        for policy, episode_return in [*trial.episodes, *((first.winner, r) for r in trial.confirmations)]:
            online.setdefault(policy, []).append(episode_return)
        for index, policy in enumerate(trial.policies.tolist()):
            estimate, seen = first.estimates[policy] or Estimate(None), online.get(policy, [])
            row = {"id": self.policies[policy], "label": self.labels[policy], "estimate": estimate.value}
            row |= {"ess": estimate.ess, "note": estimate.note, "true_value": self._true_value(policy)}
            row |= {"episodes": len(seen), "online_mean": np.mean(seen) if seen else None}  # type: ignore[dict-item]
            for name in ("mean", "low", "high", "chance_best"):
                key = "posterior_mean" if name == "mean" else name
                row[key] = getattr(trial.belief, name)[index] if trial.belief else None
            rows.append(row)
        return rows

    def result(self) -> dict[str, Any]:
        first, estimate = self.methods[0], self.assessment.estimate
        methods = {method.name: self._method_result(method) for method in self.methods}
        improves, sentence = verdict(self.assessment, self.behaviour) if self.behaviour else (None, "")
        trial = first.trials[0]
        return {
            "method": first.name,
            "selected": self.policies[first.winner],
            "label": self.labels[first.winner],
            "path": self.path,
            "estimate": estimate.value,
            "low": estimate.low,
            "high": estimate.high,
            "interval": self.assessment.interval,
            "proxy": estimate.proxy,
            "ess": estimate.ess,
            "note": estimate.note,
            **{key: methods[first.name][key] for key in ("episodes_spent", "true_value", "regret", "estimator")},
            "true_value_error": None if self.truth_error is None else self.truth_error[first.winner],
            "expected_regret": trial.belief and trial.belief.expected_regret,
            "estimates_are_proxies": any(e.proxy for e in first.estimates if e),
            "budget": self.budget,
            "why": first.why,
            "behaviour": self.behaviour and {k: getattr(self.behaviour, k) for k in ("value", "low", "high")},
            "improves": improves,
            "verdict": sentence,
            "methods": methods,
            "episodes": [{"policy": self.policies[policy], "return": value} for policy, value in trial.episodes],
            "policies": self._policy_rows(),
            "candidates": first.candidates,
        }
