"""Values from rollouts in an ensemble of learned models."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch

from offrl.core.episodes import Episodes
from offrl.core.noise import normal_at
from offrl.core.policy import Policy
from offrl.core.settings import Count
from offrl.dynamics.ensemble import Ensemble
from offrl.dynamics.fitting import ModelSettings, check_modelling, ensemble_for
from offrl.engine.runtime import Runtime
from offrl.ope.base import Context, Estimate, Estimator, for_each


class ModelRollouts(Estimator):
    model: ModelSettings
    rollouts: Count  # in each elite, from the logs' first observations
    horizon: Count  # errors compound, so longer tasks are cut here, which makes the estimate a proxy

    def settled(self, episodes: Episodes, runtime: Runtime) -> Self:
        check_modelling(episodes, f"ope={self.name}")
        return self

    def estimate(self, policies: Sequence[Policy], context: Context) -> list[Estimate]:
        episodes, proxy = context.episodes, context.episodes.spec.horizon > self.horizon
        ensemble = ensemble_for(episodes, self.model, context.runtime, context.shelf)
        note = "no interval: the models' common error is unknown"
        return [
            Estimate(float(returns.mean()), proxy=proxy, note=note)
            for returns in for_each(policies, context.runtime, lambda p: self._returns(p, ensemble, episodes))
        ]

    @torch.no_grad()
    def _returns(self, policy: Policy, ensemble: Ensemble, episodes: Episodes) -> np.ndarray:
        """[M, rollouts × elites]. Every policy meets the same starts, models and noise."""
        spec, members, count = episodes.spec, len(policy), self.rollouts * ensemble.elites
        starts = np.resize(np.random.default_rng(0).permutation(episodes.starts[:-1]), count)
        obs = torch.as_tensor(episodes.frames[starts], device=policy.device).expand(members, -1, -1)
        keys = torch.arange(count, device=policy.device).expand(members, -1)
        action, state = policy.initial_action(count), policy.initial_state(count)
        returns, alive = torch.zeros_like(obs[..., :1]), torch.ones_like(obs[..., :1])
        for time in range(min(spec.horizon, self.horizon)):
            action, state = policy.step(obs, action, state, normal_at(keys, time, policy.noise_dim))
            noise = normal_at(~keys, time, ensemble.noise_dim)
            step = ensemble.step(*(x.flatten(0, 1) for x in (obs, action, noise)))
            following, reward, continues = (x.unflatten(0, (members, count)) for x in step)
            returns += spec.discount**time * alive * reward
            alive = alive * continues
            obs = torch.where(alive > 0, following, obs)
        return returns[..., 0].cpu().numpy()
