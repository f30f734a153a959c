"""DDPG (Lillicrap et al. 2016). Nothing keeps it near the data, so offline it shows extrapolation error."""

import torch

from offrl.algos.common import BellmanSettings, actor_network, critic_networks, member_mean, squared_error
from offrl.core.policy import Policy
from offrl.engine.data import Transitions
from offrl.engine.learner import Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam
from offrl.nn.network import Target
from offrl.nn.rng import MemberRng
from offrl.policies.continuous import ActorPolicy


class DDPG(GradientAlgorithm[BellmanSettings]):
    Config = BellmanSettings

    def build(self, rng: MemberRng) -> None:
        self.actor = actor_network(self.spec, self.cfg.hidden, rng)
        self.critic = critic_networks(self.spec, self.cfg.hidden, rng, count=1)
        self.actor_target, self.critic_target = Target(self.actor), Target(self.critic)
        self.actor_opt, self.critic_opt = Adam(self.actor, self.cfg.lr), Adam(self.critic, self.cfg.lr)

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        cfg = self.cfg
        with torch.no_grad():
            next_q = self.critic_target(batch.next_obs, self.actor_target(batch.next_obs).tanh())
            target = batch.reward + cfg.gamma * batch.continues * next_q
        q = self.critic(batch.obs, batch.action)
        critic_loss = squared_error(q, target)
        self.critic_opt.minimise(critic_loss)

        actor_loss = -member_mean(self.critic.frozen(batch.obs, self.actor(batch.obs).tanh()))
        self.actor_opt.minimise(actor_loss)
        self.actor_target.track(cfg.tau)
        self.critic_target.track(cfg.tau)
        return {"critic_loss": critic_loss, "actor_loss": actor_loss, "q": member_mean(q)}

    def policy(self) -> Policy:
        return self.hand_over(ActorPolicy, {"actor": self.actor, "critic": self.critic}, gamma=self.cfg.gamma)
