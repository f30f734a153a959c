"""MOPO (Yu et al. 2020): SAC on short rollouts in an ensemble, whose uncertainty is taken off the reward."""

import torch

from offrl.algos.model_based import ModelBased, ModelBasedConfig
from offrl.engine.data import Transitions
from offrl.nn.rng import MemberRng


class MOPO(ModelBased[ModelBasedConfig]):
    Config = ModelBasedConfig

    def build(self, rng: MemberRng) -> None:
        super().build(rng)
        self.prepare_rollouts(rng, memory=0)
        # Positions (segment × horizon + step) of the steps that are not padding, and how many there are.
        self.usable = torch.zeros_like(self.rollouts.outcome[..., 0], dtype=torch.long).flatten(1)
        self.usable_count = torch.ones_like(self.rollouts.count)

    @torch.no_grad()
    def refresh(self, rng: MemberRng, step: int) -> None:
        starts = self.data.transitions(rng, self.cfg.rollouts)
        segments = self.branch(starts.obs, starts.action, starts.obs[..., :0], lambda x, _: self.draw(x, rng)[0], rng)
        self.rollouts.add(segments, step // self.cfg.epoch)
        valid = self.rollouts.outcome[..., 2].flatten(1)
        self.usable.copy_(valid.argsort(dim=1, descending=True, stable=True))
        self.usable_count.copy_((valid > 0).sum(1, keepdim=True))

    def sample(self, rng: MemberRng) -> Transitions:
        real, kept = self.data.transitions(rng, self.real), self.rollouts
        position = self.usable.gather(1, rng.below(self.usable_count, self.cfg.batch - self.real))
        m, segment, t = self._members, position // self.cfg.horizon, position % self.cfg.horizon
        reward, continues, _ = kept.outcome[m, segment, t].split(1, -1)
        obs, action, following = kept.obs[m, segment, t], kept.action[m, segment, t + 1], kept.obs[m, segment, t + 1]
        imagined = obs, action, reward, following, continues
        logged = real.obs, real.action, real.reward, real.next_obs, real.continues
        obs, action, reward, following, continues = (torch.cat(pair, 1) for pair in zip(logged, imagined))
        return Transitions(obs, action, reward, following, continues, real.row, real.next_row)
