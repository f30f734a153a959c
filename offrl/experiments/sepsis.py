"""The experiments of the SSR paper, on sepsis. Dataset i is env.seed = seed + i, split with the same seed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from offrl.core.settings import Count
from offrl.experiments.base import Experiment, Findings, mean_and_error
from offrl.pipeline.catalogue import Choice, build, options
from offrl.pipeline.jobs import RunJob
from offrl.pipeline.pools import find_pool
from offrl.pipeline.selecting import Selector
from offrl.report.comparisons import dots_plot, lines_plot, scatter_plot
from offrl.select.splitting import SplitMethod

SCALE = 100  # the paper's figures are 100 × the mean return


class Dataset:
    """One draw of the logs, with every candidate trained on all of it."""

    def __init__(self, job: RunJob) -> None:
        self.selector = Selector(job.model_copy(update={"method": "ssr", "ope": "wis"}), find_pool(job))
        self.finals = self.selector.final_policies()
        self.truth = self.values(self.finals)

    def values(self, policies: list[str | None]) -> np.ndarray:
        found = iter(SCALE * self.selector.world.truth([policy for policy in policies if policy])[0])
        return np.array([next(found) if policy else np.nan for policy in policies])

    def scores(self, method: Any, ope: Choice) -> np.ndarray:
        """[candidates, splits]."""
        selector = self.selector
        return selector.splitter.score(method, selector.candidates, selector.logs.estimator(ope)).scores

    def choice(self, method: Any, ope: Choice) -> int:
        if not isinstance(method, SplitMethod):
            logs, trained = self.selector.logs, [policy for policy in self.finals if policy]
            estimates = logs.estimate(logs.estimator(method.estimator or ope), trained, intervals=False)
            best = np.nanargmax(np.array([estimate.value for estimate in estimates], dtype=float))
            return self.finals.index(trained[best])
        splitter, candidates, scores = self.selector.splitter, self.selector.candidates, self.scores(method, ope)
        return next(iter(splitter.leaders(method, candidates, scores, lambda which: [self.finals[c] for c in which])))


class OnSepsis(Experiment):
    datasets: Count
    patients: Count
    candidates: str
    ope: str
    rank_by: str

    def each_dataset(self, job: RunJob, patients: int | None = None) -> Iterator[Dataset]:
        for seed in range(job.seed, job.seed + self.datasets):
            env = {"name": "sepsis", "patients": patients or self.patients, "seed": seed}
            yield Dataset(
                job.model_copy(update={"env": env, "seed": seed, "candidates": self.candidates, "experiment": None})
            )

    def method(self, name: str, **changes: Any) -> Any:
        ranks = options("method", name).get("rank_by") == "cautious"
        return build("method", {"name": name, **({"rank_by": self.rank_by} if ranks else {}), **changes})

    def setting(self) -> str:
        return (
            f"True value × {SCALE}, mean ± standard error over {self.datasets} datasets of {self.patients:,} patients; "
            f"candidates={self.candidates}."
        )

    def table(self, title: str, chosen: dict[str, list[float]], best: list[float], caption: str) -> Findings:
        rows = [
            (name, mean_and_error(values), mean_and_error(np.subtract(best, values))) for name, values in chosen.items()
        ]
        plot = dots_plot(chosen | {"best candidate": best}, f"true value × {SCALE}")
        header = title, "true value", "regret"
        return Findings(
            header,
            [*rows, ("best candidate", mean_and_error(best), "0")],
            f"{self.setting()} {caption}",
            {"plot.png": plot},
        )


class Selectors(OnSepsis):
    methods: tuple[str, ...]

    def conduct(self, job: RunJob) -> Findings:
        chosen, best = {name: list[float]() for name in self.methods}, []
        for dataset in self.each_dataset(job):
            best.append(np.nanmax(dataset.truth))
            for name, values in chosen.items():
                values.append(dataset.truth[dataset.choice(self.method(name), self.ope)])
        gap = mean_and_error(np.subtract(chosen[self.methods[0]], chosen[self.methods[1]])) if len(chosen) > 1 else ""
        paired = f" Paired, {self.methods[0]} leads {self.methods[1]} by {gap}." if gap else ""
        return self.table("selector", chosen, best, f"ope={self.ope}, rank_by={self.rank_by}.{paired}")


class Estimators(OnSepsis):
    estimators: tuple[str, ...]

    def conduct(self, job: RunJob) -> Findings:
        chosen, best = dict[str, list[float]](), []
        for dataset in self.each_dataset(job):
            best.append(np.nanmax(dataset.truth))
            for ope in self.estimators:
                for rule in dict.fromkeys(("value", self.rank_by)):
                    value = dataset.truth[dataset.choice(self.method("ssr", rank_by=rule), ope)]
                    chosen.setdefault(f"{ope}, {rule}", []).append(value)
        return self.table("estimator and rule", chosen, best, "SSR with 5 splits.")


class Retraining(OnSepsis):
    def conduct(self, job: RunJob) -> Findings:
        retrained, halves, best, method = [], [], [], self.method("ssr")
        for dataset in self.each_dataset(job):
            choice, splitter = dataset.choice(method, self.ope), dataset.selector.splitter
            on_halves = splitter.policies([dataset.selector.candidates[choice]], splitter.splits(method))
            halves.append(np.nanmean(dataset.values([policies[0] for policies in on_halves])))
            retrained.append(dataset.truth[choice])
            best.append(np.nanmax(dataset.truth))
        gain = f"Paired, retraining gains {mean_and_error(np.subtract(retrained, halves))}."
        return self.table("the chosen candidate, trained on", {"all the data": retrained, "half": halves}, best, gain)


class Families(OnSepsis):
    def conduct(self, job: RunJob) -> Findings:
        found, method = dict[str, list[tuple[float, ...]]](), self.method("ssr")
        for dataset in self.each_dataset(job):
            order = method.ranking(dataset.scores(method, self.ope))
            families = np.array([candidate.family for candidate in dataset.selector.candidates])
            for family in [*dict.fromkeys(families.tolist()), "all"]:
                ranked = dataset.truth[[c for c in order if family in ("all", families[c])]]
                found.setdefault(family, []).append(
                    (np.nanmean(ranked), 100 * np.mean(ranked <= ranked[0]), ranked[0], np.nanmax(ranked))
                )
        rows = [(family, *map(mean_and_error, np.transpose(values))) for family, values in found.items()]
        header = "family", "mean candidate", "percentile chosen", "chosen", "best"
        return Findings(
            header, rows, f"{self.setting()} SSR within each family, ope={self.ope}, rank_by={self.rank_by}."
        )


class Partitions(OnSepsis):
    partitions: Count

    def conduct(self, job: RunJob) -> Findings:
        method, spreads = self.method("ssr", repeats=self.partitions, rank_by="value"), []
        for dataset in self.each_dataset(job):
            splitter, estimates = dataset.selector.splitter, SCALE * dataset.scores(method, self.ope)
            values = np.transpose(
                [dataset.values(p) for p in splitter.policies(dataset.selector.candidates, splitter.splits(method))]
            )
            winners = np.nanargmax(estimates, 0)
            deviations = (np.nanmedian(np.nanstd(table, 1, ddof=1)) for table in (estimates, values))
            spreads.append((*deviations, len(set(winners)), np.ptp(dataset.truth[winners])))
        names = (
            "standard deviation of a candidate's estimate (median candidate)",
            "standard deviation of its trained policy's true value",
            "different winners",
            "range of the winners' true values, retrained",
        )
        rows = [(name, mean_and_error(column)) for name, column in zip(names, np.transpose(spreads))]
        plot = scatter_plot(
            {f"{self.ope} on the last dataset's partitions": (estimates.ravel(), values.ravel())},
            "true value of the half-trained policy",
        )
        return Findings(
            (f"over {self.partitions} partitions", "× 100, or count"),
            rows,
            f"{self.setting()} ope={self.ope}.",
            {"plot.png": plot},
        )


class Repeats(OnSepsis):
    sizes: tuple[Count, ...]
    repeats: tuple[Count, ...]

    def conduct(self, job: RunJob) -> Findings:
        regrets, rows = {}, []
        for size in self.sizes:
            found, cost = [], []
            for dataset in self.each_dataset(job, size):
                methods = [self.method("ssr", repeats=count) for count in (*self.repeats, "auto")]
                found.append(
                    [np.nanmax(dataset.truth) - dataset.truth[dataset.choice(method, self.ope)] for method in methods]
                )
                cost.append((~np.isnan(dataset.scores(methods[-1], self.ope))).sum(1).mean())
            regrets[f"{size:,} patients"] = np.array(found)[:, :-1]
            rows.append((size, *map(mean_and_error, np.transpose(found)), mean_and_error(cost)))
        header = "patients", *(f"K={count}" for count in self.repeats), "auto", "auto: splits per candidate"
        caption = f"Regret × {SCALE}, mean ± standard error over {self.datasets} datasets; "
        caption += f"candidates={self.candidates}, ope={self.ope}."
        return Findings(
            header, rows, caption, {"plot.png": lines_plot(self.repeats, regrets, "splits K", f"regret × {SCALE}")}
        )
