"""Advantage-weighted actor-critic (Nair et al. 2020)."""

import torch

from offrl.algos.common import BellmanSettings, critic_networks, lowest, member_mean, squared_error
from offrl.algos.iql import WeightedCloning
from offrl.core.policy import Policy
from offrl.core.settings import PerMember
from offrl.engine.data import Transitions
from offrl.engine.learner import Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam
from offrl.nn.network import Target
from offrl.nn.rng import MemberRng
from offrl.policies.continuous import ActorPolicy


class AWACConfig(BellmanSettings):
    beta: PerMember  # 1 / λ


class AWAC(GradientAlgorithm[AWACConfig]):
    Config = AWACConfig

    def build(self, rng: MemberRng) -> None:
        self.actor = WeightedCloning(self.spec, self.cfg, rng)
        self.critics = critic_networks(self.spec, self.cfg.hidden, rng)
        self.critics_target, self.critics_opt = Target(self.critics), Adam(self.critics, self.cfg.lr)

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        with torch.no_grad():
            next_value = lowest(self.critics_target(batch.next_obs, self.actor.sample(batch.next_obs, rng)))
            target = batch.reward + self.cfg.gamma * batch.continues * next_value
            value = lowest(self.critics(batch.obs, self.actor.sample(batch.obs, rng)))
        q = self.critics(batch.obs, batch.action)
        critic_loss = squared_error(q, target)
        self.critics_opt.minimise(critic_loss)
        self.critics_target.track(self.cfg.tau)

        actor_loss = self.actor.learn(batch, self.cfg.beta * (lowest(q.detach()) - value))
        return {"critic_loss": critic_loss, "actor_loss": actor_loss, "q": member_mean(q)}

    def policy(self) -> Policy:
        return self.hand_over(ActorPolicy, {"actor": self.actor.mean, "critic": self.critics}, gamma=self.cfg.gamma)
