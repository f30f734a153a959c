"""The critics of fitted Q evaluation (Le et al. 2019): one for each policy, all in one population."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from offrl.algos.common import member_mean
from offrl.core.episodes import Episodes
from offrl.core.settings import Positive, Share, Widths
from offrl.engine.data import DeviceData, Transitions, lookup
from offrl.engine.learner import Learner, LearnerSettings, Metrics
from offrl.nn.adam import Adam
from offrl.nn.network import Network, Target
from offrl.nn.rng import MemberRng

CURVE_POINTS = 20
CURVE_STARTS = 256
WARM_UP = 0.1  # for this share of the steps the target is the logged return, which is near the fixed point


class CriticSettings(LearnerSettings):
    hidden: Widths
    lr: Positive
    tau: Share
    gamma: Share
    timed: bool  # the critic sees the time remaining, and so estimates the value itself


def endings(episodes: Episodes, timed: bool) -> np.ndarray:
    """[N] rows after which nothing more is earned. The value stops at a time-out; a discounted proxy does not."""
    ending = episodes.terminated.copy()
    if timed:
        ending[episodes.starts[1:][episodes.finished] - 1] = True
    return ending


def returns_to_go(episodes: Episodes, gamma: float) -> np.ndarray:
    from scipy.signal import lfilter  # slow to import

    running = lfilter([1], [1, -gamma], episodes.rewards[::-1])[::-1]
    end = episodes.starts[1:][episodes.episode_of_row]
    return running - gamma ** (end - np.arange(episodes.transitions)) * np.r_[running, 0][end]


@dataclass(frozen=True)
class Choices:
    """What the evaluated policies do at every frame: actions in logged units, or probabilities, [P, frames, A]."""

    table: np.ndarray
    policy_of_member: np.ndarray


class Critics(Learner[CriticSettings]):
    """Outputs are values minus the logs' typical value, over their spread."""

    def __init__(self, cfg: CriticSettings, data: DeviceData, rng: MemberRng, steps: int, choices: Choices) -> None:
        self._choices = data.upload(choices.table).flatten(0, 1)
        self._first_choice = data.upload(choices.policy_of_member[:, None] * choices.table.shape[1])
        super().__init__(cfg, data, rng, steps)

    def build(self, rng: MemberRng) -> None:
        cfg, spec, episodes = self.cfg, self.spec, self.data.episodes
        inputs = spec.obs_dim + cfg.timed + (0 if spec.discrete else spec.action_dim)
        self.critic = Network((inputs, *cfg.hidden, spec.action_width if spec.discrete else 1), rng, image=spec.pixels)
        self.critic_target = Target(self.critic)
        self.critic_opt = Adam(self.critic, torch.full((rng.members,), cfg.lr, device=rng.device))
        self._tau = torch.full((rng.members,), cfg.tau, device=rng.device)
        logged = returns_to_go(episodes, cfg.gamma)
        self.centre, self.spread = float(logged.mean()), float(logged.std() or abs(logged.mean()) or 1)
        left = spec.horizon - episodes.time
        reach = np.minimum(left if cfg.timed else np.inf, 1 / max(1 - cfg.gamma, 1e-9))
        bounds = reach * np.ones_like(left) * [[min(0, episodes.rewards.min())], [max(0, episodes.rewards.max())]]
        columns = [episodes.rewards, ~endings(episodes, cfg.timed), logged, *bounds, left]
        self._facts = self.data.upload(np.column_stack(columns).astype(np.float32))
        self.refresh_every = -(-self.steps // CURVE_POINTS)
        self.curve = torch.zeros(rng.members, -(-self.steps // self.refresh_every), device=rng.device)

    def _inputs(self, obs: Tensor, left: Tensor) -> list[Tensor]:
        return [obs, 4 * left / self.spec.horizon - 2] if self.cfg.timed else [obs]

    def q(self, batch: Transitions, left: Tensor) -> Tensor:
        if self.spec.discrete:
            return self.critic(*self._inputs(batch.obs, left)).gather(-1, batch.action)
        return self.critic(*self._inputs(batch.obs, left), batch.action)

    def v(self, network: Network | Target, obs: Tensor, frame: Tensor, left: Tensor) -> Tensor:
        """In raw rewards, following the evaluated policy."""
        choice = lookup(self._choices, self._first_choice + frame)
        if self.spec.discrete:
            output = (network(*self._inputs(obs, left)) * choice).sum(-1, keepdim=True)
        else:
            output = network(*self._inputs(obs, left), self.data.in_unit_range(choice))
        return self.centre + self.spread * output

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        reward, continues, logged, least, most, left = lookup(self._facts, batch.row).split(1, -1)
        elapsed = self.step / self.steps
        with torch.no_grad():
            following = self.v(self.critic_target, batch.next_obs, batch.next_row, left - 1)
            target = (reward + self.cfg.gamma * continues * following).clamp(least, most)
            target = torch.where(elapsed < WARM_UP, logged, target)
        loss = member_mean((self.q(batch, left) - (target - self.centre) / self.spread).square())
        self.critic_opt.minimise(loss, rate=(2 * (1 - elapsed)).clamp(0.02, 1))
        self.critic_target.track(self._tau)
        return {"loss": loss}

    def refresh(self, rng: MemberRng, step: int) -> None:
        starts = self.data.episodes.starts[:-1][:CURVE_STARTS]
        self.curve[:, step // self.refresh_every] = self.data.upload(self.values(starts)[1].mean(1))

    @torch.no_grad()
    def values(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Q of the logged action and V of the policy's, each [M, rows], in raw rewards."""
        members, found = len(self.curve), []
        for chunk in self.data.upload(rows).split(max(16, 2**15 // members // (1 + self.spec.obs_dim // 256))):
            batch = self.data.at(chunk.expand(members, -1))
            left = lookup(self._facts, batch.row)[..., -1:]
            q, v = self.centre + self.spread * self.q(batch, left), self.v(self.critic, batch.obs, batch.row, left)
            found.append(torch.cat([q, v], -1).cpu())
        both = torch.cat(found, 1).double().numpy()
        return both[..., 0], both[..., 1]
