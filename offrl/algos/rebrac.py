"""ReBRAC (Tarasov et al. 2023): TD3+BC with normalised critics, and a cloning penalty in the target too."""

from torch import Tensor

from offrl.algos.common import lowest, member_mean, squared_error
from offrl.algos.td3_bc import TD3, TD3Config, normalised
from offrl.core.settings import PerMember
from offrl.engine.data import Transitions


class ReBRACConfig(TD3Config):
    actor_beta: PerMember
    critic_beta: PerMember


class ReBRAC(TD3[ReBRACConfig]):
    Config = ReBRACConfig
    critic_activation = "norm_relu"

    def next_value(self, batch: Transitions, next_action: Tensor) -> Tensor:
        # After an episode's last row no action was logged, so nothing is penalised.
        logged = (batch.next_row == batch.row + 1) & (batch.next_row < self.data.episodes.transitions)
        distance = (next_action - self.data.actions_at(batch.row + logged)).square().sum(-1, keepdim=True)
        return super().next_value(batch, next_action) - self.cfg.critic_beta * distance * logged.unsqueeze(-1)

    def actor_loss(self, batch: Transitions, action: Tensor) -> Tensor:
        q = lowest(self.critics.frozen(batch.obs, action))
        return self.cfg.actor_beta.view(-1) * squared_error(action, batch.action) - member_mean(normalised(q))
