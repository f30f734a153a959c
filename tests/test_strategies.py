import numpy as np
import pytest
from helpers import shared
from scipy.optimize import approx_fprime

from offrl.core.configs import choices
from offrl.pipeline.catalogue import build, options
from offrl.pipeline.online import play
from offrl.select.aops_plus import knowledge_gradient
from offrl.select.base import Evidence
from offrl.select.gp import Hyper, Observations, Posterior
from offrl.select.kernel import distances, where_policies_disagree

ONLINE = [name for name in choices("method") if "aops." in options("method", name).get("_target_", "")]
ONLINE += ["aops_plus", "halving", "top_two"]
LINE = np.abs(np.arange(3.0)[:, None] - np.arange(3))
SEEN = Observations(np.array([1.0, 2, 4]), np.array([2.0, 0, 1]), np.array([3.5, 0, 2]), np.array([0.5, 0, 0]))


def test_the_gp_has_its_check_values():
    posterior = Posterior(Hyper(2, np.log(4), 0, 0, np.log(2), 0), LINE, SEEN)
    assert posterior.mean == pytest.approx([2.918179, 2.222494, 2.592981], abs=1e-6)
    assert np.sqrt(posterior.variance) == pytest.approx([0.603254, 1.114130, 0.756313], abs=1e-6)
    assert posterior.log_likelihood() == pytest.approx(-11.674746, abs=1e-6)
    assert ((posterior.mean + 5 * np.sqrt(posterior.variance)).argmax(), posterior.mean.argmax()) == (1, 0)


def test_the_gp_gradient_is_the_numerical_one():
    point = np.random.default_rng(0).normal(0, 0.5, 8)
    numerical = approx_fprime(point, lambda x: Posterior(Hyper(*x), LINE, SEEN).log_likelihood())
    assert Posterior(Hyper(*point), LINE, SEEN).gradient() == pytest.approx(numerical, abs=1e-4)


def test_distances_by_hand():
    assert distances(np.array([[[0.0, 0], [1, 1]], [[3, 4], [1, 2]]]))[0, 1] == pytest.approx(3)
    assert distances(np.array([[[0], [5], [2], [2]], [[0], [1], [2], [9]]]))[0, 1] == pytest.approx(0.5)
    assert where_policies_disagree(np.array([[[1.0], [0]], [[1], [7]]])).tolist() == [[[0]], [[7]]]


def test_the_knowledge_gradient_of_two_equals():
    gain = knowledge_gradient(np.zeros(2), np.diag([1.0, 0]), np.full(2, 3.0))
    assert gain == pytest.approx([0.5 / np.sqrt(2 * np.pi), 0], rel=0.03)


def pool(count=20, seed=0):
    rng = np.random.default_rng(seed)
    place = rng.uniform(-1, 1, count)
    truth = 10 * np.sin(3 * place)
    return truth, (truth + rng.normal(0, 6, count))[:, None], distances(place[:, None, None])


def trials_of(method, truth, estimates, apart, noise=lambda rng, mean: rng.normal(mean), budget=30, trials=1):
    def draw(keys):
        return [noise(np.random.default_rng(key), truth[key[1]]) for key in keys]

    evidence = Evidence(estimates, (False,) * estimates.shape[1], apart)
    return play(build("method", method), evidence, draw, budget, trials=trials, beliefs=trials)


@pytest.mark.parametrize("method", ONLINE)
def test_every_strategy_spends_its_budget_and_finds_a_good_policy(method):
    truth, *rest = pool()
    for trial in trials_of(method, truth, *rest, budget=60, trials=2):
        assert len(trial.episodes) == 60 and trial.regret(truth, 60)[-1] < 2.5


@pytest.mark.parametrize("method", ONLINE)
@pytest.mark.parametrize("count", [1, 2])
def test_one_or_two_candidates(method, count):
    (trial,) = trials_of(method, 100 * np.arange(count), np.ones((count, 1)), 1 - np.eye(count), budget=8)
    assert trial.choices[-1] == count - 1


def test_aops_plus_ignores_the_units_of_returns_and_estimates():
    truth, estimates, apart = pool()
    (plain,) = trials_of("aops_plus", truth, estimates, apart)
    (scaled,) = trials_of(
        "aops_plus", truth, 1e-4 * estimates + 3, 50 * apart, lambda rng, mean: 1e3 * rng.normal(mean) - 7e4
    )
    assert [policy for policy, _ in plain.episodes] == [policy for policy, _ in scaled.episodes]
    assert scaled.belief.low == pytest.approx(1e3 * plain.belief.low - 7e4)


HARD = {
    "0/1 returns": lambda t, e, d: (t, e, d, lambda rng, mean: float(rng.random() < 0.5 + mean / 22)),
    "heavy tails": lambda t, e, d: (t, e, d, lambda rng, mean: mean + rng.standard_t(2)),
    "no noise": lambda t, e, d: (t, e, d, lambda rng, mean: mean),
    "duplicates": lambda t, e, d: (np.tile(t, 2), np.tile(e, (2, 1)), np.tile(d, (2, 2))),
    "constant estimates": lambda t, e, d: (t, np.full_like(e, 3), d),
    "reversed estimates": lambda t, e, d: (t, -e, d),
    "several estimators": lambda t, e, d: (t, np.c_[e, np.exp(e / 2), np.where(e > 0, np.nan, -e)], d),
}


@pytest.mark.parametrize("case", HARD)
def test_aops_plus_is_sound_on_hard_cases(case):
    arguments = HARD[case](*pool())
    trials = trials_of("aops_plus", *arguments, budget=40, trials=8)
    assert np.mean([trial.regret(arguments[0], 40)[-1] for trial in trials]) < 1.5
    for belief in filter(None, (trial.belief for trial in trials)):
        assert belief.chance_best.sum() == pytest.approx(1) and (belief.low <= belief.high).all()


def test_constant_returns_give_no_false_certainty():
    (trial,) = trials_of("aops_plus", *pool(), lambda rng, mean: 5.0)
    assert trial.belief is None and len(trial.episodes) == 30


def test_the_winners_interval_covers():
    held = []
    for seed in range(40):
        truth, *rest = pool(seed=seed)
        (trial,) = trials_of("aops_plus", truth, *rest, lambda rng, mean, seed=seed: mean + rng.normal(0, 4, 40)[seed])
        held.append(
            trial.belief.low[trial.choices[-1]] <= truth[trial.choices[-1]] <= trial.belief.high[trial.choices[-1]]
        )
    assert sum(held) >= 35


def test_a_floor_spares_bad_episodes():
    def below(**settings):
        runs = [trials_of({"name": "aops_plus", **settings}, *pool(seed=seed))[0] for seed in range(12)]
        return sum(value < 5 for trial in runs for _, value in trial.episodes)

    assert below(floor=5) < 0.6 * below()


def test_a_tolerance_stops_early_and_a_batch_is_drawn_at_once():
    truth, estimates, apart = pool()
    (trial,) = trials_of({"name": "aops_plus", "tolerance": 1.0}, truth, estimates, apart, budget=100)
    assert len(trial.episodes) < 50 and trial.belief.expected_regret < 1.1
    batches = []
    strategy, evidence = build("method", {"name": "aops_plus", "batch": 4}), Evidence(estimates, (False,), apart)
    play(strategy, evidence, lambda keys: batches.append(keys) or [truth[key[1]] for key in keys], 10)
    assert [len(set(batch)) for batch in batches if batch] == [4, 4, 2]


def test_regret_on_the_papers_own_data(cli):
    replay = shared("aops/cartpole_swingup.npz")
    methods = cli("select method=aops,ope subset=50 trials=100 budget=50", f"replay={replay}").result["methods"]
    assert methods["aops"]["mean_regret"] <= 1.1
    assert methods["ope"]["mean_regret"] == pytest.approx(7.7, abs=1)
