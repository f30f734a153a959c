"""Runs, grouped into populations, trained once and found again by id."""

import json
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from offrl.core.console import progress, say
from offrl.core.ids import digest, work_id
from offrl.core.policy import Policy
from offrl.engine.learner import Member, Outcome, Schedule
from offrl.engine.runtime import Runtime
from offrl.pipeline.candidates import Candidate
from offrl.pipeline.jobs import Computing
from offrl.store.policy_file import write_policy
from offrl.store.pool import Pool, policy_id
from offrl.store.records import Table

Record = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Run:
    """A candidate, trained with one seed on one set of episodes."""

    pool_name: str
    candidate: Candidate
    seed: int
    precision_id: str
    episodes: np.ndarray | None = None
    on_split: bool = False  # such policies are never selectable
    holdout: dict[str, Any] | None = None  # how the episodes that it never saw were drawn

    @cached_property
    def id(self) -> str:
        c = self.candidate
        facts = self.pool_name, c.describe(), c.snapshots, c.learner.__name__, c.learner.revision, self.precision_id
        return work_id(f"{c.algo}-s{self.seed}", *facts, self.episodes, self.on_split)

    @cached_property
    def population_key(self) -> str:
        """Runs with the same key can train together."""
        c = self.candidate
        return json.dumps(
            [
                self.pool_name,
                str(c.learner),
                c.settings.shared(),
                c.steps,
                c.snapshots,
                self.precision_id,
                self.on_split,
            ]
        )

    def member(self) -> Member:
        return Member(self.candidate.settings, self.seed, self.episodes)


def runtime_of(job: Computing) -> Runtime:
    return Runtime.of(job.device, job.precision)


def my_share(job: Computing, work: Sequence[Any]) -> list[Any]:
    """With `shard`, a contiguous part of `work`, so that alike runs stay together."""
    if job.shard is None:
        return list(work)
    return list(work[len(work) * job.shard // job.shards : len(work) * (job.shard + 1) // job.shards])


def _table(pool: Pool, run: Run) -> Table:
    return pool.split_runs if run.on_split else pool.runs


def _finished(pool: Pool, runs: Sequence[Run]) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for table in {_table(pool, run) for run in runs}:
        records |= table.read()
    return records


def _is_whole(pool: Pool, record: Record | None) -> bool:
    """A run whose policy file was deleted is trained again."""
    kept = record["snapshots"] if record and record["status"] == "ok" else []
    return record is not None and all(pool.policy_path(policy_id(record["id"], step)).exists() for step in kept)


def _populations(pool: Pool, runs: Sequence[Run], runtime: Runtime, devices: int) -> list[list[Run]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.population_key, []).append(run)
    populations = []
    for group in groups.values():
        fits = group[0].candidate.learner.capacity(pool.episodes, group[0].member(), runtime) if len(group) > 1 else 1
        parts = min(len(group), max(-(-len(group) // fits), devices // len(groups)))
        populations += [group[len(group) * i // parts : len(group) * (i + 1) // parts] for i in range(parts)]
    return populations


def train_runs(pool: Pool, runs: Sequence[Run], runtime: Runtime) -> list[Record]:
    """The record of each run, after training those that the pool lacks."""
    pool.create()
    finished = _finished(pool, runs)
    missing = list({run.id: run for run in runs if not _is_whole(pool, finished.get(run.id))}.values())
    if missing:
        devices = runtime.spread()
        populations = _populations(pool, missing, runtime, len(devices))
        _say_plan(missing, len({run.id for run in runs}) - len(missing), len(populations), runtime)
        train_populations(pool, populations, devices)
        finished = _finished(pool, runs)
    fresh = {run.id for run in missing}
    records = [finished[run.id] | ({} if run.id in fresh else {"resumed_from": run.candidate.steps}) for run in runs]
    for run, record in zip(runs, records):
        if record["status"] == "diverged" and run.id in fresh:
            say(f"{run.candidate.label} diverged (seed {run.seed}) and will not be selected. Try a lower algo.lr.")
    return records


def _say_plan(missing: list[Run], done: int, populations: int, runtime: Runtime) -> None:
    candidates = {run.candidate.label: run.candidate for run in missing}
    first, steps = missing[0].candidate, sorted({c.steps for c in candidates.values() if c.learner.iterative})
    what = first.label if len(candidates) == 1 else f"{len(candidates):,} candidates"
    length = (
        "" if not steps else f", {steps[0]:,} steps" if len(steps) == 1 else f", {steps[0]:,} to {steps[-1]:,} steps"
    )
    if first.paper_steps:
        length += f" (the default on a CPU; the paper's is {first.paper_steps:,})"
    if any(candidate.shrunk for candidate in candidates.values()):
        say("On a CPU the networks are small and the rates higher. algo.size=published gives the paper's settings.")
    say(
        f"Training {what} on {runtime.device}{length}: {len(missing):,} run{'s' * (len(missing) > 1)} "
        f"in {populations:,} population{'s' * (populations > 1)}" + (f", with {done:,} already done." if done else ".")
    )


def train_populations(pool: Pool, populations: list[list[Run]], devices: list[Runtime]) -> None:
    """With several devices, each gets a process. They share nothing but the pool's files."""
    if len(devices) > 1 and len(populations) > 1:
        with ProcessPoolExecutor(len(devices), multiprocessing.get_context("spawn")) as workers:
            shares = [(populations[index :: len(devices)], [device]) for index, device in enumerate(devices)]
            for work in [workers.submit(train_populations, Pool.open(pool.folder), *share) for share in shares]:
                work.result()
        return
    with progress(len(populations), "populations", "population") as bar:
        bar.disable |= len(populations) == 1
        for population in populations:
            _train_population(pool, population, devices[0])
            bar.update()


def _train_population(pool: Pool, runs: list[Run], runtime: Runtime) -> None:
    def keep(step: int, policies: Sequence[Policy]) -> None:
        for run, policy in zip(runs, policies):
            if all(tensor.isfinite().all() for tensor in policy.tensors.values()):
                write_policy(pool.policy_path(policy_id(run.id, step)), policy)

    first, checkpoint = runs[0].candidate, pool.checkpoint(digest([run.id for run in runs])[:16])
    label = first.algo + (f" × {len(runs)}" if len(runs) > 1 else "")
    schedule = Schedule(first.steps, runtime, label, first.snapshots, keep, checkpoint, pool.shelf)
    try:
        outcome = first.learner.fit(pool.episodes, [run.member() for run in runs], schedule)
    except torch.OutOfMemoryError:
        if len(runs) == 1:
            raise
    else:
        _publish(pool, runs, outcome, runtime)
        checkpoint.discard()
        return
    for half in (runs[: len(runs) // 2], runs[len(runs) // 2 :]):  # out here, the failed attempt's memory is free
        _train_population(pool, half, runtime)


def _publish(pool: Pool, runs: list[Run], outcome: Outcome, runtime: Runtime) -> None:
    if outcome.curves and not runs[0].on_split:
        curves = {
            f"{run.id}/{name}": values[m] for m, run in enumerate(runs) for name, values in outcome.curves.items()
        }
        pool.curves.add(curves | {f"{run.id}/step": np.array(outcome.curve_steps) for run in runs})
    records = {
        run.id: {
            "id": run.id,
            "label": run.candidate.label,
            "family": run.candidate.family,
            **run.candidate.describe(),
            "seed": run.seed,
            "holdout": run.holdout,
            "status": "diverged" if diverged else "ok",
            "snapshots": outcome.snapshot_steps,
            "population": digest([run.id for run in runs])[:16],
            "members": len(runs),
            "precision": runtime.precision,
            "updates_per_second": outcome.updates_per_second,
            "resumed_from": outcome.resumed_from,
        }
        for run, diverged in zip(runs, outcome.diverged)
    }
    _table(pool, runs[0]).add(records)
