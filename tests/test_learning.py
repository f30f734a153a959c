"""Learners learn. These take minutes each: `make test-slow`."""

import gymnasium
import numpy as np
import pytest

import offrl
from offrl.core.ids import digest

pytestmark = pytest.mark.slow


def final_value(env, algo, steps, episodes=50):
    offrl.train(env=env, algo=algo, steps=steps, snapshots=1, root=(root := digest(algo)))
    result = offrl.choose(method="online", budget=0, truth_episodes=episodes, root=root)
    print(algo, result["true_value"], "±", result["true_value_error"], "logs", result["behaviour"]["value"])
    return result["true_value"], result["behaviour"]["value"]


@pytest.mark.parametrize("algo", ["bcq", "maple", "mopo", "iql", "cql", "rebrac", "edac"])
def test_pendulum_is_solved_from_mostly_random_logs(algo):
    assert final_value("pendulum", algo, 15_000 if algo == "iql" else 10_000)[0] > -400


@pytest.mark.parametrize("algo", ["awac", "bear", "brac_v"])
def test_imitating_learners_match_their_logs(algo):
    value, logged = final_value("pendulum", algo, 10_000)
    assert value > logged


def test_discrete_bcq_matches_its_minatar_logs():
    value, logged = final_value("minatar-breakout", "bcq", 10_000, episodes=200)
    assert value > logged


def test_offline_ddpg_fails_where_bcq_does_not(cli):
    rows = cli("run experiment=extrapolation experiment.seeds=1").result["rows"]
    found = {row["learner"]: row for row in rows if row["batch"] == "imperfect"}
    agent, ddpg, bcq = (float(found[name]["return"]) for name in ("behavioural ddpg", "ddpg", "bcq"))
    assert ddpg < agent / 2 < bcq
    assert float(found["ddpg"]["estimated value"]) > 10 * float(found["bcq"]["estimated value"])


class HiddenSign(gymnasium.Env):
    """A point that should stay at 0. In each episode, the control is wired one way or the other."""

    observation_space, action_space = gymnasium.spaces.Box(-2, 2, (1,)), gymnasium.spaces.Box(-1, 1, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.x = self.np_random.choice([-1, 1]), self.np_random.uniform(-2, 2, 1)
        return self.x.astype(np.float32), {}

    def step(self, action):
        self.x = (self.x + 0.5 * self.sign * action).clip(-2, 2)
        return self.x.astype(np.float32), -abs(self.x[0]), False, False, {}


gymnasium.register("HiddenSign-v0", HiddenSign, max_episode_steps=10)


def test_maple_adapts_where_it_cannot_without_memory():
    # Each model learns from one long episode, so the models differ in the sign as the episodes do.
    logs = {"name": "gym", "gym_id": "HiddenSign-v0", "horizon": 300, "transitions": 15_000}
    env = {"name": "file", "path": offrl.collect(env=logs)["path"], "gym_id": "HiddenSign-v0"}
    maple = {"name": "maple", "penalty": 0, "gamma": 0.9, "model": {"episodes": 1, "steps": 1500}}
    adapting, fixed = (final_value(env, maple | {"remembers": flag}, 4000, 100)[0] for flag in (True, False))
    assert adapting > fixed / 2
