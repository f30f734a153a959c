"""Fitted Q evaluation of a whole pool."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import numpy as np
from scipy.special import stdtrit

from offrl.core.console import progress
from offrl.core.episodes import Episodes
from offrl.core.policy import Policy
from offrl.core.settings import Count, Natural, Positive, Share, Widths
from offrl.data.splits import folds
from offrl.dynamics.counts import is_tabular, require_few_states
from offrl.engine.learner import Member, Schedule
from offrl.engine.runtime import Runtime
from offrl.engine.trainer import assemble, train
from offrl.ope.base import LEVEL, Context, Estimate, Estimator, for_each, state_probabilities
from offrl.ope.fqe_critics import Choices, Critics, CriticSettings
from offrl.ope.fqe_table import table_values
from offrl.policies.acting import actions_on

SHORT_HORIZON = 200  # up to here the critic sees the time remaining
PROXY_GAMMA = 0.99
CPU_PASSES = 2_000_000  # forward passes a policy may take to label the rows; BCQ needs 100 a row
CPU_ROWS = 200_000
BOOTSTRAPS = 8
UNSETTLED = 0.1  # drift over the last quarter of training, as a share of the spread of logged values


@dataclass(frozen=True)
class Fit:
    """One policy's critics, one for each set of episodes that was asked for."""

    q: np.ndarray  # [sets, rows]
    v: np.ndarray
    curve: list[float] | None = None
    unsettled: bool = False


class FQE(Estimator):
    """Settings left null follow from the logs and the device."""

    critic: Literal["neural", "table"] | None
    steps: Count | None
    hidden: Widths | None
    batch: Count | None
    lr: Positive
    tau: Share | None
    gamma: Share | None  # set it to get a discounted proxy on any horizon
    rows: Count | None
    bootstraps: Natural | None
    pessimistic: bool

    def settled(self, episodes: Episodes, runtime: Runtime) -> Self:
        if self.critic == "table" or (self.critic is None and self.gamma is None and is_tabular(episodes)):
            require_few_states(episodes, "ope.critic=table", "ope.critic=neural")
            return self.model_copy(update={"critic": "table", "gamma": None})
        spec = episodes.spec
        gamma = (
            self.gamma if self.gamma is not None or spec.horizon <= SHORT_HORIZON else min(spec.discount, PROXY_GAMMA)
        )
        reach = spec.horizon if gamma is None else 1 / max(1 - gamma, 1e-3)
        steps = self.steps or (50_000 if runtime.on_gpu else int(np.clip(50 * reach, 1500, 5000)))
        defaults = {
            "critic": "neural",
            "gamma": gamma,
            "steps": steps,
            "hidden": self.hidden or ((256, 256) if runtime.on_gpu else (64, 64) if spec.obs_dim < 8 else (128, 128)),
            "batch": self.batch or (32 if spec.image and not runtime.on_gpu else 256),
            # The target must move often enough for rewards to travel back over the whole horizon.
            "tau": self.tau or float(np.clip(3 * reach / steps, 0.005, 0.1)),
        }
        return self.model_copy(update=defaults)

    def bootstrapped(self) -> Self:
        return self.model_copy(update={"bootstraps": self.bootstraps or BOOTSTRAPS})

    def estimate(self, policies: Sequence[Policy], context: Context) -> list[Estimate]:
        estimates: dict[int, Estimate] = {}
        bootstraps = self.bootstraps if context.intervals and self.bootstraps else 0
        for positions, episodes in self._affordable(policies, context):
            rng = np.random.default_rng(0)
            sets = [None, *(np.sort(rng.integers(len(episodes), size=len(episodes))) for _ in range(bootstraps))]
            starts = episodes.starts[:-1]
            fits = self.fit([policies[p] for p in positions], replace(context, episodes=episodes), sets, starts)
            estimates |= {p: self._summarise(fit, sets, episodes) for p, fit in zip(positions, fits)}
        return [estimates[position] for position in range(len(policies))]

    def _affordable(self, policies: Sequence[Policy], context: Context) -> Iterator[tuple[list[int], Episodes]]:
        """Policies, with the random whole episodes that they are evaluated on. On a CPU, large logs are thinned."""
        episodes, groups = context.episodes, dict[int, list[int]]()
        thin = self.critic == "neural" and not context.runtime.on_gpu
        for position, policy in enumerate(policies):
            most = self.rows or (min(CPU_ROWS, CPU_PASSES // policy.passes) if thin else episodes.transitions)
            groups.setdefault(min(most, episodes.transitions), []).append(position)
        order = np.random.default_rng(0).permutation(len(episodes))
        for most, positions in groups.items():
            count = 1 + np.searchsorted(episodes.lengths[order].cumsum(), most)
            yield positions, episodes.take(None if count >= len(episodes) else np.sort(order[:count]))

    def _summarise(self, fit: Fit, sets: list[np.ndarray | None], episodes: Episodes) -> Estimate:
        values = np.array([v.mean() if chosen is None else v[chosen].mean() for v, chosen in zip(fit.v, sets)])
        proxy = self.gamma is not None
        if not np.isfinite(values).all():
            return Estimate(None, proxy=proxy, note="its critic diverged")
        details = {"gamma": self.gamma if proxy else episodes.spec.discount, "transitions": episodes.transitions}
        details |= {"curve": fit.curve, "unsettled": fit.unsettled}  # type: ignore[dict-item]
        note = "unsettled: still drifting at the end; raise ope.steps" if fit.unsettled else ""
        if len(values) < 3:
            return Estimate(
                float(values[0]), proxy=proxy, note=note or "no interval without ope.bootstraps", details=details
            )
        # A refit that strays from the estimate in one direction widens the interval too: deviations are from it.
        reach = stdtrit(len(values) - 1, (1 + LEVEL) / 2) * np.sqrt(np.mean((values[1:] - values[0]) ** 2))
        return Estimate(
            float(values[0]), float(values[0] - reach), float(values[0] + reach), proxy, None, note, details
        )

    def cross_fitted(self, policies: Sequence[Policy], context: Context) -> list[tuple[np.ndarray, np.ndarray]]:
        """Q and V [N] for each policy, each row's from a critic that never saw its episode."""
        episodes = context.episodes
        halves = folds(np.arange(len(episodes)), 2, seed=0)
        every = episodes.rows_of(None)
        half = np.isin(episodes.episode_of_row, halves[1].validation).astype(int)
        fits = self.fit(policies, context, [split.train for split in halves], every)
        return [(fit.q[half, every], fit.v[half, every]) for fit in fits]

    def fit(
        self, policies: Sequence[Policy], context: Context, sets: Sequence[np.ndarray | None], rows: np.ndarray
    ) -> list[Fit]:
        """Fit a critic for each policy on each set of episodes, and read it at `rows`."""
        if self.critic == "table":
            tables = np.stack(state_probabilities(policies, context))
            found = np.array(
                [table_values(context.episodes, chosen, tables, rows, self.pessimistic) for chosen in sets]
            )
            return [Fit(found[:, 0, p], found[:, 1, p]) for p in range(len(policies))]
        size = self.capacity(context.episodes, context.runtime, len(sets))
        chunks = (policies[start : start + size] for start in range(0, len(policies), size))
        return [fit for part, chunk in enumerate(chunks) for fit in self._train(chunk, context, sets, rows, part)]

    def capacity(self, episodes: Episodes, runtime: Runtime, critics: int) -> int:
        """How many policies may be evaluated at once, with this many critics each."""
        assert self.hidden and self.batch
        critic_bytes = 64 * max(self.hidden) * (self.batch + sum(self.hidden)) + 32 * self.batch * episodes.spec.obs_dim
        policy_bytes = 4 * len(episodes.frames) * episodes.spec.action_width * runtime.on_gpu
        return max(1, runtime.population_bytes() // (critics * critic_bytes + policy_bytes))

    def _train(
        self,
        policies: Sequence[Policy],
        context: Context,
        sets: Sequence[np.ndarray | None],
        rows: np.ndarray,
        part: int,
    ) -> list[Fit]:
        episodes, runtime = context.episodes, context.runtime
        assert self.steps
        settings = CriticSettings(
            standardise="all",
            gamma=episodes.spec.discount if self.gamma is None else self.gamma,
            timed=self.gamma is None,
            **self.model_dump(include={"batch", "hidden", "lr", "tau"}),
        )
        choices = Choices(_choices(policies, context), np.arange(len(policies)).repeat(len(sets)))
        # Policies share their critics' seeds, so that luck does not decide their ranking.
        members = [Member(settings, seed, chosen) for _ in policies for seed, chosen in enumerate(sets)]
        critics, rng = assemble(partial(Critics, choices=choices), episodes, members, self.steps, runtime.device)
        checkpoint = context.checkpoint(f"{episodes.transitions}-{part}")
        train(critics, rng, Schedule(self.steps, runtime, f"FQE × {len(members)}", 4, checkpoint=checkpoint))
        q, v = (array.reshape(len(policies), len(sets), -1) for array in critics.values(rows))
        curves = np.nan_to_num(critics.curve[:: len(sets)].cpu().numpy())
        drift = np.ptp(curves[:, -max(2, curves.shape[1] // 4) :], axis=1) > UNSETTLED * critics.spread
        return [Fit(*parts) for parts in zip(q, v, curves.tolist(), drift.tolist())]


def _choices(policies: Sequence[Policy], context: Context) -> np.ndarray:
    """[P, frames, A]: each policy is asked once about each frame, so that its architecture no longer matters."""
    episodes = context.episodes
    if episodes.spec.discrete:
        return np.stack(state_probabilities(policies, context))[:, episodes.distinct_frames[1]]
    found = []
    with progress(len(policies), "policies' actions on the logs", "policy") as bar:
        size = len(policies) if context.runtime.on_gpu else max(1, 16 // policies[0].passes)
        for start in range(0, len(policies), size):
            found += for_each(policies[start : start + size], context.runtime, lambda p: actions_on(p, episodes))
            bar.update(len(found) - bar.n)
    return np.stack(found)
