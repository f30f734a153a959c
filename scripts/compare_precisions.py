"""Scores and FQE's accuracy in bfloat16 and in float32, on the same seeds. It takes two hours of one CPU core.

python scripts/compare_precisions.py [--root DIR] [--seeds 10] [--first-seed 0] [CASE ...]
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

from offrl.experiments.scores import Scores
from offrl.ope.base import Context
from offrl.pipeline import api
from offrl.pipeline.catalogue import Choice, build
from offrl.pipeline.jobs import RunJob
from offrl.pipeline.pools import find_pool
from offrl.pipeline.training import runtime_of
from offrl.pipeline.truth import World
from offrl.report.tables import as_text

Measures = dict[str, np.ndarray]  # each [seeds]
HOPPER = {"name": "hopper-medium", "source": "collected", "transitions": 100_000}
EPISODES = 20
CONTINUOUS = "iql", {"name": "td3_bc", "hidden": [128, 128]}


def scores(algo: Choice, steps: int, job: RunJob, seeds: int) -> Measures:
    scoring = Scores(name="precisions", steps=steps, seeds=seeds, episodes=EPISODES, tasks=(), learners=())
    return {"score": scoring.scores(job, find_pool(job), algo)}


def fqe_accuracy(learners: tuple[Choice, ...], job: RunJob, seeds: int) -> Measures:
    """Of ten snapshots, trained in float32. A seed is that of the critics."""
    pool, runtime, ids = find_pool(job), runtime_of(job), []
    for algo in learners:
        trained = api.train(env=job.env, root=job.root, algo=algo, steps=3000, snapshots=5, precision="float32")
        ids += [policy["id"] for policy in trained["policies"]]
    truth, episodes = World(pool, runtime).truth(ids)[0], pool.episodes
    fqe = build("ope", {"name": "fqe", "critic": "neural"}).settled(episodes, runtime)
    fits = fqe.fit([pool.load(name) for name in ids], Context(episodes, runtime), [None] * seeds, episodes.starts[:-1])
    values = np.array([fit.v.mean(1) for fit in fits]).T
    found = {"rank correlation": np.array([stats.spearmanr(own, truth).statistic for own in values])}
    if fqe.gamma is None:
        return found | {"RMS error": np.sqrt(np.square(values - truth).mean(1))}
    return found | {"mean proxy": values.mean(1)}


CASES: dict[str, tuple[Choice, Callable[[RunJob, int], Measures]]] = {
    "td3_bc-hopper": (HOPPER, partial(scores, "td3_bc", 7500)),
    "iql-hopper": (HOPPER, partial(scores, "iql", 10_000)),
    "iql-pendulum": ("pendulum", partial(scores, "iql", 15_000)),
    "cql-pendulum": ("pendulum", partial(scores, "cql", 10_000)),
    "bcq-pendulum": (
        "pendulum",
        partial(scores, {"name": "bcq", "hidden": [128, 128], "vae_hidden": [128, 128]}, 5000),
    ),
    "mopo-pendulum": ("pendulum", partial(scores, "mopo", 10_000)),
    "cql-sepsis": ("sepsis", partial(scores, "cql", 3000)),
    "fqe-sepsis": ("sepsis", partial(fqe_accuracy, ("bc", {"name": "cql", "hidden": [64, 64]}))),
    "fqe-pendulum": ("pendulum", partial(fqe_accuracy, CONTINUOUS)),
    "fqe-hopper": (HOPPER, partial(fqe_accuracy, CONTINUOUS)),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    parser.add_argument("--root", default="outputs/precisions")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0, help="of the learners")
    options, rows = parser.parse_args(), []
    for case in options.cases:
        env, measure = CASES[case]
        exact, rough = (
            measure(RunJob(env=env, root=options.root, precision=precision, seed=options.first_seed), options.seeds)
            for precision in ("float32", "bfloat16")
        )
        for name in exact:
            cells = (
                f"{x.mean():.3f} ± {stats.sem(x):.3f}" for x in (exact[name], rough[name], rough[name] - exact[name])
            )
            rows.append((case, name, *cells, f"{stats.ttest_rel(exact[name], rough[name]).pvalue:.2f}"))
    print(f"Means over {options.seeds} seeds ± standard errors, with the p of a paired t-test.")
    print(as_text(("case", "measure", "float32", "bfloat16", "difference", "p"), rows))
