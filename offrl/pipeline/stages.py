"""The `train`, `evaluate`, `data` and `collect` stages."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from offrl.core.episodes import Episodes
from offrl.core.errors import InputError
from offrl.core.files import write_whole
from offrl.engine.runtime import Runtime
from offrl.pipeline.candidates import candidates_of
from offrl.pipeline.catalogue import build, config_of
from offrl.pipeline.describing import describe_episodes
from offrl.pipeline.estimating import Logs, common_holdout
from offrl.pipeline.jobs import CollectJob, DataJob, EvaluateJob, TrainJob
from offrl.pipeline.pools import find_pool, load_task, root_of
from offrl.pipeline.results import Result, normalised, out_folder, write_result
from offrl.pipeline.selecting import label_of, stored_policies
from offrl.pipeline.training import Record, Run, my_share, runtime_of
from offrl.report.tables import curves_table
from offrl.store.pool import Pool, policy_id

Curves = dict[str, dict[str, np.ndarray]]


def planned_runs(job: TrainJob, pool: Pool, runtime: Runtime) -> list[Run]:
    if job.tensorboard:
        _summary_writer()
    return [
        Run(pool.name, c, job.seed, runtime.precision_id)
        for c in my_share(job, candidates_of(job, pool.episodes, runtime))
    ]


def curves_of(pool: Pool, run_ids: Sequence[str]) -> Curves:
    found: Curves = {run_id: {} for run_id in run_ids}
    for key, values in pool.curves.read().items():
        run_id, _, metric = key.partition("/")
        if run_id in found:
            found[run_id][metric] = values
    return {run_id: curves for run_id, curves in found.items() if curves}


def train_result(job: TrainJob, pool: Pool, runs: list[Run], records: list[Record], plot: bool = True) -> Result:
    policies = [
        {
            "id": (name := policy_id(run["id"], step)),
            "path": pool.policy_path(name),
            "status": run["status"],
            "step": step,
            "label": run["label"],
        }
        for run in records
        for step in run["snapshots"]
    ]
    finals = {policy_id(run["id"], run["snapshots"][-1]) for run in records if run["snapshots"]}
    policies.sort(key=lambda policy: (policy["id"] not in finals, -policy["step"]))
    populations = {run["population"]: run for run in records if run["updates_per_second"]}.values()
    updates = [run["members"] * run["steps"] for run in populations]
    seconds = sum(count / run["updates_per_second"] for count, run in zip(updates, populations))
    result = {
        "policies": [
            policy | ({} if policy["status"] == "ok" or policy["path"].exists() else {"path": None})
            for policy in policies
        ],
        "updates_per_second": sum(updates) / seconds if seconds else 0.0,
        "resumed_from": min(run["resumed_from"] for run in records),
        "members": max(run["members"] for run in records),
        "steps": max(run["steps"] for run in records),
        "paper_steps": runs[0].candidate.paper_steps,
    }
    out, curves = out_folder(job, "train", pool), curves_of(pool, [run.id for run in runs])
    write_whole(out / "curves.csv", curves_table(curves))
    if plot and curves:
        from offrl.report.plots import curves_plot

        write_whole(out / "curves.png", curves_plot(curves, {run["id"]: run["label"] for run in records}))
    if job.tensorboard:
        _write_tensorboard(out / "tensorboard", curves)
    return write_result(out, job, result, pool, {"candidates": [run.candidate.describe() for run in runs]})


def _summary_writer() -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise InputError("tensorboard=true needs TensorBoard. Install it: pip install tensorboard") from None
    return SummaryWriter


def _write_tensorboard(folder: Path, curves: Curves) -> None:
    for run_id, metrics in curves.items():
        with _summary_writer()(folder / run_id) as writer:
            for name in metrics.keys() - {"step"}:
                for step, value in zip(metrics["step"], metrics[name]):
                    writer.add_scalar(name, value, step)


def evaluate(job: EvaluateJob, pool: Pool) -> Result:
    runtime = runtime_of(job)
    stored = stored_policies(pool)
    logs, mine = Logs.without(common_holdout(stored), pool, runtime), my_share(job, stored)
    estimators, rows = logs.estimators(job.ope, job.more_ope), []
    for estimator in (e for e in estimators if job.shard is None or not e.compares):
        estimates = logs.estimate(estimator, [policy.id for policy in mine])
        if job.shard is None and all(estimate.value is None for estimate in estimates):
            raise InputError(f"ope={estimator.name} can score none of the policies: {estimates[0].note}. Use ope=fqe.")
        for policy, estimate in zip(mine, estimates):
            row = {"policy": policy.id, "label": label_of(policy), "estimator": estimator.name, **vars(estimate)}
            rows.append(row | {"normalised": None if estimate.proxy else normalised(pool, estimate.value)})
    if job.shard is not None:
        return {}
    for estimator in reversed(estimators):
        logs.remember(estimator)
    resolved = {"estimators": [config_of(estimator) for estimator in estimators]}
    return write_result(out_folder(job, "evaluate", pool), job, {"estimates": rows}, pool, resolved)


def _summary(pool: Pool, episodes: Episodes) -> Result:
    summary = describe_episodes(episodes, pool.env["simulator"] is not None)
    return summary | {"normalised_score": normalised(pool, summary["mean_return"])}


def describe(job: DataJob) -> Result:
    """It makes no pool, so that checking a file leaves later commands' choice of pool alone."""
    if job.env is None:
        pool, roles = find_pool(job), {}
    else:
        task = load_task(job.env, root_of(job))
        pool, roles = Pool.of(root_of(job), task.describe(), task.episodes), task.log.roles
    return write_result(out_folder(job, "data", None), job, _summary(pool, pool.episodes) | {"roles": roles}, pool)


def collect(job: CollectJob) -> Result:
    if job.env is None:
        raise InputError("collect needs a task. Add env=hopper-medium, or another robot and level.")
    root, source = root_of(job), build("env", job.env)
    path = source.collect(root)
    task = source.model_copy(update={"source": "collected"}).load(root)
    pool = Pool.of(root, task.describe(), task.episodes)
    return write_result(out_folder(job, "collect", None), job, _summary(pool, task.episodes) | {"path": path}, pool)
