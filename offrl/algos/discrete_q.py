"""Double DQN, kept near the logs in three ways: CQL, BCQ and MBS-QI."""

from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from offrl.algos.bc import cross_entropy
from offrl.algos.common import BellmanSettings, actor_network, member_mean
from offrl.algos.support import Visits
from offrl.core.episodes import Episodes
from offrl.core.policy import Policy
from offrl.core.settings import PerMember, PerMemberShare
from offrl.dynamics.counts import require_few_states
from offrl.engine.data import Transitions
from offrl.engine.learner import Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam, minimise
from offrl.nn.network import Target
from offrl.nn.rng import MemberRng
from offrl.policies.discrete import GreedyPolicy, among, likely

B = TypeVar("B", bound=BellmanSettings)


class DoubleDQN(GradientAlgorithm[B]):
    Config: ClassVar[Any] = BellmanSettings
    actions = "discrete"

    def build(self, rng: MemberRng) -> None:
        self.critic = actor_network(self.spec, self.cfg.hidden, rng)
        self.critic_target, self.critic_opt = Target(self.critic), Adam(self.critic, self.cfg.lr)

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        with torch.no_grad():
            target = batch.reward + self.cfg.gamma * batch.continues * self.next_value(batch)
        values = self.critic(batch.obs)
        q = values.gather(-1, batch.action)
        td_loss = member_mean(functional.huber_loss(q, target, reduction="none"))
        metrics = self.learn(batch, values, td_loss)
        self.critic_target.track(self.cfg.tau)
        return {"critic_loss": td_loss, "q": member_mean(q), **metrics}

    def next_value(self, batch: Transitions) -> Tensor:
        return self.value_of_best(batch, self.critic(batch.next_obs))

    def value_of_best(self, batch: Transitions, scores: Tensor) -> Tensor:
        return self.critic_target(batch.next_obs).gather(-1, scores.argmax(-1, keepdim=True))

    def learn(self, batch: Transitions, values: Tensor, td_loss: Tensor) -> Metrics:
        self.critic_opt.minimise(td_loss)
        return {}

    def policy(self) -> Policy:
        return self.hand_over(GreedyPolicy, {"critic": self.critic}, gamma=self.cfg.gamma)


class DiscreteCQLConfig(BellmanSettings):
    alpha: PerMember


class DiscreteCQL(DoubleDQN[DiscreteCQLConfig]):
    """Kumar et al. (2020). The penalty logsumexp Q - Q(s, a) is a cross-entropy with Q as the logits."""

    Config = DiscreteCQLConfig

    def learn(self, batch: Transitions, values: Tensor, td_loss: Tensor) -> Metrics:
        penalty = cross_entropy(values, batch.action)
        self.critic_opt.minimise(td_loss + self.cfg.alpha.view(-1) * penalty)
        return {"penalty": penalty}


class DiscreteBCQConfig(BellmanSettings):
    threshold: PerMemberShare


Q = TypeVar("Q", bound=DiscreteBCQConfig)


class DiscreteBCQ(DoubleDQN[Q]):
    """Fujimoto et al. (2019): only actions that a classifier of the logs finds likely."""

    Config: ClassVar[Any] = DiscreteBCQConfig

    def build(self, rng: MemberRng) -> None:
        super().build(rng)
        self.imitator = actor_network(self.spec, self.cfg.hidden, rng)
        self.imitator_opt = Adam(self.imitator, self.cfg.lr)

    def allowed(self, batch: Transitions) -> Tensor:
        return likely(self.imitator(batch.next_obs), self.cfg.threshold)

    def next_value(self, batch: Transitions) -> Tensor:
        return self.value_of_best(batch, among(self.critic(batch.next_obs), self.allowed(batch)))

    def learn(self, batch: Transitions, values: Tensor, td_loss: Tensor) -> Metrics:
        logits = self.imitator(batch.obs)
        imitation = cross_entropy(logits, batch.action)
        minimise(td_loss + imitation + 0.01 * member_mean(logits.square()), self.critic_opt, self.imitator_opt)
        return {"imitation_loss": imitation}

    def policy(self) -> Policy:
        networks = {"critic": self.critic, "imitator": self.imitator}
        return self.hand_over(GreedyPolicy, networks, gamma=self.cfg.gamma, threshold=self.cfg.threshold)


class MBSConfig(DiscreteBCQConfig):
    min_count: PerMember


class MBS(DiscreteBCQ[MBSConfig]):
    """MBS-QI (Liu et al. 2020) on top of BCQ: a pair seen under `min_count` times is worth the worst logged return."""

    Config = MBSConfig

    @classmethod
    def check(cls, settings: Any, episodes: Episodes) -> None:
        require_few_states(episodes, "algo=mbs_qi", "algo=bcq")

    def build(self, rng: MemberRng) -> None:
        super().build(rng)
        self._visits, returns = Visits(self.data), self.data.episodes.returns
        self._supported = self._visits.counts >= self.cfg.min_count
        worst = [np.float32((returns if own is None else returns[own]).min()) for own in self.data.subsets]
        self._floor = self.data.per_member(worst).view(-1, 1, 1) / self.data.scalers.reward_scale  # type: ignore[arg-type]

    def allowed(self, batch: Transitions) -> Tensor:
        return super().allowed(batch) & self._visits.at(self._supported, batch.next_row)

    def next_value(self, batch: Transitions) -> Tensor:
        allowed = self.allowed(batch)
        value = self.value_of_best(batch, among(self.critic(batch.next_obs), allowed))
        return torch.where(allowed.any(-1, keepdim=True), value, self._floor)

    def policies(self) -> list[Policy]:
        return self._visits.attach(super().policies(), self._supported)
