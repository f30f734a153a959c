"""Selection strategies on stored pools, which `selection_pools.py` makes.

python scripts/benchmark_selection.py test        # the headline: pools that no prior was tuned on
python scripts/benchmark_selection.py tuning
python scripts/benchmark_selection.py estimators  # the test pools, with other, good and shuffled estimates
python scripts/benchmark_selection.py sizes       # 25 to 200 policies
python scripts/benchmark_selection.py refits      # with and without the online episodes' transitions, on sepsis
python scripts/benchmark_selection.py timing
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from selection_pools import FOLDER, MODELS, TEST, TUNING, pool_paths

import offrl
from offrl.pipeline import catalogue
from offrl.pipeline.catalogue import build
from offrl.pipeline.online import start
from offrl.pipeline.replay import Replay, read_replay
from offrl.pipeline.replaying import replay_evidence, replayed_regrets
from offrl.report.comparisons import panels_plot
from offrl.report.tables import as_text
from offrl.select.base import Evidence
from offrl.select.kernel import distances, typical_distance

BUDGET, SUBSET = 50, 50
RIVALS = ("aops", "aops_shared", "halving", "top_two", "aops_plus")


def with_good_estimates(pool: Replay) -> Replay:
    """Truth plus an error that similar policies share, of 0.6 times the spread of the values."""
    apart = distances(pool.actions)
    covariance = np.exp(-apart / typical_distance(apart))
    error = np.random.default_rng(0).multivariate_normal(np.zeros(len(apart)), covariance, check_valid="ignore")
    return replace(pool, ope=(pool.truth + 0.6 * pool.truth.std() * error / error.std())[:, None], proxy=(False,))


def coverage(pool: Replay, trials: int, level: float = 0.9) -> float:
    strategy, draw, held = build("method", "aops_plus"), pool.draw(1), 0
    evidence = replay_evidence(strategy, pool)
    for trial in range(trials):
        drawn = np.random.default_rng(trial).permutation(len(evidence))[:SUBSET]
        search = start(strategy, evidence.subset(drawn), BUDGET, 1, trial)
        for spent in range(BUDGET):
            (policy,) = search.propose(BUDGET - spent)
            search.observe(policy, draw([(trial, int(drawn[policy]), int(search.counts[policy]))])[0])
        belief, winner = search.belief(level), search.recommend()
        truth, rounding = pool.truth[drawn[winner]], 1e-9 * np.ptp(pool.truth)
        held += bool(belief and belief.low[winner] - rounding <= truth <= belief.high[winner] + rounding)
    return held / trials


def area(regrets: np.ndarray) -> str:
    areas = regrets[:, 1:].mean(1)
    return f"{areas.mean():.3g} ± {areas.std(ddof=1) / len(areas) ** 0.5:.2g}"


def compare(name: str, pools: dict[str, tuple[Replay, int]], methods: tuple[str, ...], trials: int) -> None:
    found, rows, ratios = {}, [], []
    for label, (pool, subset) in pools.items():
        curves = found[label] = {
            m: replayed_regrets(build("method", m), pool, BUDGET, 0, trials, subset) for m in methods
        }
        ratios.append([curves["aops_plus"][:, 1:].mean() / curves[m][:, 1:].mean() for m in methods[:-1]])
        behind = np.flatnonzero(curves["aops_plus"].mean(0) > curves["aops"][:, -1].mean())
        matched = 0 if not len(behind) else int(behind[-1]) + 1 if behind[-1] < BUDGET else "never"
        held = [f"{coverage(pool, trials):.0%}"] if name in ("test", "tuning") else []
        rows.append((label, *map(area, curves.values()), f"{ratios[-1][0]:.2f}", matched, *held))
    print(as_text(("pool", *methods, "ratio", "episodes to match", "90% interval held")[: len(rows[0])], rows))
    means = np.exp(np.log(ratios).mean(0))
    print("Geometric mean of aops_plus over:", ", ".join(f"{m} {mean:.2f}" for m, mean in zip(methods, means)))
    (FOLDER / f"{name}.png").write_bytes(panels_plot(range(BUDGET + 1), found, "online episodes", "regret"))


def refits(datasets: int) -> None:
    planners = {
        "name": "tabular",
        "families": {"planner": catalogue.options("candidates", "tabular")["families"]["planner"]},
    }
    refitting = catalogue.options("method", "aops_plus") | {"name": "refitting", "refit_every": 10}
    for patients in (100, 1000):
        areas = []
        for seed in range(datasets):
            with tempfile.TemporaryDirectory() as root:
                env = {"name": "sepsis", "patients": patients, "seed": seed}
                found = offrl.run(env=env, candidates=planners, compare=[refitting], seed=seed, root=root)["methods"]
            areas.append([method["regret_area"] for method in found.values()])
        (plain, refitted), error = np.mean(areas, 0), np.diff(areas).std(ddof=1) / datasets**0.5
        print(f"{patients} patients: area {plain:.4f} plain, {refitted:.4f} refitted (gap ± {error:.4f})")


def timing() -> None:
    rng, strategy = np.random.default_rng(0), build("method", "aops_plus")
    for count in (50, 200, 2000):
        actions = rng.normal(size=(count, 1, 4))
        truth, seconds = actions.sum((1, 2)), []
        search = start(strategy, Evidence(rng.normal(truth)[:, None], (False,), distances(actions)), BUDGET, 0, 0)
        for spent in range(BUDGET):
            began = time.perf_counter()
            (policy,) = search.propose(BUDGET - spent)
            search.observe(policy, rng.normal(truth[policy]))
            search.recommend()
            seconds.append(time.perf_counter() - began)
        print(f"{count} policies: a decision takes {1e3 * np.median(seconds):.1f} ms, at most {1e3 * max(seconds):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("test", "tuning", "estimators", "sizes", "refits", "timing"))
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--also", type=Path, nargs="*", default=[], help="more replay files")
    options = parser.parse_args()
    part, brief = options.part, ("aops", "aops_plus")
    if part == "timing":
        timing()
    elif part == "refits":
        refits(options.trials)
    elif part == "sizes":
        largest = read_replay(pool_paths("double-pendulum")[0])
        compare(part, {f"{size} policies": (largest, size) for size in (25, 50, 100, 200)}, brief, options.trials)
    elif part == "estimators":
        variants = {}
        for pool_name in TEST:
            other = read_replay(path := pool_paths(pool_name)[1])
            variants[path.stem] = other
            variants[f"{pool_name}.good"] = with_good_estimates(other)
            variants[f"{pool_name}.shuffled"] = replace(other, ope=np.random.default_rng(0).permutation(other.ope))
        compare(part, {label: (pool, SUBSET) for label, pool in variants.items()}, brief, options.trials)
    else:
        paths = [pool_paths(pool_name)[0] for pool_name in (TEST if part == "test" else TUNING | MODELS)]
        compare(part, {p.stem: (read_replay(p), SUBSET) for p in paths + options.also}, RIVALS, options.trials)
