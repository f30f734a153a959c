"""What every experiment shares."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from offrl.core.errors import InputError
from offrl.core.files import write_whole
from offrl.core.settings import Component
from offrl.pipeline.catalogue import build, config_of
from offrl.pipeline.jobs import RunJob
from offrl.pipeline.results import Result, out_folder, write_result
from offrl.report.tables import as_csv, as_text

USED_OPTIONS = {"experiment", "root", "out", "seed", "device", "precision"}


@dataclass
class Findings:
    header: tuple[str, ...]
    rows: list[tuple[Any, ...]]
    caption: str
    figures: dict[str, bytes] = field(default_factory=dict)


def mean_and_error(values: Any) -> str:
    values = np.asarray(values, dtype=float)
    digits = 0 if np.abs(values).max() >= 1000 else 1
    error = f" ± {values.std(ddof=1) / np.sqrt(len(values)):.{digits}f}" if len(values) > 1 else ""
    return f"{values.mean():.{digits}f}{error}"


class Experiment(Component):
    def conduct(self, job: RunJob) -> Findings:
        raise NotImplementedError


def run_experiment(job: RunJob) -> Result:
    usual = RunJob()
    for key in RunJob.model_fields.keys() - USED_OPTIONS:
        value = getattr(job, key)
        if value not in (getattr(usual, key), {"name": getattr(usual, key)}):
            raise InputError(f"An experiment fixes {key}= itself. See its own options with `--cfg job`.")
    experiment = build("experiment", job.experiment or "")
    findings, out = experiment.conduct(job), out_folder(job, experiment.name, None)
    text = f"{findings.caption}\n\n{as_text(findings.header, findings.rows)}\n"
    for name, content in {
        "table.md": text,
        "table.csv": as_csv(findings.header, findings.rows),
        **findings.figures,
    }.items():
        write_whole(out / name, content)
    result = {
        "experiment": experiment.name,
        "text": text,
        "rows": [dict(zip(findings.header, row)) for row in findings.rows],
    }
    return write_result(out, job, result, None, config_of(experiment))
