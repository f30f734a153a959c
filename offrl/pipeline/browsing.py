"""The `list` and `report` stages. They read what is stored, and compute nothing new."""

import json
from typing import Any

import numpy as np

from offrl.core.errors import InputError, suggest
from offrl.core.files import write_whole
from offrl.pipeline.assessing import mean_estimate
from offrl.pipeline.exporting import latest_outcome
from offrl.pipeline.jobs import ListJob, ReportJob
from offrl.pipeline.pools import find_pool, root_of
from offrl.pipeline.results import Result, data_label, out_folder, plain, write_result
from offrl.pipeline.selecting import label_of
from offrl.pipeline.stages import curves_of
from offrl.pipeline.truth import known_truth
from offrl.store.pool import Pool, final_policy
from offrl.store.study import Study

MOST_CURVES = 64


def stored_values(pool: Pool) -> dict[str, dict[str, float]]:
    """By measure, each policy's value: every estimator that has run, and the truth where it is known."""
    found: dict[str, dict[str, float]] = {}
    for folder in sorted((pool.folder / "estimates").glob("*")):
        if rows := pool.table("estimates", folder.name).read():
            first = next(iter(rows.values()))
            name = first["estimator"] + " (proxy)" * first["proxy"]
            name += f" {folder.name[-19:-15]}" * (name in found)  # the same estimator with other settings
            found[name] = {policy: row["value"] for policy, row in rows.items() if row["value"] is not None}
    return found | ({"true value": truth} if (truth := known_truth(pool)) else {})


def _contents(pool: Pool) -> Result:
    values, runs = stored_values(pool), pool.runs.read()
    studies = [
        {"name": study.name}
        | {key: outcome["result"][key] if outcome else None for key in ("method", "selected", "episodes_spent")}
        for study in Study.all_in(pool.folder)
        for outcome in [study.outcome()]
    ]
    policies = [
        {
            "id": p.id,
            "label": label_of(p),
            "values": {name: known[p.id] for name, known in values.items() if p.id in known},
        }
        for p in pool.policies()
    ]
    return {
        "name": pool.name,
        "path": pool.folder,
        **{key: pool.env[key] for key in ("source", "episodes", "transitions")},
        "runs": len(runs),
        "diverged": [run_id for run_id, run in runs.items() if run["status"] != "ok"],
        "estimates": {name: len(known) for name, known in values.items()},
        "policies": policies,
        "studies": studies,
    }


def listing(job: ListJob) -> Result:
    root = root_of(job)
    pools = [find_pool(job)] if job.env or job.pool else [Pool.open(folder) for folder in Pool.folders(root)]
    result = plain({"root": root, "pools": [_contents(pool) for pool in pools]})
    return write_result(out_folder(job, "list", None), job, result, None) if job.out else result


def compare_runs(pool: Pool) -> tuple[list[str], list[Result]]:
    """The measures, and for each setting their mean and interval over seeds, at the last step."""
    values, groups = stored_values(pool), dict[str, list[Any]]()
    for run in pool.runs.read().values():
        groups.setdefault(json.dumps([run[key] for key in ("algo", "settings", "steps", "holdout")]), []).append(run)
    rows = []
    for runs in groups.values():
        finals = [final for run in runs if (final := final_policy(run))]
        row = {
            "label": runs[0]["label"],
            "steps": runs[0]["steps"],
            "seeds": len(runs),
            "diverged": len(runs) - len(finals),
        }
        found = {name: [known[policy] for policy in finals if policy in known] for name, known in values.items()}
        rows.append(row | {"values": {name: vars(mean_estimate(np.array(v))) for name, v in found.items() if v}})
    last = list(values)[-1:]
    return list(values), sorted(
        rows, key=lambda row: (*(-row["values"].get(m, {"value": -np.inf})["value"] for m in last), row["label"])
    )


def make_report(job: ReportJob) -> Result:
    from offrl.report.pages import pool_page

    pool = find_pool(job)
    studies = {study.name: study for study in Study.all_in(pool.folder)}
    if job.study and not (job.study in studies and studies[job.study].outcome()):
        raise InputError(f"study={job.study} has no result in {pool.name}. {suggest(job.study, studies)}")
    outcome = (studies[job.study].outcome() or {})["result"] if job.study else latest_outcome(pool)
    (measures, rows), runs = compare_runs(pool), pool.runs.read()
    curves, out = curves_of(pool, sorted(runs)[:MOST_CURVES]), out_folder(job, "report", pool)
    labels = {run_id: run["label"] for run_id, run in runs.items()}
    write_whole(out / "report.html", pool_page(data_label(pool), outcome, measures, rows, curves, labels))
    return write_result(out, job, {"report": out / "report.html", "measures": measures, "comparison": rows}, pool)
