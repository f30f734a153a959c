"""Estimators against cases worked by hand, and against exact values."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import CPU, episodes_of, fit, flat_logs, shared, table_policy
from scipy import stats

from offrl.envs import sepsis
from offrl.ope.base import Context
from offrl.ope.behaviour import with_propensities
from offrl.ope.importance import Weighted, doubly_robust, evaluate
from offrl.ope.intervals import bca_interval, percentile_interval
from offrl.ope.own_critic import bvft_losses
from offrl.pipeline.catalogue import build

WEIGHTED = ("is", "clipped_is", "wis", "pdis", "cwpdis", "dr", "wdr")


def estimate(name, policy, episodes, **settings):
    estimator = build("ope", {"name": name, **settings}).settled(episodes, CPU)
    return estimator.estimate([policy], Context(episodes, CPU))[0]


def by_hand():
    """Two steps with ratios 1.6 and 0.4 and rewards 1 and 2; then one step with ratio 3.2 and reward 4."""
    flat = {"observations": np.zeros(3), "actions": np.array([0, 1, 0]), "rewards": np.array([1.0, 2, 4])}
    episodes = episodes_of(flat | {"terminals": np.array([0, 1, 1]), "propensities": np.array([0.5, 0.5, 0.25])})
    return table_policy(episodes.spec, [[0]], [[0.8, 0.2]]), episodes


@pytest.mark.parametrize(
    ("name", "settings", "value"),
    [
        ("is", {}, (0.64 * 3 + 3.2 * 4) / 2),
        ("clipped_is", {"clip": 2}, (0.64 * 3 + 2 * 4) / 2),
        ("wis", {}, (0.64 * 3 + 3.2 * 4) / 3.84),
        ("pdis", {}, (1.6 + 0.64 * 2 + 3.2 * 4) / 2),
        ("cwpdis", {}, (1.6 + 3.2 * 4) / 4.8 + 0.64 * 2 / 3.84),
    ],
)
def test_importance_sampling_by_hand(name, settings, value):
    assert estimate(name, *by_hand(), **settings).value == pytest.approx(value)


def test_the_effective_sample_size_by_hand():
    assert estimate("wis", *by_hand()).ess == pytest.approx(3.84**2 / (0.64**2 + 3.2**2))


def test_doubly_robust_by_hand():
    weighted, q, v = Weighted.of(by_hand()[1], np.array([0.8, 0.2, 0.8])), np.array([2.0, 1, 3]), np.array([5.0, 7, 6])
    plain, normalised = (evaluate(doubly_robust(weighted, flag, q, v), np.ones((1, 2)))[0] for flag in (False, True))
    assert plain == pytest.approx((5 - 1.6 + 1.6 * 7 + 0.64 + 6 + 3.2) / 2)
    assert normalised == pytest.approx((5 + 6) / 2 + (3.2 - 1.6) / 4.8 + 1.6 * 7 / 4.8 + 0.64 / 3.84)


def test_tabular_fqe_by_hand():
    # Action 0 pays 2.5 and goes on half the time; action 1 pays 2 and ends. With one step left, V = 2.4.
    assert estimate("fqe", *by_hand(), critic="table").value == pytest.approx(0.8 * (2.5 + 0.5 * 2.4) + 0.2 * 2)


@pytest.fixture(scope="module")
def patients():
    """Fully observed logs, the policy that made them, and a nearby one with its exact value."""
    task, logging = sepsis.sepsis(full_state=True), sepsis.behaviour()
    episodes = episodes_of(task.play(logging, 6000, 0))
    nearby = 0.75 * logging + 0.25 * np.eye(8)[sepsis.planned_actions()]
    policies = (table_policy(episodes.spec, task.observations, table) for table in (logging, nearby))
    return episodes, *policies, task.value_of(nearby[None], 20)[0]


@pytest.mark.parametrize("name", ["is", "wis", "pdis", "cwpdis"])
def test_the_behaviour_policy_gets_exactly_the_mean_return(name, patients):
    assert estimate(name, patients[1], patients[0]).value == pytest.approx(patients[0].returns.mean(), abs=1e-5)


@pytest.mark.parametrize("name", [*WEIGHTED, "fqe"])
def test_estimates_find_an_exact_value(name, patients):
    episodes, _, nearby, truth = patients
    found = estimate(name, nearby, episodes, **({"pessimistic": False} if name == "fqe" else {}))
    assert truth - episodes.returns.mean() > 0.07
    assert found.value == pytest.approx(truth, abs=0.04)
    assert name == "fqe" or found.low < truth < found.high


@pytest.mark.parametrize("interval", ["percentile", "bca", "safe"])
def test_a_constant_added_to_every_return_shifts_wis_and_its_bounds(interval, patients):
    episodes, policy = patients[0].take(np.arange(300)), patients[2]
    raised = replace(episodes, rewards=episodes.rewards + 10 * (episodes.time == 0))
    before, after = (estimate("wis", policy, logs, interval=interval) for logs in (episodes, raised))
    assert (after.value, after.low, after.high) == pytest.approx((before.value + 10, before.low + 10, before.high + 10))


@pytest.mark.parametrize(("ours", "name"), [(bca_interval, "BCa"), (percentile_interval, "percentile")])
def test_bootstrap_intervals_are_scipys(ours, name):
    sample = np.random.default_rng(0).lognormal(size=40)
    theirs = stats.bootstrap((sample,), np.mean, method=name, n_resamples=20_000, rng=np.random.default_rng(1))
    found = ours(lambda counts: counts @ sample / counts.sum(1), 40, 20_000, 0.95)
    assert found == pytest.approx(tuple(theirs.confidence_interval), rel=0.02)


def test_the_safe_interval_covers_when_few_episodes_carry_the_weight():
    task, held = sepsis.sepsis(), []
    for seed in range(40):
        episodes = episodes_of(task.play(sepsis.behaviour(), 200, seed))
        seen, first = np.unique(task.observations, axis=0, return_index=True)
        policy = table_policy(
            episodes.spec, seen, np.eye(8)[sepsis.behaviour()[first].argmax(1)][:, episodes.spec.labels]
        )
        found = estimate("cwpdis", policy, episodes)
        held.append(found.low <= task.exact_values([policy])[0] <= found.high)
    assert sum(held) >= 37


def alternating_logs(discrete):
    """Two states take turns. The reward is for acting as the state says, and so differs between s and s'."""
    rng, state = np.random.default_rng(0), np.arange(1600) % 2
    actions = rng.integers(2, size=1600) if discrete else rng.uniform(-1, 1, 1600)
    rewards = 1.0 * (actions == state) if discrete else actions * (2 * state - 1)
    return episodes_of(
        {"observations": state, "actions": actions, "rewards": rewards, "timeouts": np.arange(1600) % 4 == 3}
    )


@pytest.mark.parametrize("critic", ["table", "neural"])
def test_fqe_asks_the_policy_about_the_next_state(critic):
    episodes = alternating_logs(discrete=True)
    assert estimate("fqe", table_policy(episodes.spec, [[0], [1]], np.eye(2)), episodes, critic=critic).value == (
        pytest.approx(4, abs=0.05)
    )


def test_neural_fqe_values_a_continuous_policy_and_labels_a_discounted_proxy():
    episodes = alternating_logs(discrete=False)
    (policy,), _ = fit("bc", episodes, [{"hidden": []}], steps=1)
    policy.tensors["actor"] = torch.tensor([[0.5493, 0.0]])  # tanh gives ±0.5
    value, proxy = estimate("fqe", policy, episodes), estimate("fqe", policy, episodes, gamma=0.0)
    assert (value.value, proxy.value) == pytest.approx((2, 0.5), abs=0.06)
    assert (value.proxy, proxy.proxy) == (False, True)


@pytest.mark.parametrize("tabular", [True, False])
def test_fitted_propensities_recover_skewed_shares(tabular):
    rng = np.random.default_rng(0)
    flat = flat_logs(discrete=tabular, episodes=600) | {"actions": rng.choice(3, 4800, p=[0.9, 0.09, 0.01])}
    fitted = with_propensities(episodes_of(flat), CPU).propensities
    assert [fitted[flat["actions"] == a].mean() for a in range(3)] == pytest.approx([0.9, 0.09, 0.01], rel=0.35)


def test_td_error_and_q_value_by_hand_and_not_without_a_critic():
    policy, episodes = by_hand()
    assert "no Q-function" in estimate("td_error", policy, episodes).note
    critic = {
        "values": torch.tensor([[[3.0, 1.0]]]),
        "gamma": torch.tensor([[[0.5]]]),
        "reward_scale": torch.ones(1, 1, 1),
    }
    policy = replace(policy, settings={"greedy": True}, tensors=policy.tensors | critic)
    assert estimate("td_error", policy, episodes).value == pytest.approx(-np.sqrt((0.5**2 + 1 + 1) / 3))
    assert estimate("q_value", policy, episodes).value == pytest.approx(3)
    assert estimate("q_logged", policy, episodes).value == pytest.approx(7 / 3)


def test_bvft_by_hand():
    # Alone, the flat function looks exact. Its rival's cells show that it is off by 1 everywhere.
    q, targets = np.array([[1.0, 1, 1, 1], [0, 0, 2, 2]]), np.array([[0.0, 0, 2, 2], [1, -1, 3, 1]])
    assert bvft_losses(q, targets, [0.5]) == pytest.approx([1, 0])


def test_open_bandit_estimates_the_uniform_policy(cli):
    columns = "env.columns.action=item_id env.columns.reward=click env.horizon=1"
    cli(f"train algo=uniform {columns}", f"env.path={shared('tables/obd_men_bts.csv')}")
    (found,) = cli("evaluate ope=wis").result["estimates"]
    assert found["low"] < 46 / 10_000 < found["high"] < 0.02
