"""What MOPO and MAPLE share: an ensemble for each member, and penalised rollouts that branch off the logs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from offrl.algos.sac import SAC, SACConfig
from offrl.core.episodes import Episodes
from offrl.core.settings import Count, PerMember, Share
from offrl.dynamics.ensemble import Ensemble, Prediction
from offrl.dynamics.fitting import ModelSettings, check_modelling, ensemble_for
from offrl.engine.learner import Member, Outcome, Schedule
from offrl.engine.trainer import assemble, train
from offrl.nn.network import Stateful
from offrl.nn.rng import MemberRng


class ModelBasedConfig(SACConfig):
    model: ModelSettings
    horizon: Count
    penalty: PerMember
    rollouts: Count  # in each epoch
    epoch: Count  # updates
    kept_epochs: Count
    real_share: Share


class Segments(NamedTuple):
    """Runs of T steps, in scaled units, [M, B, *, width]."""

    obs: Tensor  # T + 1
    action: Tensor  # T + 1, of which the first came before the segment
    outcome: Tensor  # T of: the reward, 0 after a true ending, and 0 for padding
    state: Tensor  # [M, B, width]: the learner's memory at the start


class Rollouts(Stateful):
    """The segments of the last few epochs."""

    def __init__(self, learner: "ModelBased", members: int, memory: int) -> None:
        cfg, spec = learner.cfg, learner.spec

        def zeros(*shape: int) -> Tensor:
            return torch.zeros(members, cfg.kept_epochs * cfg.rollouts, *shape, device=learner.data.device)

        self.obs, self.action = zeros(cfg.horizon + 1, spec.obs_dim), zeros(cfg.horizon + 1, spec.action_dim)
        self.outcome, self.memory = zeros(cfg.horizon, 3), zeros(memory)
        self.count = torch.ones(members, 1, dtype=torch.long, device=learner.data.device)

    def all(self) -> Segments:
        return Segments(self.obs, self.action, self.outcome, self.memory)

    def add(self, segments: Segments, epoch: int) -> None:
        size, capacity = segments.obs.shape[1], self.obs.shape[1]
        for kept, new in zip(self.all(), segments):
            kept.narrow(1, epoch * size % capacity, size).copy_(new)
        self.count.fill_(min((epoch + 1) * size, capacity))


B = TypeVar("B", bound=ModelBasedConfig)


class ModelBased(SAC[B]):
    keeps_model = False  # whether a rollout stays with one elite, or meets a fresh one at every step
    _ensembles: list[Ensemble]

    @classmethod
    def check(cls, settings: Any, episodes: Episodes) -> None:
        check_modelling(episodes, "A model-based learner")

    @classmethod
    def fit(cls, episodes: Episodes, members: Sequence[Member], schedule: Schedule) -> Outcome:
        learner, rng = assemble(cls, episodes, members, schedule.steps, schedule.runtime.device)
        data, runtime = learner.data, schedule.runtime
        found = [ensemble_for(episodes.take(own), learner.cfg.model, runtime, schedule.shelf) for own in data.subsets]
        learner._ensembles = [found[index] for index in data.subset_of]
        return train(learner, rng, schedule)

    def prepare_rollouts(self, rng: MemberRng, memory: int) -> None:
        self.rollouts, self.refresh_every = Rollouts(self, rng.members, memory), self.cfg.epoch
        self.real = int(self.cfg.real_share * self.cfg.batch)
        self._members = torch.arange(rng.members, device=rng.device).unsqueeze(1)
        rewards = [self.data.episodes.rewards[self.data.episodes.rows_of(own)] for own in self.data.subsets]
        extremes = self.data.per_member([np.array([[own.min(), own.max()]], np.float32) for own in rewards])
        self._least_reward, self._most_reward = (extremes / self.data.scalers.reward_scale).chunk(2, -1)

    def penalised(self, reward: Tensor, uncertainty: Tensor) -> Tensor:
        return reward - self.cfg.penalty * uncertainty

    def imagine(self, obs: Tensor, action: Tensor, rng: MemberRng) -> Prediction:
        """One step of each member's models, in scaled units, with the penalty taken off the reward."""
        scalers, count = self.data.scalers, obs.shape[1]
        obs, action = scalers.obs_mean + scalers.obs_scale * obs, scalers.action_centre + scalers.action_radius * action
        units = torch.cat([scalers.reward_scale, scalers.obs_scale], -1)
        noise, shuffles, found = rng.normal(count, self._ensembles[0].noise_dim), rng.signed_uniform(count), []
        for m, ensemble in enumerate(self._ensembles):
            order = torch.arange(count, device=rng.device) if self.keeps_model else shuffles[m].argsort(stable=True)
            step = torch.cat(ensemble.step(obs[m, order], action[m, order], noise[m]), -1)[order.argsort()]
            found.append(torch.cat([step, ensemble.uncertainty(obs[m], action[m], units[m, 0])], -1))
        following, reward, continues, uncertainty = torch.stack(found).split([obs.shape[-1], 1, 1, 1], -1)
        reward = self.penalised(reward / scalers.reward_scale, uncertainty)
        return Prediction((following - scalers.obs_mean) / scalers.obs_scale, reward, continues)

    def branch(
        self, obs: Tensor, previous: Tensor, state: Tensor, act: Callable[[Tensor, Tensor], Tensor], rng: MemberRng
    ) -> Segments:
        """Rollouts of `act(obs, previous action)` from these starts."""
        observations, actions, outcomes, alive = [obs], [previous], [], torch.ones_like(obs[..., :1])
        for _ in range(self.cfg.horizon):
            actions.append(act(obs, actions[-1]))
            following, reward, continues = self.imagine(obs, actions[-1], rng)
            observations.append(following)
            outcomes.append(torch.cat([reward, continues, alive], -1))
            alive = alive * continues
            obs = torch.where(alive > 0, following, obs)  # ended rollouts stand still, so that they stay finite
        return Segments(torch.stack(observations, 2), torch.stack(actions, 2), torch.stack(outcomes, 2), state)
