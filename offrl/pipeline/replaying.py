"""`select replay=`: the same strategies, on stored returns."""

from pathlib import Path

import numpy as np

from offrl.core.errors import InputError
from offrl.ope.base import Estimate
from offrl.pipeline.assessing import Assessment, online_assessment
from offrl.pipeline.catalogue import config_of, is_auto
from offrl.pipeline.evidence import kernel_distances
from offrl.pipeline.jobs import SelectJob
from offrl.pipeline.online import play
from offrl.pipeline.replay import Replay, read_replay
from offrl.pipeline.results import Result, out_folder, write_result, write_selection
from offrl.pipeline.selecting import (
    ONLINE_DEFAULT,
    budget_of,
    check_subset,
    explain,
    floor_report,
    methods_of,
    refuse_refits,
)
from offrl.pipeline.selection import Selection, Verdicts
from offrl.select.base import Evidence, Strategy


def replay_evidence(strategy: Strategy, replay: Replay) -> Evidence:
    return Evidence(
        replay.ope, replay.proxy, kernel_distances(strategy, replay.actions) if strategy.uses_kernel else None
    )


def replayed_regrets(
    strategy: Strategy, replay: Replay, budget: int, seed: int, trials: int, subset: int
) -> np.ndarray:
    """[trials, budget + 1]."""
    played = play(
        strategy, replay_evidence(strategy, replay), replay.draw(seed), budget, seed, trials, subset, beliefs=0
    )
    return np.array([trial.regret(replay.truth, budget) for trial in played])


def select_from_replay(job: SelectJob) -> Result:
    for key in ("env", "pool", "algo", "candidates", "ope"):
        if not is_auto(getattr(job, key)):
            raise InputError(f"replay= brings its own policies and estimates, so {key}= has no use. Drop one of them.")
    methods = methods_of(job, ONLINE_DEFAULT)
    budget, path = budget_of(job, methods, online=True), Path(job.replay or "").expanduser().absolute()
    refuse_refits(methods, "a replay file")
    replay, verdicts = read_replay(path), []
    check_subset(job, len(replay.names))
    if unfit := [method.name for method in methods if not isinstance(method, Strategy) or method.estimator]:
        raise InputError(
            f"method={unfit[0]} needs logs and learners, which a replay file lacks. Use method=ope or aops."
        )
    estimates: list[Estimate | None] = [Estimate(float(value), proxy=replay.proxy[0]) for value in replay.ope[:, 0]]
    for method in methods:
        assert isinstance(method, Strategy)
        evidence, basis = replay_evidence(method, replay), "the file's estimates"
        trials = play(method, evidence, replay.draw(job.seed), budget, job.seed, job.trials, job.subset, job.confirm)
        verdicts.append(Verdicts(method.name, trials, "ope", estimates, explain(method, trials[0], basis)))
    first = verdicts[0]
    assessment = online_assessment(first.trials[0]) or Assessment(
        "selection_biased", estimates[first.winner] or Estimate(None)
    )
    selection = Selection(replay.names, replay.names, verdicts, budget, assessment, truth=replay.truth)
    result = selection.result()
    result |= floor_report(methods, result)
    result["data"] = {"name": path.name, "source": "replay", "data_hash": replay.content_hash(), "notes": []}
    out = out_folder(job, "select", None)
    resolved = {"methods": [config_of(method) for method in methods], "budget": budget}
    return write_result(out, job, write_selection(out, selection, result), None, resolved)
