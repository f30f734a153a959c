"""MAPLE (Chen et al. 2021): one recurrent policy trained across many models, so that it adapts from its history.

As in the authors' PyTorch port, a rollout keeps one model throughout, and the actor's loss trains its extractor.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from offrl.algos.common import lowest
from offrl.algos.model_based import ModelBased, ModelBasedConfig, Segments
from offrl.algos.sac import Temperature
from offrl.core.policy import Policy
from offrl.core.settings import Count, PerMember
from offrl.engine.data import lookup
from offrl.engine.learner import Metrics
from offrl.nn.adam import Adam, minimise
from offrl.nn.gaussian import squashed_sample
from offrl.nn.gru import Extractor
from offrl.nn.network import Network, Target
from offrl.nn.rng import MemberRng
from offrl.policies.recurrent import RecurrentPolicy


class MAPLEConfig(ModelBasedConfig):
    memory: Count  # the width of each extractor's state
    context: Count
    remembers: bool  # False is the ablation: the actor gets no context
    largest_uncertainty: PerMember
    remember_every: Count  # epochs between refreshes of the states along the logs


class MAPLE(ModelBased[MAPLEConfig]):
    Config = MAPLEConfig
    has_critic = False  # its critics need a history, not one observation
    keeps_model = True

    def build(self, rng: MemberRng) -> None:
        cfg, spec, episodes = self.cfg, self.spec, self.data.episodes
        sizes, features = (spec.obs_dim + spec.action_dim, cfg.memory, cfg.context), cfg.context + spec.obs_dim
        self.actor_extractor, self.critic_extractor = Extractor(sizes, rng), Extractor(sizes, rng)
        if not cfg.remembers:  # an extractor of zeros gives a context of zeros, and is kept so
            self.actor_extractor.weights.zero_()
        self.actor = Network((features, *(cfg.actor_hidden or cfg.hidden), 2 * spec.action_dim), rng)
        self.critics = Network((features + spec.action_dim, *cfg.hidden, 1), rng, cfg.critics)
        self.critics_target, self.temperature = Target(self.critics), Temperature(spec.action_dim, cfg.actor_lr)
        self.actor_opt = Adam(self.actor, cfg.actor_lr)
        self.actor_extractor_opt = Adam(self.actor_extractor, cfg.actor_lr * cfg.remembers)
        self.critics_opt, self.critic_extractor_opt = (Adam(p, cfg.lr) for p in (self.critics, self.critic_extractor))

        self.prepare_rollouts(rng, 2 * cfg.memory)
        self._least_reward = self._least_reward - cfg.penalty * cfg.largest_uncertainty
        # Both extractors' states before each logged step.
        self.logged_states = torch.zeros(rng.members, episodes.transitions, 2 * cfg.memory, device=rng.device)
        self._end = self.data.upload(episodes.starts[1:][episodes.episode_of_row])
        self._has_previous = self.data.upload((episodes.time > 0).astype(np.int64))

    def rows_per_update(self) -> int:
        return self.cfg.batch * (self.cfg.horizon + 1)

    def penalised(self, reward: Tensor, uncertainty: Tensor) -> Tensor:
        reward = super().penalised(reward, uncertainty.minimum(self.cfg.largest_uncertainty))
        return reward.clamp(self._least_reward, self._most_reward)

    def _action_before(self, row: Tensor) -> Tensor:
        has_previous = lookup(self._has_previous, row)
        return self.data.actions_at(row - has_previous) * has_previous.unsqueeze(-1)

    def _remember(self) -> None:
        states = list(torch.zeros_like(self.logged_states[:, : len(self.data.episodes)]).chunk(2, -1))
        for rows in map(self.data.upload, self.data.episodes.rows_by_step()):
            states, row = [state[:, : len(rows)] for state in states], rows.expand(len(self._members), -1)
            self.logged_states[:, rows] = torch.cat(states, -1)
            seen = torch.cat([self.data.observations(row), self._action_before(row)], -1).unsqueeze(2)
            states = [net(seen, state)[1] for net, state in zip((self.actor_extractor, self.critic_extractor), states)]

    @torch.no_grad()
    def refresh(self, rng: MemberRng, step: int) -> None:
        epoch = step // self.cfg.epoch
        if epoch % self.cfg.remember_every == 0:
            self._remember()
        row = self.data.own_rows.draw(rng, self.cfg.rollouts)
        states = self.logged_states[self._members, row]
        state = states[..., : self.cfg.memory]

        def act(obs: Tensor, previous: Tensor) -> Tensor:
            nonlocal state
            context, state = self.actor_extractor(torch.cat([obs, previous], -1).unsqueeze(2), state)
            return self.draw(torch.cat([context.squeeze(2), obs], -1), rng)[0]

        self.rollouts.add(self.branch(self.data.observations(row), self._action_before(row), states, act, rng), epoch)

    def sample(self, rng: MemberRng) -> Any:
        first, shape = self.data.own_rows.draw(rng, self.real), (self.real, self.cfg.horizon)
        steps = self.data.segments(first, lookup(self._end, first), self.cfg.horizon)
        assert steps.valid is not None
        logged = (
            torch.cat([self.data.observations(first).unsqueeze(2), steps.next_obs.unflatten(1, shape)], 2),
            torch.cat([self._action_before(first).unsqueeze(2), steps.action.unflatten(1, shape)], 2),
            torch.cat([steps.reward, steps.continues, steps.valid], -1).unflatten(1, shape),
            self.logged_states[self._members, first],
        )
        chosen = rng.below(self.rollouts.count, self.cfg.batch - self.real)
        imagined = (part[self._members, chosen] for part in self.rollouts.all())
        return Segments(*(torch.cat(pair, 1) for pair in zip(logged, imagined)))

    def update(self, batch: Any, rng: MemberRng, phase: int) -> Metrics:
        cfg, seen = self.cfg, torch.cat([batch.obs, batch.action], -1)
        reward, continues, valid = batch.outcome.flatten(1, 2).split(1, -1)

        def now(x: Tensor) -> Tensor:
            return x[:, :, :-1].flatten(1, 2)

        def following(x: Tensor) -> Tensor:
            return x[:, :, 1:].flatten(1, 2)

        def valid_mean(values: Tensor) -> Tensor:
            return (values * valid).sum((1, 2)) / valid.sum((1, 2))

        # One pass over the T + 1 observations serves both ends of every step.
        for_actor, for_critics = (
            torch.cat([extractor(seen, state)[0], batch.obs], -1)
            for extractor, state in zip((self.actor_extractor, self.critic_extractor), batch.state.chunk(2, -1))
        )
        output = self.actor(for_actor.flatten(1, 2)).unflatten(1, seen.shape[1:3])
        action, log_prob = squashed_sample(output, rng.normal_like(batch.action))
        with torch.no_grad():
            next_q = lowest(self.critics_target(following(for_critics), following(action)))
            target = reward + cfg.gamma * continues * (next_q - self.temperature.value() * following(log_prob))
            reach = 1 / (1 - cfg.gamma).clamp_min(1e-6)
            target = target.clamp(self._least_reward.clamp(max=0) * reach, self._most_reward.clamp(min=0) * reach)
        q = self.critics(now(for_critics), following(batch.action))
        critic_loss = valid_mean((q - target).square())
        minimise(critic_loss, self.critics_opt, self.critic_extractor_opt)

        value = lowest(self.critics.frozen(now(for_critics).detach(), now(action)))
        actor_loss = valid_mean(self.temperature.value() * now(log_prob) - value)
        minimise(actor_loss, self.actor_opt, self.actor_extractor_opt)
        self.temperature.learn(valid_mean(now(log_prob)))
        self.critics_target.track(cfg.tau)
        return {"critic_loss": critic_loss, "actor_loss": actor_loss, "q": valid_mean(q) / cfg.critics}

    def policy(self) -> Policy:
        return self.hand_over(RecurrentPolicy, {"actor": self.actor, "extractor": self.actor_extractor})
