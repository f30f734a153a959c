"""Conservative Q-learning for continuous actions (Kumar et al. 2020)."""

import math

import torch
from torch import Tensor

from offrl.algos.common import lowest, repeat_rows, squared_error
from offrl.algos.sac import SAC, SACConfig
from offrl.core.settings import Count, PerMember
from offrl.engine.data import Transitions
from offrl.nn.gaussian import squashed_sample
from offrl.nn.rng import MemberRng


class CQLConfig(SACConfig):
    alpha: PerMember
    samples: Count  # from each of: the uniform, the policy at s, and the policy at s'


class CQL(SAC[CQLConfig]):
    Config = CQLConfig

    def rows_per_update(self) -> int:
        return self.cfg.batch * (1 + 3 * self.cfg.samples)

    def next_value(self, batch: Transitions, rng: MemberRng) -> Tensor:
        return lowest(self.critics_target(batch.next_obs, self.draw(batch.next_obs, rng)[0]))

    @torch.no_grad()
    def proposals(self, batch: Transitions, rng: MemberRng) -> tuple[Tensor, Tensor]:
        """Actions [M, B, 3 * samples, dim], and their log-densities under what drew them."""
        shape = batch.obs.shape[1], self.cfg.samples, self.spec.action_dim
        uniform = rng.signed_uniform(*shape)
        drawn = [(uniform, torch.full_like(uniform[..., :1], -shape[2] * math.log(2)))]
        drawn += [squashed_sample(self.actor(x).unsqueeze(2), rng.normal(*shape)) for x in (batch.obs, batch.next_obs)]
        actions, log_probs = zip(*drawn)
        return torch.cat(actions, 2), torch.cat(log_probs, 2)

    def critic_loss(self, batch: Transitions, target: Tensor, rng: MemberRng) -> tuple[Tensor, Tensor]:
        actions, log_probs = self.proposals(batch, rng)
        actions = torch.cat([batch.action.unsqueeze(2), actions], 2)
        values = self.critics(repeat_rows(batch.obs, actions.shape[2]), actions.flatten(1, 2))
        values = values.unflatten(1, actions.shape[1:3])
        q = values[:, :, 0]
        gap = (values[:, :, 1:] - log_probs).logsumexp(2) - q
        return squared_error(q, target) + self.cfg.alpha.view(-1) * gap.sum(2).mean(1), q
