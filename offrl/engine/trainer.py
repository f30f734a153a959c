"""The training loop that policies, critics and models all share."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import numpy as np
import torch

from offrl.core.console import progress
from offrl.core.episodes import Episodes
from offrl.engine.data import DeviceData
from offrl.engine.learner import Algorithm, C, Learner, Member, Metrics, Outcome, Schedule
from offrl.engine.runtime import Runtime
from offrl.engine.signals import held_signals
from offrl.engine.stepper import stepper_for
from offrl.nn.network import Network
from offrl.nn.precision import using_precision
from offrl.nn.rng import MemberRng

CURVE_POINTS = 100
CHECKPOINT_SECONDS = 120.0
REFRESH = 1  # the purpose under which `refresh` draws its random numbers

L = TypeVar("L", bound=Learner)


def stack_settings(members: Sequence[Member], device: torch.device) -> Any:
    """The members' common settings, with each PerMember field as a tensor [M, 1, 1]."""
    first = members[0].settings
    columns = {name: [getattr(member.settings, name) for member in members] for name in first.per_member_fields()}
    return first.model_copy(update={k: torch.tensor(v, device=device).view(-1, 1, 1) for k, v in columns.items()})


def assemble(
    make: Callable[..., L], episodes: Episodes, members: Sequence[Member], steps: int, device: torch.device
) -> tuple[L, MemberRng]:
    cfg, rng = stack_settings(members, device), MemberRng([member.seed for member in members], device)
    data = DeviceData(episodes, [member.episodes for member in members], cfg.standardise, device)
    return make(cfg, data, rng, steps), rng


def member_bytes(learner: Learner) -> int:
    """A generous guess at what one member of this learner takes: its state, gradients and activations."""
    stored = sum(tensor.nbytes for tensor in learner.state().values())
    networks = [part for part in vars(learner).values() if isinstance(part, Network)]
    units = sum(sum(net.sizes) * net.copies for net in networks)
    return 2 * stored + 4 * 4 * units * learner.rows_per_update()


class GradientAlgorithm(Learner[C], Algorithm):
    """An algorithm that is one learner on the engine."""

    @classmethod
    def capacity(cls, episodes: Episodes, member: Member, runtime: Runtime) -> int:
        glimpse = episodes.take(np.arange(min(len(episodes), 2)))
        learner, _ = assemble(cls, glimpse, [Member(member.settings, 0)], 1, torch.device("cpu"))
        return max(1, runtime.population_bytes() // member_bytes(learner))

    @classmethod
    def fit(cls, episodes: Episodes, members: Sequence[Member], schedule: Schedule) -> Outcome:
        return train(*assemble(cls, episodes, members, schedule.steps, schedule.runtime.device), schedule)


def train(learner: Learner, rng: MemberRng, schedule: Schedule) -> Outcome:
    """Run `schedule`, continuing from its checkpoint if there is one."""
    runtime, snapshots = schedule.runtime, schedule.snapshot_steps()
    log = _Log(rng.members)
    step = resumed_from = _restore(learner, log, schedule)
    stride = 200 if runtime.on_gpu else 10  # updates between looks at the clock
    log_every = -(-schedule.steps // (CURVE_POINTS * 10)) * 10
    metrics: Metrics = {}
    busy, saved_at = 0.0, time.monotonic()
    with _on(runtime), held_signals() as (interrupted, release):
        stepper = stepper_for(learner, rng, schedule.steps) if step < schedule.steps else None
        with progress(schedule.steps, schedule.label, "step", step) as bar:
            while stepper and step < schedule.steps:
                began = time.perf_counter()
                if learner.refresh_every and step % learner.refresh_every == 0:
                    rng.begin(step, REFRESH)
                    learner.refresh(rng, step)
                stops = [(step // n + 1) * n for n in (stride, log_every, learner.refresh_every) if n]
                stop = min(*stops, next(s for s in snapshots if s > step))
                metrics |= stepper.run(step, stop - step)
                if runtime.on_gpu:
                    torch.cuda.synchronize()
                busy += time.perf_counter() - began
                bar.update(stop - step)
                step = stop
                if step % log_every == 0 or step == schedule.steps:
                    log.record(step, metrics)
                if step in snapshots:
                    log.check_weights(learner)
                    if schedule.keep:
                        schedule.keep(step, learner.policies())
                stopping = interrupted()
                due = stopping or step in snapshots or time.monotonic() - saved_at > CHECKPOINT_SECONDS
                if due and step < schedule.steps:
                    _save(learner, log, step, schedule)
                    saved_at = time.monotonic()
                if stopping:
                    release()
                if log.diverged.all() or learner.done:
                    break
    rate = rng.members * (step - resumed_from) / busy if busy else 0.0
    return Outcome(
        log.diverged.tolist(), [s for s in snapshots if s <= step], log.steps, log.curves(), rate, resumed_from
    )


class _Log:
    """Learning curves, and which members have stopped being finite."""

    def __init__(self, members: int) -> None:
        self.steps: list[int] = []
        self.points: dict[str, list[np.ndarray]] = {}
        self.diverged = np.zeros(members, dtype=bool)

    def record(self, step: int, metrics: Metrics) -> None:
        for name, value in metrics.items():
            point = value.cpu().numpy().copy()
            self.points.setdefault(name, [np.full_like(point, np.nan)] * len(self.steps)).append(point)
            self.diverged |= ~np.isfinite(point)
        self.steps.append(step)

    def check_weights(self, learner: Learner) -> None:
        for name, tensor in learner.state().items():
            if name.endswith("weights"):
                self.diverged |= ~tensor.square().flatten(1).sum(1).isfinite().cpu().numpy()

    def curves(self) -> dict[str, np.ndarray]:
        return {name: np.stack(points, 1) for name, points in self.points.items()}


def _save(learner: Learner, log: _Log, step: int, schedule: Schedule) -> None:
    if schedule.checkpoint:
        arrays = {f"state/{name}": tensor.cpu().numpy() for name, tensor in learner.state().items()}
        arrays |= {f"curve/{name}": curve for name, curve in log.curves().items()} | {"diverged": log.diverged}
        schedule.checkpoint.save({"step": step, "curve_steps": log.steps}, arrays)


def _restore(learner: Learner, log: _Log, schedule: Schedule) -> int:
    saved = schedule.checkpoint.load() if schedule.checkpoint else None
    if saved is None:
        return 0
    meta, arrays = saved
    for name, tensor in learner.state().items():
        tensor.copy_(torch.from_numpy(arrays[f"state/{name}"]).view_as(tensor))
    log.steps, log.diverged = meta["curve_steps"], arrays["diverged"]
    log.points = {name.removeprefix("curve/"): list(a.T) for name, a in arrays.items() if name.startswith("curve/")}
    return meta["step"]


@contextmanager
def _on(runtime: Runtime) -> Iterator[None]:
    device: AbstractContextManager = torch.cuda.device(runtime.device) if runtime.on_gpu else nullcontext()
    with device, torch.enable_grad(), using_precision(runtime.precision):
        yield
