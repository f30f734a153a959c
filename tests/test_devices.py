"""Whole commands keep their tensors on one device. Without a GPU, a pretend one checks that."""

import numpy as np
import pytest
import torch
from helpers import CONTINUOUS, DISCRETE, PENDULUM, QUICK, QUICK_FQE, episodes_of, fit, flat_logs
from pretend_gpu import pretend_gpu

from offrl.engine.runtime import Runtime

SEPSIS = "env=sepsis env.patients=40"


@pytest.fixture(autouse=True)
def gpu(monkeypatch):
    if torch.cuda.is_available():
        yield
    else:
        with pretend_gpu(monkeypatch):
            yield


def test_the_gpu_refuses_what_cuda_refuses():
    there = torch.ones(2, device="cuda") * 2
    with pytest.raises(RuntimeError):
        there + torch.ones(2)
    with pytest.raises(TypeError):
        np.asarray(there)
    assert there.cpu().numpy().tolist() == [2, 2]


@pytest.mark.parametrize(("name", "discrete"), [(n, False) for n in CONTINUOUS] + [(n, True) for n in DISCRETE[:-2]])
def test_every_learner_hands_over_a_policy_on_the_cpu(name, discrete):
    (policy,), outcome = fit(name, episodes_of(flat_logs(discrete)), runtime=Runtime.of("cuda"))
    assert outcome.diverged == [False] and policy.device.type == "cpu"


@pytest.mark.parametrize(
    ("training", "estimators"),
    [
        (f"{PENDULUM} {QUICK}", [QUICK_FQE, "ope=td_error", "ope=bvft", "ope=q_value", "ope=model ope.model.steps=5"]),
        (
            f"{SEPSIS} algo=pois algo.hidden=[8] steps=4",
            ["ope=is", "ope=dr", "ope=fqe", f"{QUICK_FQE} ope.critic=neural"],
        ),
    ],
)
def test_every_stage_runs(cli, training, estimators):
    trained = cli(f"train {training} snapshots=2")
    assert "on cuda" in trained.err and len(trained.result["policies"]) == 2
    for estimator in estimators:
        assert len(cli(f"evaluate {estimator}").result["estimates"]) == 2
    assert cli("select method=aops_plus budget=2").result["episodes_spent"] == 2
    assert len(cli("ask study=trial budget=2").result["next"]) == 1


def test_splits_and_memory_run(cli):
    assert cli(f"select method=ssr {SEPSIS} algo=bc steps=4 truth=full").result["regret"] == 0
    maple = "algo=maple algo.size=small algo.rollouts=8 algo.model.steps=2 algo.model.members=2 steps=2 snapshots=1"
    assert cli(f"run {PENDULUM} {maple} {QUICK_FQE} method=ope root=other").result["true_value"] < 0
