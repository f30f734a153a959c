"""The Python API: one function per command, with the same options. Each returns what its result.json holds.

A choice is a name, or a mapping with the options to change: `algo={"name": "bcq", "lr": 1e-4}`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from offrl.core.errors import InputError
from offrl.pipeline import asking, browsing, exporting, jobs, stages
from offrl.pipeline.pools import find_pool
from offrl.pipeline.replaying import select_from_replay
from offrl.pipeline.results import Result, check_writable
from offrl.pipeline.selecting import Selector
from offrl.pipeline.training import runtime_of, train_runs
from offrl.store.pool import Pool

DEFAULT_ENV = "sepsis"


def parse_job(command: str, options: dict[str, Any]) -> jobs.Job:
    job = jobs.JOBS[command].parse({k: str(v) if isinstance(v, Path) else v for k, v in options.items()})
    if command != "list":
        check_writable(job)
    if isinstance(job, jobs.Computing) and job.shard is not None and job.shard >= job.shards:
        raise InputError(f"shard={job.shard} needs shards={job.shard + 1} or more; they count from 0.")
    if isinstance(job, jobs.RunJob) and not (job.env or job.pool or job.replay or job.experiment):
        return job.model_copy(update={"env": DEFAULT_ENV})
    return job


def perform(job: jobs.Job, pool_of: Callable[[jobs.Job], Pool] = find_pool) -> Result:
    if isinstance(job, jobs.Computing):
        runtime = runtime_of(job)  # a bad device is reported before any download
    match job:
        case jobs.TrainJob():
            runs = stages.planned_runs(job, pool := pool_of(job), runtime)
            records = train_runs(pool, runs, runtime)
            return {} if job.shard is not None else stages.train_result(job, pool, runs, records)
        case jobs.RunJob() if job.experiment:
            raise InputError("From Python, run an experiment with offrl.experiments.run_experiment.")
        case jobs.SelectJob() if job.replay:
            return select_from_replay(job)
        case jobs.SelectJob() if job.shard is not None:
            Selector(job, pool_of(job)).prepare_shard()
            return {}
        case jobs.SelectJob():
            return Selector(job, pool_of(job)).run()
        case jobs.EvaluateJob():
            return stages.evaluate(job, pool_of(job))
        case jobs.AskJob():
            return asking.ask(job, pool_of(job))
        case jobs.TellJob():
            return asking.tell(job, pool_of(job))
        case jobs.DataJob():
            return stages.describe(job)
        case jobs.CollectJob():
            return stages.collect(job)
        case jobs.ExportJob():
            return exporting.export(job)
        case jobs.ReportJob():
            return browsing.make_report(job)
    assert isinstance(job, jobs.ListJob)
    return browsing.listing(job)


def _command(name: str) -> Callable[..., Result]:
    def command(**options: Any) -> Result:
        return perform(parse_job(name, options))

    command.__doc__ = f"{jobs.JOBS[name].__doc__} The options are those of `offrl {name} --help`."
    return command


run, train, evaluate, choose = map(_command, ("run", "train", "evaluate", "select"))
describe, collect, ask, export = map(_command, ("data", "collect", "ask", "export"))
make_report, listing = map(_command, ("report", "list"))


def tell(episode_return: float, **options: Any) -> Result:
    """Record the return of an episode that `ask` proposed."""
    return perform(parse_job("tell", {"return": episode_return, **options}))
