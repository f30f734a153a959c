"""Hopper, HalfCheetah and Walker2d: Gymnasium's v4 rules, stepped in batches on all cores."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import mujoco.rollout
import numpy as np
import torch

from offrl.core.episodes import Episodes
from offrl.core.termination import FALLEN
from offrl.envs.gym import make_env
from offrl.envs.simulator import Spaces, Step, grown

HORIZON = 1000
VELOCITY_CLIP = 10.0


@dataclass(frozen=True)
class Robot:
    gym_name: str
    control_cost: float
    alive_bonus: float
    reset_noise: float
    clips_velocity: bool
    score_range: tuple[float, float]  # the returns that D4RL normalises to 0 and 100


ROBOTS = {
    "hopper": Robot("Hopper", 1e-3, 1.0, 5e-3, True, (-20.272305, 3234.3)),
    "halfcheetah": Robot("HalfCheetah", 0.1, 0.0, 0.1, False, (-280.178953, 12135.0)),
    "walker2d": Robot("Walker2d", 1e-3, 1.0, 5e-3, True, (1.629008, 4592.3)),
}


def _restore_d4rl_physics(model: Any, robot: Robot) -> None:
    """Undo two changes to MuJoCo since D4RL: exact capsule inertia (2.1.2), and margins that add up (3.5)."""
    bodies = json.loads(Path(__file__).with_name("legacy_inertia.json").read_text())[robot.gym_name]
    for name, values in bodies.items():
        for field, value in values.items():
            getattr(model.body(name), field)[:] = value
    mujoco.mj_setConst(model, mujoco.MjData(model))
    model.geom_margin[:] /= 2


class RobotSimulator:
    def __init__(self, name: str, d4rl_physics: bool) -> None:
        self.robot = ROBOTS[name]
        self.fallen: Callable[[Any], Any] = FALLEN[name]
        mujoco.set_mju_user_warning(lambda text: None)  # or it writes MUJOCO_LOG.TXT in the working folder
        env: Any = make_env(f"{self.robot.gym_name}-v4").unwrapped
        self.model, self.frame_skip, self.dt = env.model, env.frame_skip, env.dt
        if d4rl_physics:
            _restore_d4rl_physics(self.model, self.robot)
        self.joints, motors = self.model.nq, self.model.nu
        self.spaces = Spaces(2 * self.joints - 1, HORIZON, low=(-1.0,) * motors, high=(1.0,) * motors, termination=name)
        self.threads = threads = torch.get_num_threads()
        self.workspaces = [mujoco.MjData(self.model) for _ in range(threads)]
        self.pool = mujoco.rollout.Rollout(nthread=threads if threads > 1 else 0)
        self.states = np.zeros((0, 1 + 2 * self.joints))  # time, positions, velocities

    def reset(self, slots: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        self.states = grown(self.states, slots)
        noise = self.robot.reset_noise
        for slot, seed in zip(slots, seeds):
            rng = np.random.default_rng(int(seed))
            position = self.model.qpos0 + rng.uniform(-noise, noise, self.joints)
            uniform = self.robot.clips_velocity
            velocity = rng.uniform(-noise, noise, self.joints) if uniform else noise * rng.standard_normal(self.joints)
            self.states[slot] = [0, *position, *velocity]
        return self._observe(self.states[slots]).astype(np.float32)

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        before = self.states[slots]
        after = self.states[slots] = self._advance(before, actions)
        speed = (after[:, 1] - before[:, 1]) / self.dt
        reward = speed + self.robot.alive_bonus - self.robot.control_cost * np.square(actions).sum(1)
        return Step(
            self._observe(after).astype(np.float32), reward, self.fallen(after[:, 2:]), np.zeros(len(slots), bool)
        )

    def _advance(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        count = len(states)
        control = np.repeat(actions.astype(float)[:, None], self.frame_skip, 1)
        path = np.empty((count, self.frame_skip, states.shape[1]))
        self.pool.rollout(
            [self.model] * count, self.workspaces, states, control, skip_checks=True, nstep=self.frame_skip, state=path
        )
        return path[:, -1]

    def _observe(self, states: np.ndarray) -> np.ndarray:
        obs = states[:, 2:].copy()  # the robot does not see how far it has come
        if self.robot.clips_velocity:
            obs[:, self.joints - 1 :] = obs[:, self.joints - 1 :].clip(-VELOCITY_CLIP, VELOCITY_CLIP)
        return obs

    def replay_errors(self, episodes: Episodes, most: int | None = None) -> np.ndarray:
        """The largest error in the next observation, for logged rows whose observation determines the state."""
        usable = episodes.has_successor & ~episodes.terminated
        if self.robot.clips_velocity:
            usable &= (np.abs(episodes.observations[:, self.joints - 1 :]) < VELOCITY_CLIP).all(1)
        rows = np.flatnonzero(usable)
        rows = rows[:: max(1, len(rows) // most)] if most else rows
        if not len(rows):
            return np.array([np.inf])
        states = np.column_stack([np.zeros((len(rows), 2)), episodes.frames[rows]])
        predicted = self._observe(self._advance(states, episodes.actions[rows]))
        return np.abs(predicted - episodes.frames[episodes.successor[rows]]).max(1)
