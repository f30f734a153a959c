"""Batch-constrained Q-learning for continuous actions (Fujimoto, Meger and Precup 2019)."""

import torch
from torch import Tensor

from offrl.algos.common import BellmanSettings, critic_networks, member_mean, repeat_rows, squared_error
from offrl.core.policy import Policy
from offrl.core.settings import Count, PerMember, PerMemberShare, Widths
from offrl.core.spec import Spec
from offrl.engine.data import Transitions
from offrl.engine.learner import Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam, minimise
from offrl.nn.network import Network, Stateful, Target
from offrl.nn.rng import MemberRng
from offrl.policies.continuous import BCQPolicy, generate, perturb


class ActionVAE(Stateful):
    """A conditional VAE of the logged actions."""

    def __init__(self, spec: Spec, hidden: Widths, lr: Tensor, rng: MemberRng) -> None:
        self.latent = 2 * spec.action_dim
        self.encoder = Network((spec.obs_dim + spec.action_dim, *hidden, 2 * self.latent), rng, image=spec.pixels)
        self.decoder = Network((spec.obs_dim + self.latent, *hidden, spec.action_dim), rng, image=spec.pixels)
        self.encoder_opt, self.decoder_opt = Adam(self.encoder, lr), Adam(self.decoder, lr)

    def learn(self, batch: Transitions, rng: MemberRng) -> Tensor:
        mean, log_std = self.encoder(batch.obs, batch.action).chunk(2, -1)
        log_std = log_std.clamp(-4, 15)
        std = log_std.exp()
        rebuilt = self.decoder(batch.obs, mean + std * rng.normal_like(mean)).tanh()
        divergence = 0.5 * (mean.square() + std.square() - 1) - log_std
        loss = member_mean((rebuilt - batch.action).square()) + 0.5 * member_mean(divergence)
        minimise(loss, self.encoder_opt, self.decoder_opt)
        return loss

    def sample(self, obs: Tensor, rng: MemberRng) -> Tensor:
        return generate(self.decoder.frozen, obs, rng.normal(obs.shape[1], self.latent))


def best_soft_value(q: Tensor, weight: Tensor, samples: int) -> Tensor:
    """From q [M, B * samples, critics]: mix the critics first, then take each row's best sample."""
    mixed = weight * q.amin(-1, keepdim=True) + (1 - weight) * q.amax(-1, keepdim=True)
    return mixed.unflatten(1, (-1, samples)).amax(2)


class GenerativeSettings(BellmanSettings):
    vae_hidden: Widths
    lmbda: PerMemberShare
    target_samples: Count
    acting_samples: Count


class BCQConfig(GenerativeSettings):
    phi: PerMember


class BCQ(GradientAlgorithm[BCQConfig]):
    Config = BCQConfig

    def build(self, rng: MemberRng) -> None:
        cfg, spec = self.cfg, self.spec
        self.vae = ActionVAE(spec, cfg.vae_hidden, cfg.lr, rng)
        self.perturbation = Network(
            (spec.obs_dim + spec.action_dim, *cfg.hidden, spec.action_dim), rng, image=spec.pixels
        )
        self.critics = critic_networks(spec, cfg.hidden, rng)
        self.perturbation_target, self.critics_target = Target(self.perturbation), Target(self.critics)
        self.perturbation_opt, self.critics_opt = Adam(self.perturbation, cfg.lr), Adam(self.critics, cfg.lr)

    def rows_per_update(self) -> int:
        return self.cfg.batch * self.cfg.target_samples

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        cfg = self.cfg
        vae_loss = self.vae.learn(batch, rng)

        with torch.no_grad():
            next_obs = repeat_rows(batch.next_obs, cfg.target_samples)
            next_action = perturb(self.perturbation_target, next_obs, self.vae.sample(next_obs, rng), cfg.phi)
            next_value = best_soft_value(self.critics_target(next_obs, next_action), cfg.lmbda, cfg.target_samples)
            target = batch.reward + cfg.gamma * batch.continues * next_value
        q = self.critics(batch.obs, batch.action)
        critic_loss = squared_error(q, target)
        self.critics_opt.minimise(critic_loss)

        action = perturb(self.perturbation, batch.obs, self.vae.sample(batch.obs, rng), cfg.phi)
        actor_loss = -member_mean(self.critics.first(batch.obs, action))
        self.perturbation_opt.minimise(actor_loss)
        self.perturbation_target.track(cfg.tau)
        self.critics_target.track(cfg.tau)
        return {"vae_loss": vae_loss, "critic_loss": critic_loss, "actor_loss": actor_loss, "q": member_mean(q)}

    def policy(self) -> Policy:
        networks = {"decoder": self.vae.decoder, "perturbation": self.perturbation, "critic": self.critics}
        cfg = self.cfg
        return self.hand_over(BCQPolicy, networks, {"samples": cfg.acting_samples}, phi=cfg.phi, gamma=cfg.gamma)
