"""The `export` stage."""

from pathlib import Path

import numpy as np

from offrl.core.errors import InputError, suggest
from offrl.core.files import staged, write_whole
from offrl.engine.runtime import Runtime
from offrl.pipeline.estimating import Logs, common_holdout
from offrl.pipeline.evidence import probe_actions
from offrl.pipeline.jobs import ExportJob
from offrl.pipeline.pools import find_pool
from offrl.pipeline.results import Result, out_folder, write_result
from offrl.pipeline.selecting import stored_policies
from offrl.pipeline.truth import World
from offrl.store.onnx_file import to_onnx
from offrl.store.policy_file import read_policy
from offrl.store.pool import Pool
from offrl.store.study import Study


def latest_outcome(pool: Pool) -> Result | None:
    outcomes = [outcome for study in Study.all_in(pool.folder) if (outcome := study.outcome())]
    return max(outcomes, key=lambda outcome: outcome["time"])["result"] if outcomes else None


def _chosen(job: ExportJob, pool: Pool) -> str:
    stored = stored_policies(pool)
    if job.policy:
        if job.policy not in (ids := [policy.id for policy in stored]):
            raise InputError(f"policy={job.policy} is neither a file nor in {pool.name}. {suggest(job.policy, ids, 5)}")
        return job.policy
    if outcome := latest_outcome(pool):
        return outcome["selected"]
    if len({policy.run["id"] for policy in stored}) > 1:
        raise InputError(
            f"Nothing has been selected in {pool.name}. Run `offrl select` first, or name one with policy=ID."
        )
    return stored[0].id


def export(job: ExportJob) -> Result:
    if job.format == "replay":
        return _export_replay(job, find_pool(job))
    given = Path(job.policy or "").expanduser()
    pool = None if given.is_file() else find_pool(job)
    source = pool.policy_path(_chosen(job, pool)) if pool else given
    content, out = to_onnx(read_policy(source)), out_folder(job, "export", pool)
    write_whole(out / "policy.onnx", content)
    return write_result(out, job, {"format": "onnx", "policy": source.stem, "path": out / "policy.onnx"}, pool)


def _export_replay(job: ExportJob, pool: Pool) -> Result:
    if pool.env["simulator"] is None:
        raise InputError("format=replay stores real returns, so it needs a simulator. Train with env.gym_id=.")
    runtime, stored = Runtime.of(job.device), stored_policies(pool)
    logs, ids = Logs.without(common_holdout(stored), pool, runtime), [policy.id for policy in stored]
    estimates = logs.estimate(logs.estimators(job.ope, reuse=True)[0], ids)
    ope, returns = (
        np.array([estimate.value for estimate in estimates], dtype=float),
        World(pool, runtime).returns(ids, job.episodes),
    )
    if np.isnan(ope).all():
        raise InputError(f"The estimator can score none of the policies: {estimates[0].note}. Use ope=fqe.")
    acts, out = np.isfinite(returns).all(1), out_folder(job, "export", pool)
    arrays = {
        "names": np.array(ids),
        "ope": np.nan_to_num(ope, nan=np.nanmin(ope)),
        "actions": probe_actions(logs, ids),
        "returns": returns,
    }
    with staged(out / "pool.npz") as temporary, temporary.open("wb") as file:
        np.savez(file, proxy=estimates[0].proxy, **{name: array[acts] for name, array in arrays.items()})  # type: ignore[arg-type]
    return write_result(out, job, {"format": "replay", "policies": int(acts.sum()), "path": out / "pool.npz"}, pool)
