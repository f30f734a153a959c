"""Behaviour cloning."""

from torch import Tensor

from offrl.algos.common import actor_network, member_mean
from offrl.core.policy import Policy
from offrl.core.settings import PerMember, Widths
from offrl.engine.data import Transitions
from offrl.engine.learner import LearnerSettings, Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam
from offrl.nn.rng import MemberRng
from offrl.policies.continuous import ActorPolicy
from offrl.policies.discrete import ClassifierPolicy


class BCConfig(LearnerSettings):
    hidden: Widths
    lr: PerMember


class BC(GradientAlgorithm[BCConfig]):
    """Least squares through a tanh."""

    Config = BCConfig
    has_critic = False

    def build(self, rng: MemberRng) -> None:
        self.actor = actor_network(self.spec, self.cfg.hidden, rng)
        self.actor_opt = Adam(self.actor, self.cfg.lr)

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        loss = member_mean((self.actor(batch.obs).tanh() - batch.action).square())
        self.actor_opt.minimise(loss)
        return {"actor_loss": loss}

    def policy(self) -> Policy:
        return self.hand_over(ActorPolicy, {"actor": self.actor})


def cross_entropy(logits: Tensor, action: Tensor) -> Tensor:
    return -member_mean(logits.log_softmax(-1).gather(-1, action))


class DiscreteBCConfig(BCConfig):
    greedy: bool


class DiscreteBC(GradientAlgorithm[DiscreteBCConfig]):
    """Cross-entropy against the logged actions."""

    Config = DiscreteBCConfig
    actions = "discrete"
    has_critic = False

    def build(self, rng: MemberRng) -> None:
        self.actor = actor_network(self.spec, self.cfg.hidden, rng, activation="gelu")
        self.actor_opt = Adam(self.actor, self.cfg.lr)

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        loss = cross_entropy(self.actor(batch.obs), batch.action)
        self.actor_opt.minimise(loss)
        return {"actor_loss": loss}

    def policy(self) -> Policy:
        return self.hand_over(ClassifierPolicy, {"actor": self.actor}, {"greedy": self.cfg.greedy})
