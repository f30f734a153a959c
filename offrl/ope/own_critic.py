"""Scores read off Q-functions. All are proxies, and higher is better."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Self

import numpy as np

from offrl.core.episodes import Episodes
from offrl.core.policy import Policy
from offrl.core.settings import Count, Positive
from offrl.engine.runtime import Runtime
from offrl.ope.base import Context, Estimate, Estimator
from offrl.ope.fqe import FQE
from offrl.ope.fqe_critics import endings
from offrl.policies.acting import actions_on, q_on

NO_CRITIC = Estimate(None, proxy=True, note="it has no Q-function of its own, so this cannot rank it")


class Backup(NamedTuple):
    """One Q-function on the sampled rows."""

    q: np.ndarray  # at the logged action
    v: np.ndarray  # at the policy's action
    target: np.ndarray  # r + γ V(s')


class CriticScore(Estimator):
    needs_critic = True
    rows: Count

    def score(self, backups: list[Backup]) -> list[float]:
        raise NotImplementedError

    def sample(self, episodes: Episodes) -> np.ndarray:
        known = np.flatnonzero(episodes.has_successor | episodes.terminated)
        return np.sort(np.random.default_rng(0).permutation(known)[: self.rows])

    def backups(self, policies: Sequence[Policy], context: Context) -> list[Backup | None]:
        episodes, rows = context.episodes, self.sample(context.episodes)
        frames, position = np.unique(np.r_[rows, episodes.successor[rows]], return_inverse=True)
        found: list[Backup | None] = []
        for policy in (policy.to(context.runtime.device) for policy in policies):
            if not policy.has_q:
                found.append(None)
                continue
            v, next_v = np.split(
                q_on(policy, episodes.seen_at(frames), actions_on(policy, episodes, frames)[0])[0, position], 2
            )
            target = episodes.rewards[rows] + policy.tensors["gamma"].item() * ~episodes.terminated[rows] * next_v
            found.append(Backup(q_on(policy, episodes.seen_at(rows), episodes.actions[rows])[0], v, target))
        return found

    def estimate(self, policies: Sequence[Policy], context: Context) -> list[Estimate]:
        backups = [
            b if b and all(np.isfinite(part).all() for part in b) else None for b in self.backups(policies, context)
        ]
        scores = iter(self.score([backup for backup in backups if backup]))
        return [Estimate(float(next(scores)), proxy=True) if backup else NO_CRITIC for backup in backups]


class TDError(CriticScore):
    """Minus the root mean square of r + γ V(s') - Q(s, a)."""

    def score(self, backups: list[Backup]) -> list[float]:
        return [-np.sqrt(np.mean((backup.target - backup.q) ** 2)) for backup in backups]


class QValue(CriticScore):
    at: Literal["policy", "logged"]

    def score(self, backups: list[Backup]) -> list[float]:
        return [(backup.v if self.at == "policy" else backup.q).mean(dtype=float) for backup in backups]


def bvft_losses(q: np.ndarray, targets: np.ndarray, resolutions: Sequence[float]) -> np.ndarray:
    """[K] from values and backups [K, N]: min over resolutions of the max over rivals of the projected error."""
    worst = np.zeros((len(resolutions), len(q)))
    for losses, resolution in zip(worst, resolutions):
        bins = [np.unique(np.floor(values / resolution), return_inverse=True)[1] for values in q]
        widths = [own.max() + 1 for own in bins]
        for i in range(len(q)):
            for j in range(i, len(q)):
                group = bins[i] * widths[j] + bins[j]
                if widths[i] * widths[j] > 8 * len(group):
                    group = np.unique(group, return_inverse=True)[1]
                sizes = np.bincount(group)[group]
                for k in {i, j}:
                    error = np.sqrt(np.mean((q[k] - np.bincount(group, targets[k])[group] / sizes) ** 2))
                    losses[k] = max(losses[k], error)
    return worst.min(0)


class BVFT(CriticScore):
    """Batch value-function tournament (Zhang and Jiang 2021)."""

    compares = True
    resolutions: tuple[Positive, ...]  # as shares of the median spread of the Q-functions

    def score(self, backups: list[Backup]) -> list[float]:
        if not backups:
            return []
        q, targets = (np.array([getattr(backup, part) for backup in backups], dtype=float) for part in ("q", "target"))
        spread = np.median(np.ptp(q, axis=1)) or 1.0
        return list(-bvft_losses(q, targets, [spread * share for share in self.resolutions]))


class BVFTOverFQE(BVFT):
    """The tournament among FQE's critics, so that learners without one of their own can compete."""

    needs_critic = False
    critic: FQE

    def settled(self, episodes: Episodes, runtime: Runtime) -> Self:
        return self.model_copy(update={"critic": self.critic.settled(episodes, runtime)})

    def backups(self, policies: Sequence[Policy], context: Context) -> list[Backup | None]:
        order = np.random.default_rng(0).permutation(len(context.episodes))
        count = 1 + np.searchsorted(context.episodes.lengths[order].cumsum(), 4 * self.rows)
        episodes = context.episodes.take(np.sort(order[:count]))
        ending = endings(episodes, timed=self.critic.gamma is None)
        inside = episodes.has_successor & (episodes.successor < episodes.transitions)
        rows = np.flatnonzero(ending | inside)[: self.rows]
        following = np.where(inside[rows], episodes.successor[rows], rows)
        gamma = episodes.spec.discount if self.critic.gamma is None else self.critic.gamma
        fits = self.critic.fit(policies, replace(context, episodes=episodes), [None], episodes.rows_of(None))
        weight = gamma * ~ending[rows]
        return [Backup(f.q[0, rows], f.v[0, rows], episodes.rewards[rows] + weight * f.v[0, following]) for f in fits]
