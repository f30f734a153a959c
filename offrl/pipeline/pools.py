"""Finding the pool that a command means."""

import json
from pathlib import Path

from offrl.core.console import say
from offrl.core.errors import InputError, suggest
from offrl.pipeline.catalogue import Choice, build
from offrl.pipeline.jobs import Job
from offrl.pipeline.sources import Task
from offrl.store.pool import Pool

COLLECTED_NOTE = "These logs were collected by offrl. They are not a published dataset, so scores are not comparable."


def root_of(job: Job) -> Path:
    root = Path(job.root).expanduser().absolute()
    if root.exists() and not root.is_dir():
        raise InputError(f"root={job.root} is a file. Give a folder.")
    return root


def load_task(env: Choice, root: Path) -> Task:
    task = build("env", env).load(root)
    if task.source == "collected":
        task.log.notes.append(COLLECTED_NOTE)
    for note in task.log.notes:
        say(note)
    return task


def find_pool(job: Job) -> Pool:
    root = root_of(job)
    if job.env is not None:
        if job.pool:
            raise InputError("env= and pool= both say which logs to use. Give one of them.")
        task = load_task(job.env, root)
        return Pool.of(root, task.describe(), task.episodes)
    folders = {folder.name: folder for folder in Pool.folders(root)}
    if job.pool and folders:
        if (name := Path(job.pool).name) not in folders:
            raise InputError(f"pool={job.pool} is not in {root}. {suggest(name, folders)}")
        return Pool.open(folders[name])
    if not folders:
        raise InputError(
            f"{root} holds no pool. Make one, as in `offrl train env=sepsis algo=bc`, or give another root=."
        )
    if len(folders) > 1:
        raise InputError(f"{root} holds several pools: {', '.join(folders)}. Choose one with pool=NAME or env=.")
    return Pool.open(*folders.values())


class PoolFinder:
    """For a sweep, whose jobs should read their logs once and not once each."""

    def __init__(self) -> None:
        self._found: dict[str, Pool | InputError] = {}

    def __call__(self, job: Job) -> Pool:
        key = json.dumps([job.env, job.pool, job.root], sort_keys=True, default=id)
        if key not in self._found:
            try:
                self._found[key] = find_pool(job)
            except InputError as error:
                self._found[key] = error
        if isinstance(found := self._found[key], InputError):
            raise found
        return found
