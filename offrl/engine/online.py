"""Online training: a learner's own update, on a buffer that it fills as it acts."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from offrl.core.episodes import Episodes
from offrl.core.ids import derive_seed
from offrl.core.spec import Spec
from offrl.engine.data import DeviceData
from offrl.engine.learner import Learner, Member
from offrl.engine.scalers import pixel_scale
from offrl.engine.stepper import Stepper
from offrl.engine.trainer import stack_settings
from offrl.envs.simulator import Simulator, Step
from offrl.nn.rng import MemberRng

EXPLORE = 2  # the purpose under which exploration draws its random numbers
CPU = torch.device("cpu")


def observation_arrays(spec: Spec, frames: np.ndarray, following: Callable[[], np.ndarray]) -> dict[str, np.ndarray]:
    """As a file holds them. Images come without their successors, which would double the size."""
    if spec.image:
        return {"observations": frames.reshape(-1, *spec.image)}
    return {"observations": frames, "next_observations": following()}


class ReplayBuffer(DeviceData):
    """Rows in the order that they happened, from several episodes at once. Nothing is standardised."""

    def __init__(self, spec: Spec, capacity: int) -> None:
        empty = Episodes(
            spec,
            frames=np.zeros((2 * capacity, spec.obs_dim // spec.stack), np.uint8 if spec.image else np.float32),
            successor=capacity + np.arange(capacity),
            actions=np.zeros((capacity, spec.action_dim), np.int64 if spec.discrete else np.float32),
            rewards=np.zeros(capacity),
            terminated=np.zeros(capacity, bool),
            starts=np.array([0, capacity]),
            finished=np.array([False]),
        )
        super().__init__(empty, [None], "none", CPU)
        self.size, self.capacity = 0, capacity
        self.episode = np.zeros(capacity, np.int64)
        self.ended = np.zeros(capacity, bool)

    def add(self, episode: np.ndarray, obs: np.ndarray, action: np.ndarray, result: Step, ended: np.ndarray) -> None:
        rows = self.size + np.arange(len(obs))
        logs = self.episodes  # on a CPU its arrays are the very memory that is sampled
        following, width = self.capacity + rows, logs.frames.shape[1]
        logs.frames[rows], logs.frames[following], logs.actions[rows] = obs[:, -width:], result.obs[:, -width:], action
        if self.history is not None:
            earlier = rows - len(obs)  # the episodes step together, so this is each one's previous row
            goes_on = (earlier >= 0) & ~self.ended[earlier]
            logs.history[rows] = np.where(goes_on[:, None], logs.history[self.capacity + earlier], rows[:, None])
            logs.history[following] = np.column_stack([logs.history[rows, 1:], following])
        if self.spec.image and not self.size:
            self.scalers.obs_scale.fill_(pixel_scale(obs))
        logs.rewards[rows], logs.terminated[rows] = result.reward, result.terminated
        self.outcomes.numpy()[rows] = np.column_stack([result.reward, ~result.terminated])
        self.episode[rows], self.ended[rows] = episode, ended
        self.size += len(obs)
        self.own_rows.count.fill_(self.size)

    def flat(self) -> dict[str, np.ndarray]:
        """The contents in D4RL's layout, episode by episode. Episodes still running are left out."""
        episode, logs = self.episode[: self.size], self.episodes
        rows = np.flatnonzero(np.isin(episode, episode[self.ended[: self.size]]))
        rows = rows[np.argsort(episode[rows], kind="stable")]
        return {
            **observation_arrays(self.spec, logs.frames[rows], lambda: logs.frames[self.capacity + rows]),
            "actions": self.spec.logged_actions(logs.actions[rows]),
            "rewards": logs.rewards[rows],
            "terminals": logs.terminated[rows],
            "timeouts": self.ended[rows] & ~logs.terminated[rows],
        }


def learner_on(buffer: ReplayBuffer, make: Callable[..., Learner], member: Member, steps: int) -> Stepper:
    rng = MemberRng([member.seed], CPU)
    return Stepper(make(stack_settings([member], CPU), buffer, rng, steps), rng)


def interact(
    stepper: Stepper,
    buffer: ReplayBuffer,
    simulator: Simulator,
    explore: Callable[[Any, Tensor, MemberRng], Tensor],
    seed: int,
    warm_up: int,
    envs: int = 8,
    updates_per_step: float = 1.0,
) -> Iterator[int]:
    """Fill `buffer`, learning after `warm_up` uniformly random steps. Yields the number of steps taken so far.

    `explore(learner, obs, rng)` gives actions in [-1, 1], or indices.
    """
    learner, rng, spec, scalers = stepper.learner, stepper.rng, buffer.spec, buffer.scalers
    slots, episode, age, updates = np.arange(envs), np.arange(envs), np.zeros(envs, int), 0

    def start(which: np.ndarray) -> np.ndarray:
        return simulator.reset(slots[which], np.array([derive_seed("online", seed, int(e)) for e in episode[which]]))

    obs = start(slots)
    while buffer.size + envs <= buffer.capacity:
        rng.begin(buffer.size, EXPLORE)
        with torch.no_grad():
            if buffer.size >= warm_up:
                action = explore(learner, torch.from_numpy(obs)[None] / scalers.obs_scale, rng)
            elif spec.discrete:
                action = rng.below(torch.tensor([[spec.action_width]]), envs).unsqueeze(-1)
            else:
                action = rng.signed_uniform(envs, spec.action_dim)
        stored = (action if spec.discrete else scalers.action_centre + scalers.action_radius * action)[0].numpy()
        result = simulator.step(slots, spec.logged_actions(stored))
        age += 1
        ended = result.terminated | result.truncated | (age == spec.horizon)
        buffer.add(episode, obs, stored, result, ended)
        obs = result.obs.copy()
        if ended.any():
            episode[ended], age[ended] = episode.max() + 1 + np.arange(ended.sum()), 0
            obs[ended] = start(ended)
        due = max(0, int((buffer.size - warm_up) * updates_per_step))
        stepper.run(updates, due - updates)
        updates = due
        yield buffer.size
