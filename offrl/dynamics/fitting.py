"""Probabilistic dynamics models, trained as one population and stored by id."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from offrl.core.console import say
from offrl.core.episodes import Episodes
from offrl.core.errors import InputError
from offrl.core.ids import derive_seed, work_id
from offrl.core.noise import mix
from offrl.core.settings import Count, Positive, Seed, Widths
from offrl.dynamics.ensemble import Ensemble, heads
from offrl.engine.data import Choices, Transitions, lookup
from offrl.engine.learner import Checkpoint, Learner, LearnerSettings, Member, Metrics, Schedule
from offrl.engine.runtime import Runtime
from offrl.engine.trainer import assemble, train
from offrl.nn.adam import Adam, minimise
from offrl.nn.network import Network, Parameters
from offrl.nn.rng import MemberRng

REVISION = 1
FEWEST_TRANSITIONS = 10
MOST_HELD_OUT, HELD_OUT_SHARE = 1000, 0.2
LOG_VARIANCE_START = (-10.0, 0.5)
DECAY = (2.5e-5, 1e-4)  # of the first layer's weights, and the last's
EPOCH_STEPS = (100, 4000)
ELITE_SHARE = 5 / 7


class ModelSettings(LearnerSettings):
    members: Count
    hidden: Widths
    lr: Positive
    steps: Count  # at most
    patience: Count  # epochs without a better held-out error, after which a model stops
    episodes: Count | None  # each model sees only this many, for logs whose dynamics differ between episodes
    seed: Seed


def check_modelling(episodes: Episodes, what: str) -> None:
    if episodes.spec.discrete or episodes.spec.image or episodes.has_successor.sum() < FEWEST_TRANSITIONS:
        raise InputError(
            f"{what} learns a model of the next observation, which needs vectors, continuous actions and at least "
            f"{FEWEST_TRANSITIONS} steps that lead to another. Use a model-free choice, such as algo=bcq or ope=fqe."
        )


class Models(Learner[ModelSettings]):
    """Each predicts the reward, the change of the observation, and whether the episode ends."""

    def build(self, rng: MemberRng) -> None:
        cfg, spec, episodes = self.cfg, self.spec, self.data.episodes
        width = 1 + spec.obs_dim
        self.network = Network((spec.obs_dim + spec.action_dim, *cfg.hidden, 2 * width + 1), rng, activation="silu")
        start = torch.tensor(LOG_VARIANCE_START, device=rng.device).repeat_interleave(width)
        self.bounds = Parameters(start.repeat(rng.members, 1))
        lr = torch.full((rng.members,), cfg.lr, device=rng.device)
        self.network_opt, self.bounds_opt = Adam(self.network, lr), Adam(self.bounds, lr)
        self.best, self.best_bounds = self.network.weights.clone(), self.bounds.weights.clone()
        self.error, self.stale = torch.full_like(lr, torch.inf), torch.zeros_like(lr)

        moves = episodes.has_successor
        change = (episodes.frames[episodes.successor] - episodes.observations)[moves]
        self.target_mean = self.data.upload(np.r_[episodes.rewards.mean(), change.mean(0)].astype(np.float32))
        self.target_scale = self.data.upload(np.r_[episodes.rewards.std(), change.std(0)].astype(np.float32))
        layers = zip(np.linspace(*DECAY, len(cfg.hidden) + 1), self.network.sizes, self.network.sizes[1:])
        decay = np.concatenate([np.r_[np.full(i * o, rate), np.zeros(o)] for rate, i, o in layers])
        self._decay = self.data.upload(decay.astype(np.float32))
        self._divide_rows(rng)

    def _divide_rows(self, rng: MemberRng) -> None:
        episodes, count, generator = self.data.episodes, self.cfg.episodes, np.random.default_rng(self.cfg.seed)
        seen = [generator.permutation(len(episodes))[:count] for _ in range(rng.members)] if count else [None]
        rows = [generator.permutation(episodes.rows_of(own)) for own in seen]
        held = [min(MOST_HELD_OUT, int(HELD_OUT_SHARE * len(own))) for own in rows]
        which = np.arange(rng.members) % len(rows)
        self._rows = Choices([own[size:] for own, size in zip(rows, held)], which.tolist(), rng.device)
        tests = [np.resize(own[: size or 1], max(held) or 1) for own, size in zip(rows, held)]
        self._held_out = self.data.upload(np.stack(tests)[which])
        self._resample_key = rng.below(torch.full_like(self._rows.count, 2**31 - 1), 1) << 31
        self.refresh_every = int(np.clip(len(rows[0]) // self.cfg.batch, *EPOCH_STEPS))

    def sample(self, rng: MemberRng) -> Transitions:
        """Position j of a member's bootstrap resample is a hash of j, so that no resample has to be stored."""
        rows = self._rows
        position = ((mix(self._resample_key + rng.below(rows.count, self.cfg.batch)) >> 32) + 2**31) % rows.count
        return self.data.at(lookup(rows.values, rows.offset + position))

    def errors(self, batch: Transitions) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Squared errors, log-variances, which of them have a target, and the loss of predicting the ending."""
        scalers = self.data.scalers
        raw = torch.cat([batch.reward * scalers.reward_scale, (batch.next_obs - batch.obs) * scalers.obs_scale], -1)
        target = (raw - self.target_mean) / self.target_scale.clamp_min(1e-30) * (self.target_scale > 0)
        moves = (batch.next_row != batch.row).unsqueeze(-1).float()
        known = torch.cat([torch.ones_like(moves), moves.expand_as(batch.obs)], -1)
        mean, log_variance, logit = heads(self.network(batch.obs, batch.action), self.bounds.live())
        ending = functional.binary_cross_entropy_with_logits(logit, 1 - batch.continues, reduction="none")
        return ((mean - target) * known).square(), log_variance, known, ending.mean((1, 2))

    def update(self, batch: Transitions, rng: MemberRng, phase: int) -> Metrics:
        squares, log_variance, known, ending = self.errors(batch)
        loss = (squares * (-log_variance).exp() + log_variance * known).mean((1, 2)) + ending
        lowest, highest = self.bounds.live().chunk(2, 1)
        penalty = 0.01 * (highest - lowest).sum(1) + (self._decay * self.network.live().square()).sum(1) / 2
        minimise(loss + penalty, self.network_opt, self.bounds_opt, rate=(self.stale < self.cfg.patience).float())
        return {"loss": loss}

    @torch.no_grad()
    def refresh(self, rng: MemberRng, step: int) -> None:
        if step:
            squares, _, _, ending = self.errors(self.data.at(self._held_out))
            better = (error := squares.mean((1, 2)) + ending) < self.error
            self.error.copy_(torch.where(better, error, self.error))
            self.stale.copy_((self.stale + 1) * ~better)
            for kept, current in ((self.best, self.network), (self.best_bounds, self.bounds)):
                kept.copy_(torch.where(better.unsqueeze(1), current.weights, kept))
            self.done = bool((self.stale >= self.cfg.patience).all())

    def arrays(self, diverged: list[bool]) -> dict[str, np.ndarray]:
        """The sound models, best first. If there is none, one of NaNs, so that whatever uses it diverges too."""
        error = np.where(diverged, np.inf, self.error.cpu().numpy())
        order = np.argsort(error, kind="stable")[: max(1, np.isfinite(error).sum())]
        found = {"weights": self.best[order], "bounds": self.best_bounds[order], "error": self.error[order]}
        found["weights"] += 0 if np.isfinite(error).any() else torch.nan
        found |= {name: tensor[0, 0] for name, tensor in self.data.scalers.tensors().items()}
        found |= {"target_mean": self.target_mean, "target_scale": self.target_scale}
        return {name: tensor.cpu().numpy() for name, tensor in found.items()}


def ensemble_for(
    episodes: Episodes, settings: ModelSettings, runtime: Runtime, shelf: Callable[[str], Checkpoint] | None
) -> Ensemble:
    """The ensemble of these episodes: from the shelf, or trained now and put there."""
    name = work_id("models", REVISION, episodes.content_hash, settings.model_dump(mode="json"), runtime.precision_id)
    stored, unfinished = (shelf(name), shelf(f"{name}-unfinished")) if shelf else (None, None)
    found = stored.load() if stored else None
    if found is None:
        members = [Member(settings, derive_seed("model", settings.seed, index)) for index in range(settings.members)]
        models, rng = assemble(Models, episodes, members, settings.steps, runtime.device)
        schedule = Schedule(settings.steps, runtime, f"dynamics × {len(members)}", 4, checkpoint=unfinished)
        diverged = train(models, rng, schedule).diverged
        models.refresh(rng, settings.steps)
        found = {"sizes": models.network.sizes, "diverged": sum(diverged)}, models.arrays(diverged)
        if stored and unfinished:
            stored.save(*found)
            unfinished.discard()
    meta, arrays = found
    if meta["diverged"]:
        say(f"{meta['diverged']} of {settings.members} dynamics models diverged and are left out. Try a lower lr.")
    tensors = {key: torch.as_tensor(array, device=runtime.device) for key, array in arrays.items()}
    elites = max(1, int(ELITE_SHARE * len(tensors["weights"]) + 1e-9))
    return Ensemble.of(episodes, tuple(meta["sizes"]), tensors, elites)
