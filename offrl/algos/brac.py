"""BRAC with a value penalty (Wu, Tucker and Nachum 2019): the KL divergence from a clone is a cost at every step."""

import torch
from torch import Tensor

from offrl.algos.common import BellmanSettings, actor_network, critic_networks, lowest, member_mean, squared_error
from offrl.core.policy import Policy
from offrl.core.settings import Count, PerMember, PerMemberShare, Widths
from offrl.engine.data import Transitions
from offrl.engine.learner import Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam
from offrl.nn.gaussian import log_density, mean_and_log_std
from offrl.nn.network import Target
from offrl.nn.rng import MemberRng
from offrl.policies.continuous import ActorPolicy

EDGE = 0.999  # logged actions on a bound would be infinite before the tanh


class BRACConfig(BellmanSettings):
    actor_hidden: Widths
    actor_lr: PerMember
    clone_lr: PerMember
    clone_steps: Count  # updates of the clone that come before `steps`
    alpha: PerMember
    warm_up: PerMemberShare  # the share of the steps in which the actor only matches the clone


class BRAC(GradientAlgorithm[BRACConfig]):
    Config = BRACConfig

    def build(self, rng: MemberRng) -> None:
        cfg = self.cfg
        self.clone, self.actor = (actor_network(self.spec, cfg.actor_hidden, rng, heads=2) for _ in range(2))
        self.critics = critic_networks(self.spec, cfg.hidden, rng)
        self.critics_target = Target(self.critics)
        self.actor_opt, self.critics_opt = Adam(self.actor, cfg.actor_lr), Adam(self.critics, cfg.lr)
        self.refresh_every = self.steps

    def refresh(self, rng: MemberRng, step: int) -> None:
        optimiser = Adam(self.clone, self.cfg.clone_lr)
        for _ in range(self.cfg.clone_steps):
            batch = self.sample(rng)
            mean, log_std = mean_and_log_std(self.clone(batch.obs))
            logged = batch.action.clamp(-EDGE, EDGE).atanh()
            optimiser.minimise(-member_mean(log_density((logged - mean) / log_std.exp(), log_std)))

    def draw(self, obs: Tensor, rng: MemberRng) -> tuple[Tensor, Tensor]:
        """An action, and KL(policy ‖ clone). The tanh leaves the divergence unchanged, so it is exact, not sampled."""
        mean, log_std = mean_and_log_std(self.actor(obs))
        centre, log_width = mean_and_log_std(self.clone.frozen(obs))
        spread = ((2 * log_std).exp() + (mean - centre).square()) / (2 * log_width).exp()
        divergence = (log_width - log_std + (spread - 1) / 2).sum(-1, keepdim=True)
        return (mean + log_std.exp() * rng.normal_like(mean)).tanh(), divergence

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        cfg = self.cfg
        with torch.no_grad():
            next_action, divergence = self.draw(batch.next_obs, rng)
            next_value = lowest(self.critics_target(batch.next_obs, next_action)) - cfg.alpha * divergence
            target = batch.reward + cfg.gamma * batch.continues * next_value
        q = self.critics(batch.obs, batch.action)
        critic_loss = squared_error(q, target)
        self.critics_opt.minimise(critic_loss)
        self.critics_target.track(cfg.tau)

        action, divergence = self.draw(batch.obs, rng)
        value = lowest(self.critics.frozen(batch.obs, action)) * (self.step >= cfg.warm_up * self.steps)
        actor_loss = member_mean(cfg.alpha * divergence - value)
        self.actor_opt.minimise(actor_loss)
        return {"critic_loss": critic_loss, "actor_loss": actor_loss, "q": member_mean(q)}

    def policy(self) -> Policy:
        return self.hand_over(ActorPolicy, {"actor": self.actor, "critic": self.critics}, gamma=self.cfg.gamma)
