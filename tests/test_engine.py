"""What the engine promises of every learner."""

import os
import signal
from functools import partial

import numpy as np
import pytest
import torch
from helpers import CONTINUOUS, DISCRETE, assert_same_weights, episodes_of, fit, flat_logs, learner_of

from offrl.engine.compiling import traced
from offrl.engine.runtime import Runtime
from offrl.engine.stepper import Stepper
from offrl.store.records import CheckpointFile

LEARNERS = [(name, False) for name in CONTINUOUS] + [(name, True) for name in DISCRETE]
ITERATIVE = [case for case in LEARNERS if case[0] not in ("planner", "p_mdp")]


@pytest.mark.parametrize(("name", "discrete"), ITERATIVE)
def test_a_member_trains_the_same_alone_as_in_company(name, discrete):
    episodes, member = episodes_of(flat_logs(discrete)), {"seed": 3, "lr": 1e-3, "own": np.arange(7)}
    (alone,), _ = fit(name, episodes, [member])
    (other, together), _ = fit(name, episodes, [{"seed": 1, "lr": 1e-2}, member])
    assert_same_weights(alone, together, 1e-4)
    with pytest.raises(AssertionError):
        assert_same_weights(alone, other, 1e-4)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_company_changes_nothing_at_the_published_sizes_either(precision):
    episodes, member = episodes_of(flat_logs()), {"hidden": [256, 256], "batch": 256}
    runtime = Runtime.of("cpu", precision)
    (alone,), _ = fit("td3_bc", episodes, [member], 10, runtime)
    (_, together), _ = fit("td3_bc", episodes, [member | {"seed": 1}, member], 10, runtime)
    assert_same_weights(alone, together, 1e-5)


@pytest.mark.parametrize(("name", "discrete"), LEARNERS)
def test_held_out_episodes_leave_no_trace(name, discrete):
    flat, other, own = flat_logs(discrete), flat_logs(discrete, seed=1), np.arange(6)
    altered = {key: np.concatenate([flat[key][:48], other[key][48:]]) for key in flat}
    altered["observations"][48:] += 5
    altered["rewards"][48:] *= 100
    (first,), (second,) = (fit(name, episodes_of(logs), [{"own": own}])[0] for logs in (flat, altered))
    assert_same_weights(first, second)


@pytest.mark.parametrize(("name", "discrete"), ITERATIVE)
def test_a_resumed_run_ends_as_an_unbroken_one(name, discrete, tmp_path):
    episodes, checkpoint = episodes_of(flat_logs(discrete)), CheckpointFile(tmp_path / "state.safetensors")

    def crash(step, policies):
        if step == 30:
            raise RuntimeError("killed")

    with pytest.raises(RuntimeError, match="killed"):
        fit(name, episodes, steps=45, snapshots=3, checkpoint=checkpoint, keep=crash)
    (resumed,), outcome = fit(name, episodes, steps=45, snapshots=3, checkpoint=checkpoint)
    assert outcome.resumed_from == 15
    assert_same_weights(resumed, fit(name, episodes, steps=45, snapshots=3)[0][0])


def test_ctrl_c_saves_before_it_stops(tmp_path):
    episodes, checkpoint = episodes_of(flat_logs()), CheckpointFile(tmp_path / "state.safetensors")
    with pytest.raises(KeyboardInterrupt):
        fit(
            "bc",
            episodes,
            steps=40,
            snapshots=2,
            checkpoint=checkpoint,
            keep=lambda *_: os.kill(os.getpid(), signal.SIGINT),
        )
    assert checkpoint.load()[0]["step"] == 20


@pytest.mark.parametrize("name", ["td3_bc", "bcq", "mopo", "maple"])
def test_divergence_is_confined_to_its_member(name):
    episodes = episodes_of(flat_logs())
    (_, sound), outcome = fit(name, episodes, [{"lr": 1e30}, {}])
    assert outcome.diverged == [True, False]
    assert_same_weights(sound, fit(name, episodes)[0][0], 1e-4)


@pytest.mark.parametrize(("name", "discrete"), ITERATIVE)
def test_an_update_traces_into_one_graph_that_does_the_same(name, discrete):
    """A GPU replays this trace, so it must hold no branch on data and no step that is left out."""
    states = []
    for tracing in (False, True):
        learner, rng = learner_of(name, episodes_of(flat_logs(discrete)))
        if hasattr(learner, "rollouts"):
            for part in learner.rollouts.all():
                part.fill_(0.5)
        stepper = Stepper(learner, rng)
        if tracing:
            cycle = traced(partial(stepper.run, 0, learner.period), "aot_eager")
            cycle()
            cycle()
        else:
            stepper.run(0, 3 * learner.period)
        states.append(learner.state())
    torch.testing.assert_close(*states, atol=1e-5, rtol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(("name", "discrete"), ITERATIVE)
def test_a_cuda_graph_trains_as_the_cpu_does(name, discrete):
    episodes, slow = episodes_of(flat_logs(discrete)), [{"lr": 1e-4}]
    (on_gpu,), outcome = fit(name, episodes, slow, 200, Runtime.of("cuda"))
    assert outcome.diverged == [False] and on_gpu.device.type == "cpu"
    assert_same_weights(on_gpu, fit(name, episodes, slow, 200)[0][0], 0.05)
