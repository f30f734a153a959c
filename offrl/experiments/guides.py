"""How well TD error, a learner's own Q and FQE rank a mixed pool."""

from typing import Any

import numpy as np
from scipy.stats import spearmanr

from offrl.core.settings import Count
from offrl.experiments.base import Experiment, Findings
from offrl.pipeline.jobs import RunJob
from offrl.pipeline.pools import find_pool
from offrl.pipeline.selecting import Selector
from offrl.report.comparisons import scatter_plot


class Guides(Experiment):
    env: dict[str, Any]
    candidates: dict[str, Any]
    snapshots: Count
    estimators: tuple[str, ...]

    def conduct(self, job: RunJob) -> Findings:
        job = job.model_copy(
            update={"experiment": None, "method": "ope", **self.model_dump(include={"env", "candidates", "snapshots"})}
        )
        selector = Selector(job, find_pool(job))
        selector.final_policies()
        ids = [stored.id for stored in selector.stored]
        truth, rows, panels = selector.world.truth(ids)[0], [], {}
        for name in self.estimators:
            scores = np.array(
                [e.value for e in selector.logs.estimate(selector.logs.estimator(name), ids)], dtype=float
            )
            known, chosen = ~np.isnan(scores), truth[np.nanargmax(scores)]
            rows.append(
                (name, int(known.sum()), float(spearmanr(scores[known], truth[known])[0]), chosen, truth.max() - chosen)
            )
            panels[f"rank by {name}"] = scores[known].argsort().argsort(), truth[known]
        caption = (
            f"{len(ids)} policies on {selector.pool.env['name']}, "
            f"worth {truth.min():,.0f} to {truth.max():,.0f} (median {np.median(truth):,.0f})."
        )
        header = "guide", "policies ranked", "rank correlation", "true value chosen", "regret"
        return Findings(header, rows, caption, {"plot.png": scatter_plot(panels, "true value")})
