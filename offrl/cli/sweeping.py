"""`--multirun`: fuse the jobs into tasks, run those here or through a Hydra launcher, and report each failure."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from offrl.cli.arguments import Arguments
from offrl.cli.printing import headline
from offrl.cli.tasks import ERROR_FILE, Task, failing_alone, record_failure
from offrl.core.console import say
from offrl.core.errors import InputError
from offrl.core.files import write_whole
from offrl.engine.runtime import Runtime
from offrl.pipeline.api import parse_job
from offrl.pipeline.jobs import Computing, TrainJob
from offrl.pipeline.pools import PoolFinder, root_of
from offrl.pipeline.results import new_folder
from offrl.pipeline.stages import planned_runs
from offrl.report.tables import as_text

Config = dict[str, Any]


@dataclass
class Sweep:
    folder: Path
    overrides: list[list[str]]
    reported: set[int] = field(default_factory=set)

    def out(self, number: int) -> Path:
        return self.folder / str(number)

    def report_failures(self) -> None:
        for number, overrides in enumerate(self.overrides):
            if number not in self.reported and (path := self.out(number) / ERROR_FILE).exists():
                self.reported.add(number)
                say(f"offrl: job {number} failed ({' '.join(overrides)}): {path.read_text('utf-8').strip()}")

    def finish(self, command: str) -> int:
        results: list[Any] = []
        for number in range(len(self.overrides)):
            path = self.out(number) / "result.json"
            results.append(json.loads(path.read_bytes()) if path.exists() else None)
            if results[-1] is None and not path.with_name(ERROR_FILE).exists():
                record_failure(path.parent, InputError(f"It ended without a result. See the logs in {self.folder}."))
        self.report_failures()
        common = set.intersection(*map(set, self.overrides))
        rows = [
            (
                number,
                " ".join(o for o in overrides if o not in common),
                headline(command, result) if result else "failed",
            )
            for number, (overrides, result) in enumerate(zip(self.overrides, results))
        ]
        write_whole(
            self.folder / "sweep.json",
            json.dumps([{"job": n, "overrides": o} for n, o in enumerate(self.overrides)], indent=1),
        )
        print(as_text(("job", "overrides", "result"), rows))
        print(f"{len(rows) - len(self.reported)} of {len(rows)} jobs finished. Results: {self.folder}")
        return 0 if not self.reported else 2 if len(self.reported) == len(rows) else 1


def _sweep_folder(command: str, config: Config, pool_of: PoolFinder) -> Path:
    job = parse_job(command, config)
    if job.out:
        return Path(job.out).expanduser().absolute()
    parent = root_of(job)
    if isinstance(job, Computing) and not (config.get("replay") or config.get("experiment")):
        with suppress(InputError):  # the job itself will say so
            parent = pool_of(job).folder
    return new_folder(parent / "results", f"sweep-{command}")


def fuse(command: str, configs: Sequence[Config], pool_of: PoolFinder) -> list[Task]:
    """Training jobs whose runs can share a population become one task."""
    if command != "train":
        return [Task(command, [config]) for config in configs]
    groups: dict[str, list[Config]] = {}
    for config in configs:
        with failing_alone(config):
            job = parse_job(command, config)
            assert isinstance(job, TrainJob)
            planning = Runtime(torch.device("cpu"), job.precision)  # this machine may lack the GPU that the tasks get
            keys = sorted({run.population_key for run in planned_runs(job, pool_of(job), planning)})
            groups.setdefault(json.dumps([keys, job.device, job.root]), []).append(config)
    return [Task(command, group) for group in groups.values()]


def run_sweep(
    command: str, overrides: list[list[str]], composed: list[Config | InputError], arguments: Arguments
) -> int:
    pool_of, valid = PoolFinder(), [config for config in composed if isinstance(config, dict)]
    sweep = Sweep(_sweep_folder(command, valid[0], pool_of), overrides)
    for number, config in enumerate(composed):
        for stale in (ERROR_FILE, "result.json"):
            (sweep.out(number) / stale).unlink(missing_ok=True)
        if isinstance(config, InputError):
            record_failure(sweep.out(number), config)
        else:
            config |= {"out": str(sweep.out(number)), "root": str(Path(config["root"]).expanduser().absolute())}
    sharded = [config for config in valid if config.get("shards", 1) > 1 and config["shard"] is None]
    tasks = fuse(command, [config for config in valid if config not in sharded], pool_of)
    tasks += [Task(command, [config | {"shard": shard}]) for config in sharded for shard in range(config["shards"])]
    sweep.report_failures()
    say(f"Sweep: {len(composed):,} jobs in {len(tasks):,} tasks.")
    if tasks and any(override.startswith("hydra/launcher") for override in arguments.for_hydra):
        from offrl.cli.launching import launch

        launch(tasks, sweep.folder, arguments, sweep.report_failures)
        tasks = []
    for task in [*tasks, *(Task(command, [config]) for config in sharded)]:  # the latter gather what their shards did
        if not (Path(task.configs[0]["out"]) / ERROR_FILE).exists():
            task.run(pool_of)
        sweep.report_failures()
    return sweep.finish(command)
