"""Control, manipulation and pixels, end to end; and environments that misbehave."""

import os
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
import torch
from helpers import CPU, episodes_of, flat_logs, shared

import offrl
from offrl.core.configs import choices
from offrl.engine.data import DeviceData
from offrl.envs.gym import GymSimulator, make_env
from offrl.pipeline.agents import Agent
from offrl.pipeline.catalogue import options
from offrl.pipeline.simulators import fitted_to

BRIEF = "steps=4 snapshots=2 ope=fqe ope.steps=4 ope.hidden=[8] budget=3 truth_episodes=1"


@pytest.mark.parametrize(
    ("env", "algo"),
    [("dmc-cartpole-swingup", "td3_bc"), ("fetch-reach", "iql"), ("minatar-breakout", "cql"), ("atari-pong", "bcq")],
)
def test_a_family_runs_through_every_stage(env, algo, cli):
    task = f"env={env} env.train_steps=120 env.horizon=15"
    collected = cli(f"collect {task}").result
    found = cli(f"run {task} algo={algo} {BRIEF}").result
    assert found["episodes_spent"] == 3 and found["regret"] >= 0
    gym_id = options("env", env)["gym_id"]
    from_file = cli(f"data env.gym_id={gym_id} env.horizon=15", f"env.path={collected['path']}").result
    assert from_file["data"]["data_hash"] == found["data"]["data_hash"]

    real = make_env(gym_id)
    real = gymnasium.wrappers.FrameStackObservation(real, 4) if env == "atari-pong" else real
    obs, policy = real.reset(seed=3)[0], offrl.load_policy(found["path"])
    batch = {key: obs[key][None] for key in reversed(obs)} if isinstance(obs, dict) else obs[None]
    flat = GymSimulator(gym_id).reset(np.array([0]), np.array([3]))
    assert np.array_equal(policy.act(batch), policy.act(flat))


@pytest.mark.parametrize("env", [name for name in choices("env") if name.startswith(("dmc-", "minatar-", "atari-"))])
def test_every_named_task_steps(env):
    simulator, slot = GymSimulator(options("env", env)["gym_id"]), np.array([0])
    spaces = simulator.spaces
    simulator.reset(slot, slot)
    assert simulator.step(slot, np.zeros(1) if spaces.choices else np.array([spaces.low])).obs.shape == (
        1,
        spaces.obs_dim,
    )
    assert spaces.horizon >= 1000


def test_the_adroit_door_with_its_human_demonstrations(cli, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(shared("minari")))
    found = cli(f"run env=adroit-door algo=bc {BRIEF}").result
    assert found["normalised_score"] == pytest.approx(100 * (found["true_value"] + 45.80706) / 2986.38543, abs=1e-3)


def test_a_domain_experiment_draws_the_comparison(cli):
    families = "candidates.families.bcq=null candidates.families.cql=null candidates.families.bc.set.steps=4"
    changes = f"tasks=[{{name:minatar-breakout,train_steps:200}}] {families}"
    changes += " snapshots=2 ope.steps=2 returns=3 trials=2 budget=4"
    outcome = cli("run experiment=aops_pixels", *(f"experiment.{change}" for change in changes.split()))
    assert [row["method"] for row in outcome.result["rows"]] == ["ope", "online", "aops", "aops_shared", "aops_plus"]
    assert "4 policies" in outcome.out and (outcome.folder / "plot.png").exists()


@pytest.mark.parametrize(
    ("env", "module", "package"), [("dmc-walker-walk", "shimmy", "dm-control"), ("atari-pong", "ale_py", "ale-py")]
)
def test_a_missing_extra_names_its_install_command(env, module, package, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    assert cli(f"collect env={env}").refused(f"pip install {package}")


def test_frames_are_stored_once_as_bytes_and_stacked_when_sampled():
    frames = np.arange(96, dtype=np.uint8)[:, None, None] * np.ones((84, 84), np.uint8)
    episodes = fitted_to(
        episodes_of(flat_logs(True) | {"observations": frames}), GymSimulator("ALE/Pong-v5").spaces, "Pong"
    )
    stored = sum(array.nbytes for array in (*episodes.arrays().values(), episodes.history))
    assert stored / 96 * 1e6 < 8e9
    batch = DeviceData(episodes, [None], "all", CPU.device).at(torch.tensor([[9, 14]]))
    assert (255 * batch.obs[0, :, :: 84 * 84]).round().tolist() == [[8, 8, 8, 9], [11, 12, 13, 14]]
    assert (255 * batch.next_obs[0, :, :: 84 * 84]).round().tolist() == [[8, 8, 9, 10], [12, 13, 14, 15]]


def test_the_online_buffer_stacks_what_the_agent_saw():
    simulator, seen = GymSimulator("ALE/Pong-v5", {"max_episode_steps": 7}), []
    agent = Agent("sac", simulator, 48, 0.1, 0, {"batch": 1})
    add = agent.buffer.add
    agent.buffer.add = lambda episode, obs, action, result, ended: (
        seen.append((obs, result.obs)),
        add(episode, obs, action, result, ended),
    )
    list(agent.learn())
    batch = agent.buffer.at(torch.arange(48)[None])
    for sampled, real in zip((batch.obs, batch.next_obs), zip(*seen)):
        assert np.array_equal((255 * sampled[0]).round(), np.concatenate(real))


class Faulty(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (1,)), gymnasium.spaces.Discrete(2)
    fault, started = None, 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        Faulty.started += 1
        return np.zeros(1, np.float32), {}

    def step(self, action):
        fault = Faulty.fault if Faulty.started == 4 else None
        if fault == "crashed":
            raise ValueError("a wheel fell off")
        time.sleep(60 * (fault == "hung"))
        return np.zeros(1, np.float32), np.nan if fault == "NaN" else self.np_random.random(), True, False, {}


gymnasium.register("Faulty-v0", Faulty, max_episode_steps=1)


@pytest.mark.parametrize("fault", ["crashed", "hung", "NaN"])
def test_a_faulty_episode_is_an_error_and_those_before_it_are_kept(fault, cli, monkeypatch):
    cli("train env=gym env.gym_id=Faulty-v0 env.transitions=40 algo=bc steps=2")
    monkeypatch.setenv("OFFRL_STEP_SECONDS", "2" if fault == "hung" else "60")
    Faulty.fault, Faulty.started = fault, 0
    assert cli("select budget=6 truth=none").refused("Faulty-v0", fault, "episodes are kept", status=1)
    Faulty.fault, Faulty.started = None, 0
    assert cli("select budget=6 truth=none").result["episodes_spent"] == 6
    assert Faulty.started == 3


def test_being_suspended_is_no_hang(monkeypatch):
    def suspended(self, action):
        subprocess.run(["sh", "-c", f"kill -STOP {os.getpid()}; sleep 4.5; kill -CONT {os.getpid()}"], check=True)
        return np.zeros(1), 1.0, True, False, {}

    monkeypatch.setenv("OFFRL_STEP_SECONDS", "4")
    monkeypatch.setattr(Faulty, "step", suspended)
    if child := os.fork():  # a shell would take a stopped pytest for a finished one
        assert os.waitpid(child, 0)[1] == 0
        return
    try:
        simulator, slot = GymSimulator("Faulty-v0"), np.array([0])
        simulator.reset(slot, slot)
        os._exit(int(simulator.step(slot, slot).reward[0] != 1))
    finally:
        os._exit(1)
