import gymnasium
import numpy as np
import pytest
import torch
from helpers import episodes_of, shared, table_policy

from offrl.envs import sepsis
from offrl.envs.chain import chain, chain_logs
from offrl.envs.robots import ROBOTS, RobotSimulator
from offrl.envs.rollout import roll_out
from offrl.pipeline.collecting import BEHAVIOUR
from offrl.store.policy_file import read_policy


def test_the_sepsis_matrix_has_its_check_values():
    task = sepsis.sepsis()
    assert task.transitions.nnz == 108_238
    assert np.allclose(task.transitions.sum(1), 1)
    assert np.flatnonzero(task.arrival_reward == 1).tolist() == [376, 1096]
    assert ((task.arrival_reward == -1).sum(), (task.initial > 0).sum()) == (832, 74)
    chances = [
        task.transitions[8 * state + action, to]
        for state, action, to in ((616, 0, 376), (616, 5, 382), (1104, 1, 1194))
    ]
    assert chances == pytest.approx([0.0576, 0.135, 0.324])


@pytest.mark.parametrize(
    ("policy", "values"),
    [
        (lambda: np.full((1440, 8), 1 / 8), (-0.758810, -0.715379)),
        (lambda: np.eye(8)[[0] * 1440], (-0.809242, -0.778958)),
        (lambda: np.eye(8)[[4] * 1440], (-0.404961, -0.382089)),
        (lambda: np.eye(8)[[7] * 1440], (-0.127738, -0.127331)),
        (lambda: np.eye(8)[sepsis.planned_actions()], (0.413048, 0.384021)),
        (sepsis.behaviour, (-0.081937, -0.070633)),
    ],
)
def test_exact_sepsis_values(policy, values):
    found = [sepsis.sepsis().value_of(policy()[None], 20, discount)[0] for discount in (1, 0.99)]
    assert found == pytest.approx(values, abs=1e-6)


def test_played_patients_agree_with_the_exact_value():
    episodes = episodes_of(sepsis.sepsis().play(sepsis.behaviour(), 20_000, 0))
    assert episodes.returns.mean() == pytest.approx(-0.081937, abs=0.02)
    keys = episodes.distinct_frames[0]
    policy = table_policy(episodes.spec, keys, np.eye(8)[[7] * len(keys)])
    assert roll_out(policy, sepsis.sepsis(), np.arange(5000)[None]).mean() == pytest.approx(-0.127738, abs=0.02)


def test_the_chain_pays_its_prize_only_for_climbing_throughout():
    assert chain().value_of(np.eye(2)[[[0] * 6, [1] * 6]], 6).tolist() == pytest.approx([1, 201])
    assert (episodes_of(chain_logs(200, 3, 0)).returns > 100).sum() == 3


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("robot", ROBOTS)
def test_a_robot_steps_as_gymnasium_does(robot):
    ours, theirs, slot = RobotSimulator(robot, False), gymnasium.make(f"{ROBOTS[robot].gym_name}-v4"), np.array([0])
    assert np.allclose(ours.reset(slot, np.array([5]))[0], theirs.reset(seed=5)[0], atol=1e-6)
    for action in np.random.default_rng(0).uniform(-1, 1, (40, *theirs.action_space.shape)).astype(np.float32):
        step, (obs, reward, terminated, *_) = ours.step(slot, action[None]), theirs.step(action)
        assert np.allclose(np.r_[step.obs[0], step.reward], np.r_[obs, reward], atol=1e-3)
        assert step.terminated[0] == terminated
        if terminated:
            break


@pytest.mark.parametrize("robot", ROBOTS)
def test_d4rl_transitions_replay_on_the_corrected_physics(robot):
    episodes = episodes_of(dict(np.load(shared(f"d4rl_slices/{robot}-medium-v2.npz"))))
    corrected, stock = (np.median(RobotSimulator(robot, old).replay_errors(episodes, 1000)) for old in (True, False))
    assert corrected < 1e-5 < stock


def test_a_robots_threads_change_no_return_and_torch_gets_its_own_back():
    policy, before, returns = read_policy(BEHAVIOUR / "hopper" / "medium.safetensors"), torch.get_num_threads(), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        returns.append(roll_out(policy, RobotSimulator("hopper", True), np.arange(3)[None]))
        assert torch.get_num_threads() == threads
    torch.set_num_threads(before)
    np.testing.assert_array_equal(*returns)
