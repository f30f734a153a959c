"""Learners that plan in a count-based model."""

import time
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import scipy.special
import torch
from pydantic import Field

from offrl.core.episodes import Episodes
from offrl.core.settings import Count, PerMember, PerMemberShare, Positive, Settings
from offrl.dynamics.counts import CountModel, require_few_states, visit_counts
from offrl.engine.learner import Algorithm, Member, Outcome, Schedule
from offrl.engine.scalers import fit_scalers
from offrl.policies.discrete import TablePolicy

MOST_SWEEPS = 600


class TabularAlgorithm(Algorithm):
    actions = "discrete"
    iterative = False
    greedy = True

    @classmethod
    def check(cls, settings: Any, episodes: Episodes) -> None:
        require_few_states(episodes, "A tabular learner", "algo=bcq or algo=cql")

    @classmethod
    def plan(cls, own: Episodes, cfg: Any, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Action probabilities and values, each [S, A] over `own.distinct_frames`."""
        raise NotImplementedError

    @classmethod
    def fit(cls, episodes: Episodes, members: Sequence[Member], schedule: Schedule) -> Outcome:
        began, policies = time.perf_counter(), []
        prepared: dict[bytes | None, tuple[Episodes, Any, dict[str, np.ndarray]]] = {}
        for member in members:
            key = None if member.episodes is None else member.episodes.tobytes()
            if key not in prepared:
                own = episodes.take(member.episodes)
                prepared[key] = own, visit_counts(own, own.rows_of(None)).any(1), fit_scalers(own, None, "all")
            own, seen, scalers = prepared[key]
            probabilities, values = cls.plan(own, member.settings, np.random.default_rng(member.seed))
            arrays = {
                "keys": own.distinct_frames[0][seen],
                "probabilities": probabilities[seen],
                "values": values[seen],
            }
            arrays |= {name: scalers[name][None] for name in ("obs_mean", "obs_scale")}
            arrays |= {"reward_scale": np.ones((1, 1)), "gamma": np.full((1, 1), member.settings.gamma)}
            tensors = {name: torch.tensor(array[None], dtype=torch.float32) for name, array in arrays.items()}
            policies.append(TablePolicy(episodes.spec, {"greedy": cls.greedy}, tensors))
        if schedule.keep:
            schedule.keep(schedule.steps, policies)
        return Outcome(
            [False] * len(members), [schedule.steps], updates_per_second=len(members) / (time.perf_counter() - began)
        )


class PlannerConfig(Settings):
    min_count: PerMember
    min_share: PerMemberShare
    pessimism: PerMember
    gamma: PerMemberShare
    lookahead: Count | None  # None: the task's horizon


class Planner(TabularAlgorithm):
    """Value iteration over well-supported actions. A state's most frequent action is always allowed."""

    Config = PlannerConfig

    @classmethod
    def plan(cls, own: Episodes, cfg: PlannerConfig, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        model = CountModel.fit(own, own.rows_of(None), own.terminated)
        counts = model.counts
        allowed = (counts >= max(1, cfg.min_count)) & (counts > cfg.min_share * counts.max(1, keepdims=True))
        allowed[np.arange(len(counts)), counts.argmax(1)] = True
        penalty = cfg.pessimism * np.ptp(own.rewards) / 2 / np.sqrt(np.maximum(counts, 1))
        values = np.zeros(len(counts))
        for _ in range(cfg.lookahead or min(own.spec.horizon, MOST_SWEEPS)):
            q = model.rewards - penalty + cfg.gamma * model.expected(values)
            best = np.where(allowed, q, -np.inf).argmax(1)
            values = q[np.arange(len(q)), best]
        return np.eye(counts.shape[1])[best], q


class PessimisticMDPConfig(Settings):
    models: Count
    resample: Count  # each model is built from 64 times this many transitions
    pessimism: PerMember
    delta: Annotated[float, Field(gt=0, lt=1)]
    temperature: Positive
    gamma: PerMemberShare


class PessimisticMDP(TabularAlgorithm):
    """P-MDP (Nie et al. 2022): an ensemble of resampled models, with a Hoeffding penalty on their rewards."""

    Config = PessimisticMDPConfig
    greedy = False

    @classmethod
    def plan(cls, own: Episodes, cfg: PessimisticMDPConfig, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        last = np.zeros(own.transitions, dtype=bool)
        last[own.starts[1:] - 1] = True  # as published, time-outs absorb too
        models = [
            CountModel.fit(own, rng.integers(own.transitions, size=64 * cfg.resample), last) for _ in range(cfg.models)
        ]
        bound = np.abs(own.rewards).max() or 1.0
        penalty = (
            cfg.pessimism * bound * np.sqrt(2 * np.log(1 / cfg.delta) / (visit_counts(own, own.rows_of(None)) + 1e-8))
        )
        rewards = [np.clip(model.rewards - penalty, -bound, bound) for model in models]
        q = np.zeros_like(penalty)
        for drawn in rng.integers(cfg.models, size=MOST_SWEEPS):
            before, q = q, rewards[drawn] + cfg.gamma * models[drawn].expected(q.max(1))
            if np.abs(q - before).max() <= 1e-6 * bound:
                break
        return scipy.special.softmax(q / (bound * cfg.temperature), 1), q
