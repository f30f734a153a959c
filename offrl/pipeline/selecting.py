"""The `select` and `run` stages."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from offrl.core.console import say
from offrl.core.errors import InputError, OffrlError
from offrl.core.ids import work_id
from offrl.ope.base import Estimate, Estimator
from offrl.pipeline.assessing import Assessment, behaviour_of, holdout_assessment, online_assessment
from offrl.pipeline.candidates import Candidate, candidates_of
from offrl.pipeline.catalogue import build, config_of, is_auto
from offrl.pipeline.estimating import Logs, common_holdout
from offrl.pipeline.evidence import evidence_for
from offrl.pipeline.jobs import RunJob, SelectJob
from offrl.pipeline.online import Trial, play
from offrl.pipeline.paying import PaidEpisodes
from offrl.pipeline.results import Result, data_label, normalised, out_folder, write_result, write_selection
from offrl.pipeline.selection import Selection, Verdicts
from offrl.pipeline.split_study import SplitScores, Splitter
from offrl.pipeline.training import Run, my_share, runtime_of, train_runs
from offrl.pipeline.truth import World
from offrl.select.base import Method, Strategy
from offrl.select.splitting import SplitMethod
from offrl.store.pool import Pool, Stored, final_policy, snapshots_of
from offrl.store.study import Study

DEFAULT_BUDGET, DEFAULT_HOLDOUT = 50, 0.2
ONLINE_DEFAULT = "aops_plus"


def methods_of(job: SelectJob, default: str) -> list[Method]:
    methods = [build("method", default if is_auto(choice) else choice) for choice in (job.method, *job.compare)]
    names = [method.name for method in methods]
    if len(set(names)) < len(names):
        raise InputError(f"method={','.join(names)} names one method twice. Name each once.")
    return methods


def refuse_refits(methods: Sequence[Method], place: str) -> None:
    if any(isinstance(method, Strategy) and method.refit_period for method in methods):
        raise InputError(f"method.refit_every needs the episodes' transitions, and {place} has only returns. Drop it.")


def budget_of(job: SelectJob, methods: Sequence[Method], online: bool) -> int:
    budget = job.budget if job.budget is not None else DEFAULT_BUDGET * (online and any(m.spends for m in methods))
    if budget and not online and (job.confirm or any(m.spends or isinstance(m, SplitMethod) for m in methods)):
        raise InputError(
            f"budget={budget} needs a simulator, and these logs have none. Attach one with env.gym_id=, "
            "run the episodes yourself with `offrl ask`, or use budget=0."
        )
    if job.confirm > budget:
        raise InputError(
            f"confirm={job.confirm} is more than budget={budget}. Raise the budget, or confirm with fewer."
        )
    return budget


def check_subset(job: SelectJob, policies: int) -> None:
    if job.subset and job.subset > policies:
        raise InputError(f"subset={job.subset} is more than the {policies} policies that there are. Lower it.")


def explain(strategy: Strategy, trial: Trial, estimator: str | None) -> str:
    count, spent = len(trial.policies), len(trial.episodes)
    if not spent:
        basis = f"It ranks highest by {estimator}" if strategy.uses_estimates else "With nothing to go by, it was drawn"
        return f"{basis} among {count:,} policies. No online episode informed the choice."
    visits = sum(policy == trial.choices[-1] for policy, _ in trial.episodes)
    start = f"Starting from {estimator}, " if strategy.uses_estimates else ""
    return (
        f"{start}{strategy.name} spent {spent:,} episodes on {len({policy for policy, _ in trial.episodes})} of "
        f"{count:,} policies, {visits} of them on this one, which ended in the lead."
    )


def floor_report(methods: Sequence[Method], result: Result) -> Result:
    floor = getattr(methods[0], "floor", None)
    return {} if floor is None else {"episodes_below_floor": sum(e["return"] < floor for e in result["episodes"])}


def stored_policies(pool: Pool) -> list[Stored]:
    if policies := pool.policies():
        return policies
    if pool.runs.read():
        raise InputError(f"Every run in {pool.folder} diverged. Train again with a lower algo.lr.")
    raise InputError(
        f"{pool.folder} holds no policies. Run `offrl train` with the same env= options first, or `offrl run`."
    )


def label_of(stored: Stored) -> str:
    run = stored.run
    return (
        run["label"]
        + (f", seed {run['seed']}" if run["seed"] else "")
        + (f", step {stored.step:,}" if len(run["snapshots"]) > 1 else "")
    )


class Selector:
    """One `select` or `run` on a pool. Making one checks the whole plan; only `run` does any work."""

    def __init__(self, job: SelectJob, pool: Pool) -> None:
        self.job, self.pool, self.runtime = job, pool, runtime_of(job)
        self.online, is_run = pool.env["simulator"] is not None, isinstance(job, RunJob)
        self.methods = methods_of(job, ONLINE_DEFAULT if self.online else "ssr" if is_run else "ope")
        self.budget = budget_of(job, self.methods, self.online)
        self.splitting = [method for method in self.methods if isinstance(method, SplitMethod)]
        self.trains = is_run or bool(self.splitting)
        self.candidates: list[Candidate] = []
        if self.trains:
            share = job.holdout if job.holdout is not None else DEFAULT_HOLDOUT * (not self.online)
            self.holdout = {"share": share, "seed": job.seed} if share else None
        else:
            for key in ("algo", "candidates", "steps", "snapshots", "holdout"):
                if getattr(job, key):
                    raise InputError(
                        f"{key}= asks for training, which method={self.methods[0].name} does not do. "
                        "Use `offrl run`, or drop it to choose among the pool's policies."
                    )
            self.stored = stored_policies(pool)
            self.holdout = common_holdout(self.stored)
        self.logs = Logs.without(self.holdout, pool, self.runtime)
        self.splitter, self.world = Splitter(self.logs, job.seed), World(pool, self.runtime)
        if self.trains:
            self.candidates = candidates_of(job, self.logs.episodes, self.runtime)
        self.splits = [
            split for method in self.splitting for split in self.splitter.splits(method)[: method.first_round()]
        ]
        if self.splitting and (job.subset or job.trials > 1):
            raise InputError(
                f"method={self.splitting[0].name} takes no trials= or subset=. Repeat it with --multirun seed=..."
            )
        self._given: list[Estimator] = []
        self.estimators = {method.name: self._estimators(method) for method in self.methods}

    def _estimators(self, method: Method) -> list[Estimator]:
        if isinstance(method, Strategy) and not method.uses_estimates:
            return []
        if not method.estimator and not self._given:
            self._given = self.logs.estimators(self.job.ope, self.job.more_ope, reuse=not self.trains)
        estimators = [self.logs.estimator(method.estimator)] if method.estimator else self._given
        if self.trains and estimators[0].needs_critic and not any(c.learner.has_critic for c in self.candidates):
            raise InputError(
                f"{estimators[0].name} reads a learner's own critic, which no candidate has. Use method=ope ope=fqe."
            )
        if isinstance(method, SplitMethod) and method.rank_by in ("low", "high"):
            estimators[0].bootstrapped()
        return estimators if method.uses_all_estimators else estimators[:1]

    def _full_runs(self, candidates: Sequence[Candidate]) -> list[Run]:
        return [
            Run(self.pool.name, c, self.job.seed, self.runtime.precision_id, self.logs.visible, False, self.holdout)
            for c in candidates
        ]

    def _say_plan(self) -> None:
        reserved = len(self.pool.episodes) - len(self.logs.episodes)
        steps = [f"reserve {reserved:,} of {len(self.pool.episodes):,} episodes"] if reserved else []
        splits = len({split.train.tobytes() for split in self.splits})
        steps.append(f"train {len(self.candidates):,} candidates" + (f" on each of {splits} splits" if splits else ""))
        steps.append(
            f"choose by {', '.join(m.name for m in self.methods)}"
            + (f" with {self.budget} online episodes" * bool(self.budget))
        )
        steps += ["retrain the winner"] * bool(splits) + ["score it on the reserved episodes"] * bool(reserved)
        say(f"Plan: {'; '.join(steps)}.")

    def _trains_all(self) -> bool:
        return len(self.splitting) < len(self.methods) or self.job.truth == "full"

    def prepare_shard(self) -> None:
        """This task's share of the training and estimating. The plain command then finds it all done."""
        if self.trains:
            share = my_share(self.job, self.candidates)
            for method in self.splitting if share else []:
                first_round = (
                    method.model_copy(update={"repeats": method.first_round()}) if method.repeats == "auto" else method
                )
                if not self.estimators[method.name][0].compares:
                    self.splitter.score(first_round, share, self.estimators[method.name][0])
            records = train_runs(self.pool, self._full_runs(share), self.runtime) if self._trains_all() else []
            mine = [stored.id for record in records for stored in snapshots_of(record)]
        else:
            mine = [stored.id for stored in my_share(self.job, self.stored)]
        for strategy in self.methods:
            for estimator in self.estimators[strategy.name] if isinstance(strategy, Strategy) else []:
                if not estimator.compares:
                    self.logs.estimate(estimator, mine)
        if mine and self._wants_truth():
            self.world.truth(mine, self.job.truth_episodes)

    def final_policies(self) -> list[str | None]:
        """Train every candidate on all the visible episodes. None stands for one that diverged."""
        records = train_runs(self.pool, self._full_runs(self.candidates), self.runtime)
        self.stored = [stored for record in records for stored in snapshots_of(record)]
        return [final_policy(record) for record in records]

    def _wants_truth(self) -> bool:
        return self.online and self.job.truth not in ("none", False)

    def _train(self) -> tuple[dict[str, SplitScores], dict[str, dict[int, str]], bool]:
        """Each split-based method's scores and retrained leaders, and whether every candidate is now fully trained."""
        self._say_plan()
        train_runs(self.pool, self.splitter.runs(self.candidates, self.splits), self.runtime)
        runs, done = self._full_runs(self.candidates), self.pool.runs.read()
        complete = self._trains_all() or all(run.id in done for run in runs)
        records = dict(enumerate(train_runs(self.pool, runs, self.runtime))) if complete else {}

        def retrain(which: list[int]) -> list[str | None]:
            records.update(zip(which, train_runs(self.pool, [runs[c] for c in which], self.runtime)))
            return [final_policy(records[c]) for c in which]

        scores, leaders = {}, {}
        for method in self.splitting:
            found = scores[method.name] = self.splitter.score(method, self.candidates, self.estimators[method.name][0])
            wanted = method.leaders if self.job.budget else 1
            leaders[method.name] = self.splitter.leaders(method, self.candidates, found.scores, retrain, wanted)
        self.stored = [stored for c in sorted(records) for stored in snapshots_of(records[c])]
        if not self.stored or not all(leaders.values()):
            raise OffrlError(
                "Every candidate diverged or could not be scored. Try a lower algo.lr, or other candidates."
            )
        return scores, leaders, complete or len(records) == len(runs)

    def _play(
        self, strategy: Strategy, ids: list[str], estimates: Sequence[Sequence[Estimate]], budget: int
    ) -> list[Trial]:
        job, evidence = self.job, evidence_for(strategy, self.logs, ids, estimates)
        recording = any(isinstance(method, Strategy) and method.refit_period for method in self.methods)
        paid = PaidEpisodes(self.study, self.world, ids, job.seed, recording)
        refit = partial(paid.estimates, self.logs, self.estimators[strategy.name]) if strategy.refit_period else None
        return play(strategy, evidence, paid.draw, budget, job.seed, job.trials, job.subset, job.confirm, refit=refit)

    def _by_strategy(self, strategy: Strategy, ids: list[str]) -> Verdicts:
        estimators = self.estimators[strategy.name]
        estimates = [self.logs.estimate(estimator, ids) for estimator in estimators]
        if estimates and (unranked := [estimate for estimate in estimates[0] if estimate.value is None]):
            say(f"{estimators[0].name} gives no score to {len(unranked)} of {len(ids)} policies: {unranked[0].note}.")
        trials, names = (
            self._play(strategy, ids, estimates, self.budget),
            " and ".join(e.name for e in estimators) or None,
        )
        shown: Any = estimates[0] if estimates else [None] * len(ids)
        return Verdicts(strategy.name, trials, names, shown, explain(strategy, trials[0], names))

    def _by_splits(self, method: SplitMethod, ids: list[str], found: SplitScores, leaders: dict[int, str]) -> Verdicts:
        estimator = self.estimators[method.name][0]
        proxy = any(estimate.proxy for history in found.estimates for estimate in history if estimate)
        summary = [
            Estimate(found.mean(c, "value"), found.mean(c, "low"), found.mean(c, "high"), proxy, found.mean(c, "ess"))
            for c in range(len(self.candidates))
        ]
        score = method.summary(found.scores)
        positions = np.array([ids.index(policy) for policy in leaders.values()])
        trial = Trial(0, np.arange(len(ids)), [int(positions[0])])
        why = (
            f"Of {len(self.candidates):,} candidates, this one had the best {estimator.name} score "
            f"(rank_by={method.rank_by}) over {found.scores.shape[1]} splits, and was then retrained."
        )
        if len(tied := method.contenders(found.scores)) > 1:
            why = (
                f"Of {len(self.candidates):,} candidates, {len(tied)} led on {estimator.name} over "
                f"{found.scores.shape[1]} splits, too closely to call. Retraining changed this one's actions least."
            )
        if self.job.budget:
            strategy, scores = build("method", ONLINE_DEFAULT), [Estimate(score[c], proxy=True) for c in leaders]
            among = self._play(strategy, list(leaders.values()), [scores], self.budget)[0]
            episodes = [(int(positions[policy]), value) for policy, value in among.episodes]
            trial = replace(
                among,
                choices=positions[among.choices].tolist(),
                episodes=episodes,
                policies=positions,
                rivals=np.arange(len(ids)),
            )
            why = f"The {len(leaders)} best of {len(self.candidates):,} candidates were retrained. " + explain(
                strategy, among, "their scores"
            )
        by_run = {run.id: estimate for run, estimate in zip(self._full_runs(self.candidates), summary)}
        rows = [
            {
                "label": self.candidates[c].label,
                "family": self.candidates[c].family,
                "score": score[c],
                "scores": found.scores[c],
            }
            | {"estimate": summary[c].value, "ess": summary[c].ess}
            for c in method.ranking(found.scores)
        ]
        return Verdicts(
            method.name, [trial], estimator.name, [by_run[stored.run["id"]] for stored in self.stored], why, rows
        )

    def run(self) -> Result:
        job, pool = self.job, self.pool
        scores, leaders, complete = self._train() if self.trains else ({}, {}, True)
        ids = [stored.id for stored in self.stored]
        check_subset(job, len(ids))
        plan = {
            "policies": ids
            if complete and len(self.splitting) < len(self.methods)
            else [list(found.values()) for found in leaders.values()],
            "methods": [config_of(method) for method in self.methods],
            "estimators": {
                name: [config_of(estimator) for estimator in found] for name, found in self.estimators.items()
            },
            "budget": self.budget,
            **job.model_dump(include={"seed", "trials", "subset", "confirm"}),
        }
        self.study = Study(pool.folder / "studies" / work_id(self.methods[0].name, plan))
        self.study.freeze(plan)
        verdicts = [
            self._by_splits(m, ids, scores[m.name], leaders[m.name])
            if isinstance(m, SplitMethod)
            else self._by_strategy(m, ids)  # type: ignore[arg-type]
            for m in self.methods
        ]
        first = verdicts[0]
        assessment = online_assessment(first.trials[0])
        if self.holdout and (assessment is None or assessment.interval == "selection_biased"):
            assessment = holdout_assessment(pool, self.runtime, self.holdout, ids[first.winner])
        assessment = assessment or Assessment("selection_biased", first.estimates[first.winner] or Estimate(None))
        path, labels = str(pool.policy_path(ids[first.winner])), [label_of(stored) for stored in self.stored]
        selection = Selection(
            ids, labels, verdicts, self.budget, assessment, path, behaviour_of(pool.episodes), complete=complete
        )
        if self._wants_truth():  # only now that every choice is made
            selection.truth, selection.truth_error = self.world.truth(ids, job.truth_episodes)
        result = selection.result()
        result |= floor_report(self.methods, result) | {"study": self.study.name, "data": data_label(pool)}
        estimate = None if result["proxy"] else result["estimate"]
        result |= {
            "normalised_score": normalised(pool, result["true_value"]),
            "normalised_estimate": normalised(pool, estimate),
        }
        out: Path = out_folder(job, "run" if isinstance(job, RunJob) else "select", pool)
        result = write_selection(out, selection, result)
        self.study.conclude(result)
        resolved = {key: plan[key] for key in ("methods", "estimators", "budget")} | {"holdout": self.holdout}
        return write_result(out, job, result, pool, resolved | {"candidates": [c.describe() for c in self.candidates]})
