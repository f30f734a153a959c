"""BEAR (Kumar et al. 2019): the policy stays within an MMD of a generative model of the logs."""

from typing import Literal

import torch
from torch import Tensor

from offrl.algos.bcq import ActionVAE, GenerativeSettings, best_soft_value
from offrl.algos.common import actor_network, critic_networks, lowest, member_mean, repeat_rows, squared_error
from offrl.core.policy import Policy
from offrl.core.settings import Count, PerMember, PerMemberShare, Positive
from offrl.engine.data import Transitions
from offrl.engine.learner import Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam
from offrl.nn.gaussian import mean_and_log_std
from offrl.nn.network import Parameters, Target
from offrl.nn.rng import MemberRng
from offrl.policies.continuous import LATENT_CLAMP, GaussianPolicy

LOG_MULTIPLIER_RANGE = (-5.0, 10.0)


class BEARConfig(GenerativeSettings):
    actor_lr: PerMember
    multiplier_lr: PerMember
    threshold: PerMember
    kernel: Literal["laplacian", "gaussian"]
    sigma: Positive
    mmd_samples: Count
    warm_up: PerMemberShare  # the share of the steps in which the actor only matches the logs


def mmd(x: Tensor, y: Tensor, kernel: str, sigma: float) -> Tensor:
    """[..., 1] between two sets of samples [..., n, dim]."""

    def mean_kernel(a: Tensor, b: Tensor) -> Tensor:
        apart = a.unsqueeze(-2) - b.unsqueeze(-3)
        distance = (apart.abs() if kernel == "laplacian" else apart.square()).sum(-1)
        return (distance / (-2 * sigma)).exp().mean((-2, -1))

    return (mean_kernel(x, x) + mean_kernel(y, y) - 2 * mean_kernel(x, y) + 1e-6).sqrt().unsqueeze(-1)


class BEAR(GradientAlgorithm[BEARConfig]):
    Config = BEARConfig

    def build(self, rng: MemberRng) -> None:
        cfg = self.cfg
        self.vae = ActionVAE(self.spec, cfg.vae_hidden, cfg.lr, rng)
        self.actor = actor_network(self.spec, cfg.hidden, rng, heads=2)
        self.critics = critic_networks(self.spec, cfg.hidden, rng)
        self.log_multiplier = Parameters(torch.zeros(rng.members, 1, device=rng.device))
        self.critics_target, self.critics_opt = Target(self.critics), Adam(self.critics, cfg.lr)
        self.actor_opt = Adam(self.actor, cfg.actor_lr)
        self.multiplier_opt = Adam(self.log_multiplier, cfg.multiplier_lr)

    def rows_per_update(self) -> int:
        return self.cfg.batch * self.cfg.target_samples

    def unsquashed(self, obs: Tensor, count: int, rng: MemberRng) -> Tensor:
        """[M, B, count, dim] of the policy's draws, before the tanh."""
        mean, log_std = mean_and_log_std(self.actor(obs).unsqueeze(2))
        return mean + log_std.exp() * rng.normal(obs.shape[1], count, self.spec.action_dim)

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        cfg = self.cfg
        vae_loss = self.vae.learn(batch, rng)
        with torch.no_grad():
            next_actions = self.unsquashed(batch.next_obs, cfg.target_samples, rng).tanh().flatten(1, 2)
            next_q = self.critics_target(repeat_rows(batch.next_obs, cfg.target_samples), next_actions)
            target = batch.reward + cfg.gamma * batch.continues * best_soft_value(next_q, cfg.lmbda, cfg.target_samples)
            repeated = repeat_rows(batch.obs, cfg.mmd_samples)
            latent = rng.normal(repeated.shape[1], self.vae.latent).clamp(-LATENT_CLAMP, LATENT_CLAMP)
            likely = self.vae.decoder(repeated, latent).unflatten(1, (-1, cfg.mmd_samples))
        q = self.critics(batch.obs, batch.action)
        critic_loss = squared_error(q, target)
        self.critics_opt.minimise(critic_loss)
        self.critics_target.track(cfg.tau)

        drawn = self.unsquashed(batch.obs, cfg.mmd_samples, rng)
        excess = member_mean(mmd(drawn, likely, cfg.kernel, cfg.sigma) - cfg.threshold)
        value = lowest(self.critics.frozen(batch.obs, drawn[:, :, 0].tanh())) * (self.step >= cfg.warm_up * self.steps)
        actor_loss = self.log_multiplier.weights[:, 0].exp() * excess - member_mean(value)
        self.actor_opt.minimise(actor_loss)
        self.multiplier_opt.minimise(-self.log_multiplier.live()[:, 0].exp() * excess.detach())
        self.log_multiplier.weights.clamp_(*LOG_MULTIPLIER_RANGE)
        return {"vae_loss": vae_loss, "critic_loss": critic_loss, "actor_loss": actor_loss, "q": member_mean(q)}

    def policy(self) -> Policy:
        networks = {"actor": self.actor, "critic": self.critics}
        return self.hand_over(GaussianPolicy, networks, {"samples": self.cfg.acting_samples}, gamma=self.cfg.gamma)
