"""Implicit Q-learning (Kostrikov, Nair and Levine 2022)."""

import math

import torch
from torch import Tensor

from offrl.algos.common import BellmanSettings, actor_network, critic_networks, lowest, member_mean, squared_error
from offrl.core.policy import Policy
from offrl.core.settings import PerMember, PerMemberShare
from offrl.core.spec import Spec
from offrl.engine.data import Transitions
from offrl.engine.learner import Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam, minimise
from offrl.nn.gaussian import LOG_STD_RANGE, log_density
from offrl.nn.network import Network, Parameters, Stateful, Target
from offrl.nn.rng import MemberRng
from offrl.policies.continuous import ActorPolicy

LARGEST_WEIGHT = 100.0


class WeightedCloning(Stateful):
    """A Gaussian actor, with a tanh mean and one spread for all states, that clones the better logged actions."""

    def __init__(self, spec: Spec, cfg: BellmanSettings, rng: MemberRng) -> None:
        self.mean = actor_network(spec, cfg.hidden, rng)
        self.log_std = Parameters(torch.zeros(rng.members, spec.action_dim, device=rng.device))
        self.mean_opt, self.log_std_opt = Adam(self.mean, cfg.lr), Adam(self.log_std, cfg.lr)

    def _log_std(self) -> Tensor:
        return self.log_std.live().unsqueeze(1).clamp(*LOG_STD_RANGE)

    def sample(self, obs: Tensor, rng: MemberRng) -> Tensor:
        mean = self.mean(obs).tanh()
        return (mean + self._log_std().exp() * rng.normal_like(mean)).clamp(-1, 1)

    def learn(self, batch: Transitions, log_weight: Tensor, rate: Tensor | None = None) -> Tensor:
        log_std = self._log_std()
        log_prob = log_density((batch.action - self.mean(batch.obs).tanh()) / log_std.exp(), log_std)
        loss = -member_mean(log_weight.clamp(max=math.log(LARGEST_WEIGHT)).exp() * log_prob)
        minimise(loss, self.mean_opt, self.log_std_opt, rate=rate)
        return loss


class IQLConfig(BellmanSettings):
    expectile: PerMemberShare
    beta: PerMember


class IQL(GradientAlgorithm[IQLConfig]):
    Config = IQLConfig

    def build(self, rng: MemberRng) -> None:
        cfg = self.cfg
        self.actor = WeightedCloning(self.spec, cfg, rng)
        self.critics = critic_networks(self.spec, cfg.hidden, rng)
        self.value = Network((self.spec.obs_dim, *cfg.hidden, 1), rng, image=self.spec.pixels)
        self.critics_target = Target(self.critics)
        self.critics_opt, self.value_opt = Adam(self.critics, cfg.lr), Adam(self.value, cfg.lr)

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        cfg = self.cfg
        with torch.no_grad():
            target = batch.reward + cfg.gamma * batch.continues * self.value(batch.next_obs)
        advantage = lowest(self.critics_target(batch.obs, batch.action)) - self.value(batch.obs)
        value_loss = member_mean((cfg.expectile - (advantage < 0).float()).abs() * advantage.square())
        q = self.critics(batch.obs, batch.action)
        critic_loss = squared_error(q, target)
        minimise(value_loss + critic_loss, self.value_opt, self.critics_opt)
        self.critics_target.track(cfg.tau)

        cosine = (1 + (math.pi * self.step / self.steps).cos()) / 2
        actor_loss = self.actor.learn(batch, cfg.beta * advantage.detach(), cosine)
        return {"value_loss": value_loss, "critic_loss": critic_loss, "actor_loss": actor_loss, "q": member_mean(q)}

    def policy(self) -> Policy:
        return self.hand_over(ActorPolicy, {"actor": self.actor.mean, "critic": self.critics}, gamma=self.cfg.gamma)
