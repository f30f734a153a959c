"""A study with a person in the loop. Its state is a journal on disk, replayed by every command."""

from pathlib import Path
from typing import Any

import numpy as np

from offrl.core.errors import InputError, suggest
from offrl.core.ids import slug
from offrl.ope.base import Estimate
from offrl.pipeline.assessing import Assessment, behaviour_of, online_assessment
from offrl.pipeline.catalogue import build, config_of, is_auto
from offrl.pipeline.estimating import Logs, common_holdout
from offrl.pipeline.evidence import evidence_for
from offrl.pipeline.jobs import AskJob, Job, TellJob
from offrl.pipeline.online import LEVEL, Trial, start
from offrl.pipeline.results import Result, data_label, plain, write_result
from offrl.pipeline.selecting import (
    DEFAULT_BUDGET,
    ONLINE_DEFAULT,
    explain,
    floor_report,
    label_of,
    refuse_refits,
    stored_policies,
)
from offrl.pipeline.selection import Selection, Verdicts
from offrl.pipeline.training import runtime_of
from offrl.select.base import Evidence, Search
from offrl.store.pool import Pool
from offrl.store.records import read_record, write_record
from offrl.store.study import Study


def _study(pool: Pool, name: str) -> Study:
    if slug(name) != name and slug(f"x{name}") != f"x{name}":
        raise InputError(f"study={name} is not a plain name. Use up to 40 letters, digits, hyphens and underscores.")
    study = Study(pool.folder / "studies" / name)
    if study.exists() and "labels" not in study.plan():
        raise InputError(f"study={name} was run by `select`, not by hand. Choose another name.")
    return study


def _begin(job: AskJob, pool: Pool, study: Study) -> None:
    strategy = build("method", ONLINE_DEFAULT if is_auto(job.method) else job.method)
    if not strategy.spends:
        raise InputError(f"method={strategy.name} spends no episodes. Use `offrl select`, or method={ONLINE_DEFAULT}.")
    refuse_refits([strategy], "a study by hand")
    stored = stored_policies(pool)
    logs, ids = Logs.without(common_holdout(stored), pool, runtime_of(job)), [policy.id for policy in stored]
    estimators = logs.estimators(job.ope, job.more_ope, reuse=True) if strategy.uses_estimates else []
    evidence = evidence_for(strategy, logs, ids, [logs.estimate(estimator, ids) for estimator in estimators])
    arrays = {"estimates": evidence.estimates} | (
        {} if evidence.distances is None else {"distances": evidence.distances}
    )
    plan = {
        "policies": ids,
        "labels": [label_of(policy) for policy in stored],
        "methods": [config_of(strategy)],
        "estimator": " and ".join(estimator.name for estimator in estimators) or None,
        "proxy": list(evidence.proxy),
        "budget": DEFAULT_BUDGET if job.budget is None else job.budget,
        "seed": job.seed,
        "behaviour": plain(vars(behaviour)) if (behaviour := behaviour_of(pool.episodes)) else None,
    }
    write_record(study.folder / "evidence.safetensors", None, arrays, replace=True)
    study.freeze(plan)


class _Standing:
    """The strategy, after every return in the journal."""

    def __init__(self, study: Study) -> None:
        self.study, self.plan, self.told = study, study.plan(), study.told()
        arrays = read_record(study.folder / "evidence.safetensors", "start another study")[1]
        self.evidence = Evidence(arrays["estimates"], tuple(self.plan["proxy"]), arrays.get("distances"))
        self.strategy, self.ids = build("method", self.plan["methods"][0]), self.plan["policies"]
        self.search: Search = start(self.strategy, self.evidence, self.plan["budget"], self.plan["seed"], 0)
        self.trial, proposed = Trial(0, np.arange(len(self.ids)), [self.search.recommend()]), 0
        for episode in sorted(self.told):
            if proposed == self.search.spent:  # proposals move the strategy's generator on, as they did the first time
                proposed += len(self.search.propose(self.plan["budget"] - proposed)) or 1
            policy, episode_return = self.ids.index(self.told[episode]["policy"]), self.told[episode]["return"]
            self.search.observe(policy, episode_return)
            self.trial.episodes.append((policy, episode_return))
            self.trial.choices.append(self.search.recommend())

    def waiting(self) -> dict[int, str]:
        return {n: policy for n, policy in enumerate(self.study.proposals(), 1) if n not in self.told}

    def propose(self) -> None:
        asked = len(self.study.proposals())
        if (
            not self.waiting()
            and asked < self.plan["budget"]
            and (batch := self.search.propose(self.plan["budget"] - asked))
        ):
            self.study.propose(asked + 1, [self.ids[policy] for policy in batch])

    def result(self, job: Job, pool: Pool, command: str) -> Result:
        plan, trial = self.plan, self.trial
        trial.belief = self.search.belief(LEVEL)
        estimates: list[Any] = [Estimate(plain(v), proxy=plan["proxy"][0]) for v in self.evidence.estimates[:, 0]]
        verdicts = Verdicts(
            self.strategy.name, [trial], plan["estimator"], estimates, explain(self.strategy, trial, plan["estimator"])
        )
        assessment = online_assessment(trial) or Assessment("selection_biased", estimates[verdicts.winner])
        path, behaviour = (
            str(pool.policy_path(self.ids[verdicts.winner])),
            plan["behaviour"] and Estimate(**plan["behaviour"]),
        )
        result = Selection(self.ids, plan["labels"], [verdicts], plan["budget"], assessment, path, behaviour).result()
        for number, entry in zip(sorted(self.told), result["episodes"]):
            entry["episode"] = number
        waiting = [
            {
                "episode": n,
                "policy": policy,
                "label": plan["labels"][self.ids.index(policy)],
                "path": pool.policy_path(policy),
            }
            for n, policy in self.waiting().items()
        ]
        result |= floor_report([self.strategy], result) | {
            "study": self.study.name,
            "data": data_label(pool),
            "next": waiting,
        }
        result["done"] = not waiting and (command == "ask" or len(self.told) >= plan["budget"])
        result["chance_best"] = result["policies"][verdicts.winner]["chance_best"]
        self.study.conclude(plain(result))
        out = pool.folder / "results" / f"study-{self.study.name}"
        return write_result(out if job.out is None else Path(job.out).expanduser().absolute(), job, result, pool)


def ask(job: AskJob, pool: Pool) -> Result:
    """Asking again before telling gives the same answer."""
    study = _study(pool, job.study)
    if not study.exists():
        _begin(job, pool, study)
    plan = study.plan()
    if job.budget not in (None, plan["budget"]):
        raise InputError(
            f"study={job.study} has budget={plan['budget']}, not {job.budget}. Drop budget=, or start another study."
        )
    if not is_auto(job.method) and config_of(build("method", job.method)) != plan["methods"][0]:
        raise InputError(f"study={job.study} began with other method settings. Drop method=, or start another study.")
    standing = _Standing(study)
    standing.propose()
    return standing.result(job, pool, "ask")


def tell(job: TellJob, pool: Pool) -> Result:
    study = _study(pool, job.study)
    if not study.exists():
        names = [other.name for other in Study.all_in(pool.folder)]
        raise InputError(
            f"There is no study={job.study}. {suggest(job.study, names) if names else 'Start it with `offrl ask`.'}"
        )
    proposals, told = study.proposals(), study.told()
    waiting = [n for n in range(1, len(proposals) + 1) if n not in told]
    episode = job.episode or next((n for n in waiting if proposals[n - 1] == job.policy), next(iter(waiting), None))
    if episode is None:
        step = (
            "Its budget is spent" if len(told) >= study.plan()["budget"] else f"Run `offrl ask study={job.study}` first"
        )
        raise InputError(f"study={job.study} is waiting for no return. {step}. To correct one, add episode=N.")
    if episode > len(proposals):
        raise InputError(f"episode={episode} has not been proposed; study={job.study} has {len(proposals)} so far.")
    policy = job.policy or (told[episode]["policy"] if episode in told else proposals[episode - 1])
    if policy not in study.plan()["policies"]:
        raise InputError(f"policy={policy} is not in this study. {suggest(policy, study.plan()['policies'], 5)}")
    study.tell(episode, {"policy": policy, "return": job.episode_return}, correction=episode in told)
    return _Standing(study).result(job, pool, "tell") | {"recorded": episode}
