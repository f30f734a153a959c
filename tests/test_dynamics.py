from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import CPU, PENDULUM, episodes_of, fit, flat_logs, learner_of

from offrl.dynamics import fitting
from offrl.dynamics.fitting import ModelSettings, ensemble_for
from offrl.ope.base import Context
from offrl.pipeline.catalogue import build

SETTINGS = {"members": 7, "hidden": [32, 32], "batch": 64, "lr": 5e-3, "steps": 800, "patience": 6, "episodes": None}
SETTINGS |= {"standardise": "all", "seed": 0}


def drifting_logs():
    """x' = x + a + N(0, 0.1²), near 1,000. The reward is 2a, and an action above 0.8 ends the episode."""
    rng, rows = np.random.default_rng(0), 4000
    actions = rng.uniform(-1, 1, (rows, 1))
    terminals, obs, x, age = actions[:, 0] > 0.8, [], 1000.0, 0
    timeouts = np.zeros(rows, bool)
    for row in range(rows):
        obs.append([x])
        x, age = x + actions[row, 0] + rng.normal(0, 0.1), age + 1
        if terminals[row] or age == 5:
            timeouts[row], x, age = not terminals[row], rng.normal(1000, 1), 0
    flat = {"observations": np.array(obs), "actions": actions, "rewards": 2 * actions[:, 0]}
    return episodes_of(flat | {"terminals": terminals, "timeouts": timeouts})


@pytest.fixture(scope="module")
def ensemble():
    return ensemble_for(drifting_logs(), ModelSettings(**SETTINGS), CPU, None)


def predict(ensemble, action, obs=1000.0):
    noise = torch.randn(2000, 3, generator=torch.Generator().manual_seed(0))
    return ensemble.step(torch.full((2000, 1), obs), torch.full((2000, 1), action), noise)


def test_it_learns_the_mean_the_noise_and_the_endings(ensemble):
    obs, reward, continues = predict(ensemble, 0.3)
    assert ensemble.elites == 5
    assert (obs.mean(), obs.std(), reward.mean()) == pytest.approx((1000.3, 0.1, 0.6), abs=0.03)
    assert continues.mean() > 0.98 and predict(ensemble, 0.95).continues.mean() < 0.1
    uncertainty = ensemble.uncertainty(torch.tensor([[1000.0]]), torch.tensor([[0.3]]), torch.tensor([1e9, 0.5]))
    assert uncertainty.item() == pytest.approx(0.2, abs=0.06)


def test_uncertainty_is_the_same_for_a_row_alone_as_among_thousands(ensemble):
    obs, action, units = torch.full((5000, 1), 1000.0), torch.linspace(-1, 1, 5000)[:, None], torch.ones(2)
    alone = [ensemble.uncertainty(obs[row : row + 1], action[row : row + 1], units) for row in range(0, 5000, 499)]
    torch.testing.assert_close(ensemble.uncertainty(obs, action, units)[::499], torch.cat(alone), atol=0, rtol=1e-3)


def test_a_known_rule_ends_rollouts_where_the_robot_falls(ensemble, monkeypatch):
    monkeypatch.setitem(fitting.Ensemble.step.__globals__["FALLEN"], "test", lambda obs: obs[..., 0] > 1000.3)
    obs, _, continues = predict(replace(ensemble, termination="test"), 0.3)
    assert torch.equal(continues == 0, obs > 1000.3)


def test_each_row_meets_one_elite(ensemble):
    rows = ensemble.step(torch.full((12, 1), 1000.0), torch.zeros(12, 1), torch.zeros(12, 3)).reward[:, 0]
    assert len(set(rows[:5].tolist())) == 5
    torch.testing.assert_close(rows[:7], rows[5:])


def test_model_rollouts_estimate_a_known_value():
    episodes = drifting_logs()
    (policy,), _ = fit("bc", episodes)
    steady = replace(policy, tensors=policy.tensors | {"action_centre": torch.full((1, 1, 1), 0.2)})
    steady.tensors["action_radius"] = torch.zeros(1, 1, 1)
    (estimate,) = build("ope", {"name": "model", "model": SETTINGS}).estimate([steady], Context(episodes, CPU))
    assert estimate.value == pytest.approx(5 * 0.4, abs=0.15) and not estimate.proxy


def test_imagined_rewards_are_penalised_and_padding_follows_an_ending(ensemble):
    found = []
    for penalty in (0.0, 2.0):
        learner, rng = learner_of("mopo", drifting_logs(), penalty=penalty, rollouts=200)
        learner._ensembles = [ensemble]
        learner.refresh(rng, 0)
        found.append(learner.rollouts.outcome[0, :200])
    reward, continues, valid = found[1].unbind(-1)
    deviation = (found[0][..., 0] - reward)[:, 0].median() / 2 * learner.data.scalers.obs_scale.item()
    assert deviation == pytest.approx(0.1, abs=0.03)
    assert 0 < valid.mean() < 1 and torch.equal(valid[:, 1:], continues.cumprod(1)[:, :-1])
    assert learner.usable_count.item() == valid.sum()


def test_a_diverged_model_is_reported_and_left_out(monkeypatch, capsys):
    build_models = fitting.Models.build

    def poisoned(self, rng):
        build_models(self, rng)
        self.network.weights[2] = torch.nan

    monkeypatch.setattr(fitting.Models, "build", poisoned)
    found = ensemble_for(episodes_of(flat_logs()), ModelSettings(**SETTINGS | {"steps": 20}), CPU, None)
    assert len(found.tensors["weights"]) == 6 and found.tensors["weights"].isfinite().all()
    assert "1 of 7 dynamics models diverged" in capsys.readouterr().err


def test_training_stops_once_no_model_improves(monkeypatch):
    steps, refresh = [], fitting.Models.refresh
    monkeypatch.setattr(
        fitting.Models, "refresh", lambda self, rng, step: (steps.append(step), refresh(self, rng, step))
    )
    ensemble_for(episodes_of(flat_logs()), ModelSettings(**SETTINGS | {"steps": 10**5, "patience": 2}), CPU, None)
    assert 200 < steps[-2] < 3000


def test_learners_seeds_and_the_estimator_share_one_stored_ensemble(cli, tmp_path):
    small = f"{PENDULUM} steps=10 snapshots=1 algo.model.steps=20 algo.rollouts=10"
    assert cli(f"train --multirun algo=mopo,mopo_loose seed=0,1 {small}").status == 0
    assert len(cli("evaluate ope=model ope.model.steps=20 ope.horizon=5").result["estimates"]) == 4
    assert len(list(tmp_path.glob("outputs/*/models/*"))) == 1


def test_maple_goes_through_fqe_the_kernel_and_splits(cli):
    small = f"{PENDULUM} algo=maple steps=4 snapshots=2 algo.model.steps=5 algo.rollouts=10 truth_episodes=2"
    small += " ope=fqe ope.steps=10"
    result = cli(f"run {small} method=aops,ssr budget=2").result
    assert result["methods"].keys() == {"aops", "ssr"} and np.isfinite(result["true_value"])
