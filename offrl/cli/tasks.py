"""A task is what one process does: a single job, or the jobs that train as one population."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from offrl.cli.failures import explain_failure
from offrl.core.console import say
from offrl.core.files import write_whole
from offrl.experiments import run_experiment
from offrl.pipeline.api import parse_job, perform
from offrl.pipeline.jobs import Job, RunJob, TrainJob
from offrl.pipeline.pools import PoolFinder, find_pool
from offrl.pipeline.results import Result
from offrl.pipeline.stages import planned_runs, train_result
from offrl.pipeline.training import runtime_of, train_runs
from offrl.store.pool import Pool

ERROR_FILE = "error.txt"


def perform_one(command: str, config: dict[str, Any], pool_of: Callable[[Job], Pool] = find_pool) -> Result:
    job = parse_job(command, config)
    return run_experiment(job) if isinstance(job, RunJob) and job.experiment else perform(job, pool_of)


def record_failure(out: Path, error: Exception) -> None:
    """The file is how a failure on another machine reaches the command that is waiting."""
    failure = explain_failure(error)
    write_whole(out / ERROR_FILE, f"{failure}\n" if failure else "".join(traceback.format_exception(error)))


@contextmanager
def failing_alone(*configs: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        for config in configs:
            record_failure(Path(config["out"]), error)


@dataclass(frozen=True)
class Task:
    command: str
    configs: list[dict[str, Any]]

    def run(self, pool_of: Callable[[Job], Pool] | None = None) -> None:
        pool_of = pool_of or PoolFinder()
        if len(self.configs) > 1:
            try:
                return self._train_together(pool_of)
            except Exception as error:  # alone, only the job at fault fails
                say(
                    f"A population of {len(self.configs)} failed ({type(error).__name__}). Running its jobs one by one."
                )
        for config in self.configs:
            with failing_alone(config):
                perform_one(self.command, config, pool_of)

    def _train_together(self, pool_of: Callable[[Job], Pool]) -> None:
        jobs: list[TrainJob] = [parse_job(self.command, config) for config in self.configs]  # type: ignore[misc]
        pool, runtime = pool_of(jobs[0]), runtime_of(jobs[0])
        plans = [planned_runs(job, pool, runtime) for job in jobs]
        records = iter(train_runs(pool, [run for plan in plans for run in plan], runtime))
        for config, job, plan in zip(self.configs, jobs, plans):
            own = [next(records) for _ in plan]
            with failing_alone(config):
                train_result(job, pool, plan, own, plot=False)
