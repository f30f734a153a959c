"""Stored and exported policies act as trained ones do."""

import numpy as np
import onnxruntime
import pytest
from helpers import CONTINUOUS, DISCRETE, episodes_of, fit, flat_logs

import offrl
from offrl.policies.acting import actions_on
from offrl.store.onnx_file import to_onnx
from offrl.store.policy_file import DeployedPolicy, write_policy

# One learner for each action rule and each table that it may carry.
EXPORTED = [(name, False) for name in ("td3_bc", "iql", "bcq", "bear", "maple", "uniform")]
EXPORTED += [(name, True) for name in ("bc", "cql", "mbs_qi", "pois", "planner", "p_mdp")]


@pytest.mark.parametrize(("name", "discrete"), [(n, False) for n in CONTINUOUS] + [(n, True) for n in DISCRETE])
def test_a_stored_policy_acts_the_same_and_within_the_logged_range(name, discrete, tmp_path):
    flat = flat_logs(discrete)
    (policy,), _ = fit(name, episodes_of(flat), steps=2)
    write_policy(tmp_path / "policy.safetensors", policy)
    obs = 50 * flat["observations"][:9]
    actions = offrl.load_policy(tmp_path / "policy.safetensors").act(obs)
    assert np.array_equal(actions, DeployedPolicy(policy).act(obs))
    assert (flat["actions"].min(0) - 1e-5 <= actions).all() and (actions <= flat["actions"].max(0) + 1e-5).all()


@pytest.mark.parametrize(("name", "discrete"), EXPORTED)
def test_onnx_matches_act(name, discrete):
    flat = flat_logs(discrete)
    (policy,), _ = fit(name, episodes_of(flat | {"actions": 7 * flat["actions"]}))
    session, deployed = onnxruntime.InferenceSession(to_onnx(policy)), DeployedPolicy(policy)
    memory = {"previous_action": policy.initial_action(8)[0].numpy(), "state": policy.initial_state(8)[0].numpy()}
    for obs in flat["observations"].astype(np.float32).reshape(12, 8, 3)[:3]:
        noise = np.random.default_rng(0).standard_normal((8, policy.noise_dim), dtype=np.float32)
        given = memory | {"observations": obs, "noise": noise}
        outputs = session.run(None, {wanted.name: given[wanted.name] for wanted in session.get_inputs()})
        np.testing.assert_allclose(outputs[0], deployed.act(obs, noise), atol=1e-4)
        memory = dict(zip(memory, outputs))


def test_onnx_takes_and_gives_words(cli):
    rooms, levels = ["hall", "café"] * 30, np.arange(60, dtype=np.float32)
    table = {"episode": levels // 2, "room": rooms, "level": levels, "action": ["on", "off"] * 30, "reward": levels}
    path = offrl.train(env={"name": "file", "data": table}, algo="bc", steps=200)["policies"][0]["path"]
    session = onnxruntime.InferenceSession(cli("export format=onnx").result["path"])
    (actions,) = session.run(None, {"observations": levels[:, None], "text:room": np.array(rooms)})
    assert actions.tolist() == offrl.load_policy(path).act({"level": levels, "Room": rooms}).tolist() == table["action"]


def test_onnx_sees_images():
    images = np.random.default_rng(0).integers(256, size=(96, 7, 7, 2), dtype=np.uint8)
    (policy,), _ = fit("td3_bc", episodes_of(flat_logs() | {"observations": images}))
    (actions,) = onnxruntime.InferenceSession(to_onnx(policy)).run(
        None, {"observations": np.float32(images.reshape(96, -1))}
    )
    np.testing.assert_allclose(actions, DeployedPolicy(policy).act(images), atol=1e-4)


def test_memory_lasts_until_reset_and_is_unrolled_along_the_logs():
    episodes = episodes_of(flat_logs())
    (policy,), _ = fit("maple", episodes)
    deployed, first = DeployedPolicy(policy), episodes.frames[:1]
    fresh, later = deployed.act(first), deployed.act(first)
    deployed.reset()
    assert np.array_equal(deployed.act(first), fresh) and not np.allclose(fresh, later)
    unrolled = actions_on(policy, episodes)[0]
    deployed.reset()
    np.testing.assert_allclose(
        unrolled[episodes.starts[:-1]], deployed.act(episodes.frames[episodes.starts[:-1]]), atol=1e-6
    )


@pytest.mark.parametrize("obs", [np.zeros((2, 4)), np.zeros(3), [[0, np.nan, 0]], {"obs_0": [1]}])
def test_bad_observations_are_refused(obs):
    with pytest.raises(offrl.InputError):
        DeployedPolicy(fit("bc", episodes_of(flat_logs()), steps=1)[0][0]).act(obs)
