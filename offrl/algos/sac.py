"""Soft actor-critic (Haarnoja et al. 2018), and the base of the learners that add a term to it."""

from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor

from offrl.algos.common import BellmanSettings, actor_network, critic_networks, lowest, member_mean, squared_error
from offrl.core.policy import Policy
from offrl.core.settings import Count, PerMember, Widths
from offrl.engine.data import Transitions
from offrl.engine.learner import Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam
from offrl.nn.gaussian import squashed_sample
from offrl.nn.network import Parameters, Stateful, Target
from offrl.nn.rng import MemberRng
from offrl.policies.continuous import ActorPolicy


class Temperature(Stateful):
    """The weight of entropy: it starts at 1 and is learned towards an entropy of -dim(a)."""

    def __init__(self, action_dim: int, lr: Tensor) -> None:
        self.action_dim = action_dim
        self.log = Parameters(torch.zeros_like(lr).view(-1, 1))
        self.opt = Adam(self.log, lr)

    def value(self) -> Tensor:
        return self.log.weights.exp().unsqueeze(-1)

    def learn(self, mean_log_prob: Tensor) -> None:
        self.opt.minimise(-self.log.live()[:, 0] * (mean_log_prob.detach() - self.action_dim))


class SACConfig(BellmanSettings):
    actor_hidden: Widths | None  # None: as the critics
    actor_lr: PerMember
    critics: Count


S = TypeVar("S", bound=SACConfig)


class SAC(GradientAlgorithm[S]):
    Config: ClassVar[Any] = SACConfig

    def build(self, rng: MemberRng) -> None:
        cfg = self.cfg
        self.actor = actor_network(self.spec, cfg.actor_hidden or cfg.hidden, rng, heads=2)
        self.critics = critic_networks(self.spec, cfg.hidden, rng, cfg.critics)
        self.critics_target = Target(self.critics)
        self.actor_opt, self.critics_opt = Adam(self.actor, cfg.actor_lr), Adam(self.critics, cfg.lr)
        self.temperature = Temperature(self.spec.action_dim, cfg.actor_lr)

    def draw(self, obs: Tensor, rng: MemberRng) -> tuple[Tensor, Tensor]:
        """An action and its log-density."""
        return squashed_sample(self.actor(obs), rng.normal(obs.shape[1], self.spec.action_dim))

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        with torch.no_grad():
            target = batch.reward + self.cfg.gamma * batch.continues * self.next_value(batch, rng)
        critic_loss, q = self.critic_loss(batch, target, rng)
        self.critics_opt.minimise(critic_loss)

        action, log_prob = self.draw(batch.obs, rng)
        actor_loss = member_mean(self.temperature.value() * log_prob - lowest(self.critics.frozen(batch.obs, action)))
        self.actor_opt.minimise(actor_loss)
        self.temperature.learn(member_mean(log_prob))
        self.critics_target.track(self.cfg.tau)
        return {"critic_loss": critic_loss, "actor_loss": actor_loss, "q": member_mean(q)}

    def next_value(self, batch: Transitions, rng: MemberRng) -> Tensor:
        action, log_prob = self.draw(batch.next_obs, rng)
        return lowest(self.critics_target(batch.next_obs, action)) - self.temperature.value() * log_prob

    def critic_loss(self, batch: Transitions, target: Tensor, rng: MemberRng) -> tuple[Tensor, Tensor]:
        """The loss, and the values of the logged actions."""
        q = self.critics(batch.obs, batch.action)
        return squared_error(q, target), q

    def policy(self) -> Policy:
        return self.hand_over(ActorPolicy, {"actor": self.actor, "critic": self.critics}, gamma=self.cfg.gamma)
