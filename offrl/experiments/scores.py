"""Tables of learners against tasks."""

from typing import Any

import numpy as np

from offrl.core.settings import Count
from offrl.experiments.base import Experiment, Findings, mean_and_error
from offrl.pipeline.assessing import behaviour_of
from offrl.pipeline.candidates import make_candidate
from offrl.pipeline.jobs import Choice, RunJob
from offrl.pipeline.pools import find_pool
from offrl.pipeline.results import normalised
from offrl.pipeline.training import Run, runtime_of, train_runs
from offrl.pipeline.truth import World
from offrl.report.comparisons import lines_plot
from offrl.store.pool import Pool, final_policy


def _score(pool: Pool, value: float) -> float:
    score = normalised(pool, value)
    return value if score is None else score


def _cell(scores: np.ndarray) -> str:
    diverged = int(np.isnan(scores).sum())
    if diverged == len(scores):
        return "diverged"
    return mean_and_error(scores[~np.isnan(scores)]) + f" ({diverged} diverged)" * bool(diverged)


class Scoring(Experiment):
    steps: Count | None  # None: each learner's default
    seeds: Count
    episodes: Count

    def scores(self, job: RunJob, pool: Pool, algo: Choice) -> np.ndarray:
        """[seeds], at the last step; normalised where the task has a scale, and NaN for a run that diverged."""
        runtime, own_steps = runtime_of(job), isinstance(algo, dict) and "steps" in algo
        candidate = make_candidate(algo, pool.episodes, runtime, None if own_steps else self.steps, 1)
        runs = [Run(pool.name, candidate, job.seed + index, runtime.precision_id) for index in range(self.seeds)]
        finals, world = map(final_policy, train_runs(pool, runs, runtime)), World(pool, runtime)
        return np.array([_score(pool, world.truth([p], self.episodes)[0][0]) if p else np.nan for p in finals])

    def setting(self) -> str:
        return (
            f"Last-step scores, mean ± standard error over seeds ({self.seeds}), of {self.episodes} episodes each; "
            + (f"{self.steps:,} steps unless stated." if self.steps else "default steps.")
        )


class Scores(Scoring):
    tasks: tuple[Choice, ...]
    learners: tuple[Choice, ...]

    def conduct(self, job: RunJob) -> Findings:
        names, columns = [], []
        for task in self.tasks:
            pool = find_pool(job.model_copy(update={"env": task}))
            logged = behaviour_of(pool.episodes)
            names.append(pool.env["name"])
            columns.append([_score(pool, logged.value or 0.0) if logged else None])
            columns[-1] += [_cell(self.scores(job, pool, algo)) for algo in self.learners]  # type: ignore[misc]
        labels = [a if isinstance(a, str) else " ".join([a["name"], *_changes(a)]) for a in self.learners]
        return Findings(("learner", *names), list(zip(["the logs", *labels], *columns)), self.setting())


def _changes(algo: dict[str, Any]) -> list[str]:
    return [f"{key}={value}" for key, value in algo.items() if key != "name"]


class MapleAblation(Scoring):
    task: Choice
    models: tuple[Count, ...]
    horizons: tuple[Count, ...]

    def conduct(self, job: RunJob) -> Findings:
        pool = find_pool(job.model_copy(update={"env": self.task}))
        found = {
            f"{count} models": np.column_stack(
                [
                    self.scores(job, pool, {"name": "maple", "horizon": h, "model": {"members": count}})
                    for h in self.horizons
                ]
            )
            for count in self.models
        }
        rows = [(name, *map(_cell, table.T)) for name, table in found.items()]
        header = pool.env["name"], *(f"H={horizon}" for horizon in self.horizons)
        plot = lines_plot(self.horizons, found, "rollout length H", "score")
        return Findings(header, rows, self.setting(), {"plot.png": plot})
