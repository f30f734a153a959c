"""The comparison of the A-ops paper, on the pools of one domain."""

from pathlib import Path

import numpy as np

from offrl.core.settings import Count
from offrl.experiments.base import Experiment, Findings, mean_and_error
from offrl.pipeline import api
from offrl.pipeline.catalogue import build
from offrl.pipeline.jobs import Choice, RunJob
from offrl.pipeline.replay import Replay, read_replay
from offrl.pipeline.replaying import replayed_regrets
from offrl.report.comparisons import lines_plot


class Domain(Experiment):
    tasks: tuple[Choice, ...]
    candidates: Choice
    snapshots: Count
    ope: Choice
    returns: Count  # stored for each policy
    methods: tuple[str, ...]
    subset: Count
    trials: Count
    budget: Count

    def _pool(self, job: RunJob, task: Choice) -> tuple[Replay, dict]:
        place = {"env": task, "root": job.root, "device": job.device}
        api.train(**place, candidates=self.candidates, snapshots=self.snapshots, seed=job.seed, precision=job.precision)
        exported = api.export(**place, format="replay", ope=self.ope, episodes=self.returns)
        return read_replay(Path(exported["path"])), exported

    def conduct(self, job: RunJob) -> Findings:
        rescaled, facts = {name: list[np.ndarray]() for name in self.methods}, []
        for task in self.tasks:
            pool, exported = self._pool(job, task)
            truth, noise = pool.truth, np.sqrt(pool.returns.var(1, ddof=1).mean() / self.returns)
            facts.append(
                f"{exported['data']['name']}: {len(truth)} policies, worth {truth.min():.4g} to {truth.max():.4g} "
                f"(standard deviation {truth.std():.3g}; a value's standard error {noise:.2g}), in {exported['path']}."
            )
            for name, found in rescaled.items():
                regrets = replayed_regrets(build("method", name), pool, self.budget, job.seed, self.trials, self.subset)
                found.append(100 * regrets / (np.ptp(truth) or 1))
        curves = {name: np.mean(found, 0) for name, found in rescaled.items()}
        rows = [(name, mean_and_error(c[:, -1]), mean_and_error(c[:, 1:].mean(1))) for name, c in curves.items()]
        caption = f"Regret in % of a pool's range, mean ± standard error over {self.trials} trials."
        plot = lines_plot(range(self.budget + 1), curves, "online episodes", "regret, % of the range")
        header = "method", f"after {self.budget} episodes", "mean over the budget"
        return Findings(header, rows, "\n".join([caption, *facts]), {"plot.png": plot})
