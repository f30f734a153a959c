"""SSR's theorem: on a chain, one split picks the wrong planner about a quarter of the time, and many splits do not."""

from collections.abc import Sequence

import numpy as np

from offrl.core.console import progress
from offrl.core.policy import Policy
from offrl.core.settings import Count
from offrl.engine.learner import Member, Schedule
from offrl.experiments.base import Experiment, Findings, mean_and_error
from offrl.ope.base import Context
from offrl.pipeline.candidates import candidates_of
from offrl.pipeline.catalogue import build
from offrl.pipeline.jobs import RunJob
from offrl.pipeline.pools import root_of
from offrl.pipeline.split_study import split_score
from offrl.pipeline.training import runtime_of
from offrl.report.comparisons import lines_plot


class ChainTheorem(Experiment):
    datasets: Count
    repeats: tuple[Count, ...]

    def _scores(self, job: RunJob, seed: int) -> np.ndarray:
        """[candidates, splits]. These thousands of tiny policies are never stored."""
        runtime, episodes = runtime_of(job), build("env", {"name": "chain", "seed": seed}).load(root_of(job)).episodes
        candidates = candidates_of(job.model_copy(update={"candidates": "chain"}), episodes, runtime)
        estimator, columns = build("ope", "wis").settled(episodes, runtime), []
        for split in build("method", {"name": "ssr", "repeats": max(self.repeats)}).splits(
            np.arange(len(episodes)), seed
        ):
            kept: dict[int, Sequence[Policy]] = {}
            members = [Member(candidate.settings, seed, split.train) for candidate in candidates]
            candidates[0].learner.fit(episodes, members, Schedule(1, runtime, keep=kept.__setitem__))
            estimates = estimator.estimate(kept[1], Context(episodes.take(split.validation), runtime, intervals=False))
            columns.append([split_score(estimate, "value", episodes.returns) for estimate in estimates])
        return np.transpose(columns)

    def conduct(self, job: RunJob) -> Findings:
        method, failures = build("method", {"name": "ssr", "rank_by": "value"}), []
        with progress(self.datasets, "datasets", "dataset") as bar:
            for seed in range(job.seed, job.seed + self.datasets):
                scores = self._scores(job, seed)
                failures.append(
                    [100.0 * (method.ranking(scores[:, :count])[0] != len(scores) - 1) for count in self.repeats]
                )
                bar.update()
        alone = 2 * (100 * 99 * 98) / (200 * 199 * 198)  # all three prizes fall in the same half
        rows = [
            (k, mean_and_error(column), f"{100 * alone**k:.2f}")
            for k, column in zip(self.repeats, np.transpose(failures))
        ]
        plot = lines_plot(self.repeats, {"SSR": np.array(failures)}, "splits K", "wrong choices, %")
        caption = f"Wrong choices in %, ± standard error, over {self.datasets} datasets."
        return Findings(("K", "measured", "theory"), rows, caption, {"plot.png": plot})
