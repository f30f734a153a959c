"""POIS (Metelli et al. 2018) as SSR uses it: gradient ascent on an importance-sampling estimate. BC+PG clones first."""

import math
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from offrl.algos.bc import BCConfig, cross_entropy
from offrl.algos.common import actor_network
from offrl.algos.support import Visits
from offrl.core.episodes import Episodes
from offrl.core.policy import Policy
from offrl.core.settings import Natural, PerMember, PerMemberShare, Positive
from offrl.dynamics.counts import require_few_states
from offrl.engine.data import Transitions, lookup
from offrl.engine.learner import Metrics
from offrl.engine.trainer import GradientAlgorithm
from offrl.nn.adam import Adam
from offrl.nn.rng import MemberRng
from offrl.policies.discrete import ClassifierPolicy

CLONE_BATCH = 256
SMALLEST_LOG_WEIGHT = math.log(1e-16)


class POISConfig(BCConfig):
    """`batch` counts whole episodes."""

    objective: Literal["wis", "is"]
    clip: Positive
    ess_penalty: PerMember
    safety: PerMemberShare  # actions with a smaller share of a state's visits are masked
    clone_steps: Natural  # updates of cloning that come before `steps`
    clone_lr: PerMember


class POIS(GradientAlgorithm[POISConfig]):
    Config = POISConfig
    actions = "discrete"
    has_critic = False

    @classmethod
    def check(cls, settings: POISConfig, episodes: Episodes) -> None:
        require_few_states(episodes, "POIS' safety mask", "algo=bcq or algo=cql")

    def build(self, rng: MemberRng) -> None:
        self.actor = actor_network(self.spec, self.cfg.hidden, rng, activation="gelu")
        self.actor_opt = Adam(self.actor, self.cfg.lr)
        self.refresh_every = self.steps
        episodes, self._visits = self.data.episodes, Visits(self.data)
        shares = self._visits.shares
        self._safe = (shares >= self.cfg.safety) | (shares == shares.amax(-1, keepdim=True))
        self._returns = self.data.upload(episodes.returns[episodes.episode_of_row].astype(np.float32))
        self._logged = (
            None if episodes.propensities is None else self.data.upload(episodes.propensities.astype(np.float32))
        )

    def refresh(self, rng: MemberRng, step: int) -> None:
        optimiser = Adam(self.actor, self.cfg.clone_lr)
        for _ in range(self.cfg.clone_steps):
            batch = self.data.transitions(rng, CLONE_BATCH)
            optimiser.minimise(cross_entropy(self.actor(batch.obs), batch.action))

    def rows_per_update(self) -> int:
        return max(CLONE_BATCH, self.cfg.batch * self.spec.horizon)

    def sample(self, rng: MemberRng) -> Transitions:
        return self.data.whole_episodes(rng, self.cfg.batch)

    def propensity(self, batch: Transitions) -> Tensor:
        """As logged, or else the action's share in the member's own episodes."""
        if self._logged is not None:
            return lookup(self._logged, batch.row).unsqueeze(-1)
        return self._visits.at(self._visits.shares, batch.row).gather(-1, batch.action)

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        cfg, by_episode = self.cfg, (-1, self.cfg.batch, self.spec.horizon)
        assert batch.valid is not None
        logits = self.actor(batch.obs).masked_fill(~self._visits.at(self._safe, batch.row), -1e4)
        log_ratio = (logits.log_softmax(-1).gather(-1, batch.action) - self.propensity(batch).log()) * batch.valid
        weight = log_ratio.view(by_episode).sum(-1).clamp(SMALLEST_LOG_WEIGHT, math.log(cfg.clip)).exp()
        returns = lookup(self._returns, batch.row.view(by_episode)[..., 0]) / self.data.scalers.reward_scale[:, 0]
        share = weight / weight.sum(1, keepdim=True)
        estimate = (share * returns).sum(1) if cfg.objective == "wis" else (weight * returns).mean(1)
        self.actor_opt.minimise(
            cfg.ess_penalty.view(-1) * torch.linalg.vector_norm(share, dim=1) - estimate
        )  # 1 / √ESS
        return {"estimate": estimate}

    def policy(self) -> Policy:
        return self.hand_over(ClassifierPolicy, {"actor": self.actor}, {"greedy": False})

    def policies(self) -> list[Policy]:
        return self._visits.attach(super().policies(), self._safe)
