"""EDAC (An et al. 2021): SAC with many critics, whose slopes in the action are pushed apart."""

import torch
from torch import Tensor

from offrl.algos.common import member_mean, squared_error
from offrl.algos.sac import SAC, SACConfig
from offrl.core.settings import PerMember
from offrl.engine.data import Transitions
from offrl.nn.rng import MemberRng


class EDACConfig(SACConfig):
    eta: PerMember  # 0 gives SAC-N


class EDAC(SAC[EDACConfig]):
    Config = EDACConfig

    def rows_per_update(self) -> int:
        return 3 * self.cfg.batch  # second derivatives keep more activations

    def critic_loss(self, batch: Transitions, target: Tensor, rng: MemberRng) -> tuple[Tensor, Tensor]:
        count = self.cfg.critics
        obs, action = (x.unsqueeze(1).expand(-1, count, -1, -1) for x in (batch.obs, batch.action))
        q = self.critics.each(obs, action := action.clone().requires_grad_())
        (slopes,) = torch.autograd.grad(q.sum(), action, create_graph=True)
        units = slopes / (slopes.square().sum(-1, keepdim=True) + 1e-20).sqrt()
        cosines = units.sum(1).square() - units.square().sum(1)  # summed over pairs of different critics
        similarity = member_mean(cosines.sum(-1)) / max(1, count - 1)
        q = q[..., 0].transpose(1, 2)
        return squared_error(q, target) + self.cfg.eta.view(-1) * similarity, q
