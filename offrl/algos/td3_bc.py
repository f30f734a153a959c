"""TD3+BC (Fujimoto and Gu 2021)."""

from typing import TypeVar

import torch
from torch import Tensor

from offrl.algos.common import BellmanSettings, actor_network, critic_networks, lowest, member_mean, squared_error
from offrl.core.policy import Policy
from offrl.core.settings import Count, PerMember
from offrl.engine.data import Transitions
from offrl.engine.learner import Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam
from offrl.nn.network import Target
from offrl.nn.rng import MemberRng
from offrl.policies.continuous import ActorPolicy


class TD3Config(BellmanSettings):
    actor_every: Count
    noise: PerMember
    noise_clip: PerMember


class TD3BCConfig(TD3Config):
    alpha: PerMember


T = TypeVar("T", bound=TD3Config)


class TD3(GradientAlgorithm[T]):
    critic_activation = "relu"

    def build(self, rng: MemberRng) -> None:
        self.period = self.cfg.actor_every
        self.actor = actor_network(self.spec, self.cfg.hidden, rng)
        self.critics = critic_networks(self.spec, self.cfg.hidden, rng, activation=self.critic_activation)
        self.actor_target, self.critics_target = Target(self.actor), Target(self.critics)
        self.actor_opt, self.critics_opt = Adam(self.actor, self.cfg.lr), Adam(self.critics, self.cfg.lr)

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        cfg = self.cfg
        with torch.no_grad():
            noise = (cfg.noise * rng.normal_like(batch.action)).clamp(-cfg.noise_clip, cfg.noise_clip)
            next_action = (self.actor_target(batch.next_obs).tanh() + noise).clamp(-1, 1)
            target = batch.reward + cfg.gamma * batch.continues * self.next_value(batch, next_action)
        q = self.critics(batch.obs, batch.action)
        critic_loss = squared_error(q, target)
        self.critics_opt.minimise(critic_loss)
        if phase < self.period - 1:
            return {"critic_loss": critic_loss}

        actor_loss = self.actor_loss(batch, self.actor(batch.obs).tanh())
        self.actor_opt.minimise(actor_loss)
        self.actor_target.track(cfg.tau)
        self.critics_target.track(cfg.tau)
        return {"critic_loss": critic_loss, "actor_loss": actor_loss, "q": member_mean(q)}

    def next_value(self, batch: Transitions, next_action: Tensor) -> Tensor:
        return lowest(self.critics_target(batch.next_obs, next_action))

    def actor_loss(self, batch: Transitions, action: Tensor) -> Tensor:
        raise NotImplementedError

    def policy(self) -> Policy:
        return self.hand_over(ActorPolicy, {"actor": self.actor, "critic": self.critics}, gamma=self.cfg.gamma)


class TD3BC(TD3[TD3BCConfig]):
    Config = TD3BCConfig

    def actor_loss(self, batch: Transitions, action: Tensor) -> Tensor:
        q = self.critics.first(batch.obs, action)
        return member_mean((action - batch.action).square()) - member_mean(self.cfg.alpha * normalised(q))


def normalised(q: Tensor) -> Tensor:
    """Q over its mean size, which carries no gradient."""
    return q / q.detach().abs().mean(1, keepdim=True).clamp_min(1e-8)
