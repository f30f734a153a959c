"""Pieces that several learners spell the same way."""

from torch import Tensor

from offrl.core.settings import PerMember, PerMemberShare, Widths
from offrl.core.spec import Spec
from offrl.engine.learner import LearnerSettings
from offrl.nn.network import Network
from offrl.nn.rng import MemberRng


class BellmanSettings(LearnerSettings):
    hidden: Widths
    lr: PerMember
    gamma: PerMemberShare
    tau: PerMemberShare


def actor_network(spec: Spec, hidden: Widths, rng: MemberRng, heads: int = 1, activation: str = "relu") -> Network:
    """From an observation to `heads` numbers per action dimension, or per discrete action."""
    return Network((spec.obs_dim, *hidden, heads * spec.action_width), rng, 1, activation, spec.pixels)


def critic_networks(spec: Spec, hidden: Widths, rng: MemberRng, count: int = 2, activation: str = "relu") -> Network:
    return Network((spec.obs_dim + spec.action_dim, *hidden, 1), rng, count, activation, spec.pixels)


def squared_error(values: Tensor, target: Tensor) -> Tensor:
    """[M]: summed over the last axis (critics, or action dimensions) and averaged over rows."""
    return (values - target).square().sum(2).mean(1)


def member_mean(values: Tensor) -> Tensor:
    """[M]: never average over members."""
    return values.flatten(1).mean(1)


def lowest(values: Tensor) -> Tensor:
    return values.amin(-1, keepdim=True)


def repeat_rows(rows: Tensor, times: int) -> Tensor:
    """[M, B, width] to [M, B * times, width], each row `times` in a row."""
    return rows.unsqueeze(2).expand(-1, -1, times, -1).flatten(1, 2)
