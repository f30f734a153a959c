"""Driving strategies through their episodes: several methods and trials, on the same luck."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from offrl.core.console import progress
from offrl.core.ids import derive_seed
from offrl.select.base import Belief, Evidence, Search, Strategy

LEVEL = 0.95
SEARCHES_BYTES = 2**28  # trials advance together, as many as fit, so that their real episodes run as a batch

Key = tuple[int, int, int]  # trial, policy, visit: all that an episode's luck depends on, besides the seed
Draw = Callable[[list[Key]], Sequence[float]]
Refit = Callable[[list[Key]], np.ndarray]  # estimates [K, estimators] from the logs and these episodes


@dataclass
class Trial:
    """One method's run over one set of policies. Policies are numbered as in the whole study."""

    number: int
    policies: np.ndarray
    choices: list[int] = field(default_factory=list)  # the recommendation after 0, 1, ... episodes
    episodes: list[tuple[int, float]] = field(default_factory=list)  # policy and return
    confirmations: list[float] = field(default_factory=list)
    belief: Belief | None = None
    rivals: np.ndarray | None = None  # what regret is measured against, if more than `policies`

    def regret(self, truth: np.ndarray, budget: int) -> np.ndarray:
        """[budget + 1]. After its last episode, a method keeps its choice."""
        choices = self.choices + self.choices[-1:] * (budget + 1 - len(self.choices))
        values = np.nan_to_num(truth, nan=np.nanmin(truth))  # a policy that cannot act is as bad as the worst
        return values[self.policies if self.rivals is None else self.rivals].max() - values[choices]

    def key(self, policy: int) -> Key:
        return self.number, policy, sum(visited == policy for visited, _ in self.episodes)

    def keys(self) -> list[Key]:
        visits = Counter(policy for policy, _ in self.episodes)
        return [(self.number, policy, visit) for policy in sorted(visits) for visit in range(visits[policy])]


def start(strategy: Strategy, evidence: Evidence, budget: int, seed: int, trial: int) -> Search:
    return strategy.start(evidence, np.random.default_rng(derive_seed("strategy", seed, trial)), budget)


def play(
    strategy: Strategy,
    evidence: Evidence,
    draw: Draw,
    budget: int,
    seed: int = 0,
    trials: int = 1,
    subset: int | None = None,
    confirm: int = 0,
    beliefs: int = 1,
    refit: Refit | None = None,
) -> list[Trial]:
    """The first `beliefs` trials keep their posterior. Policies that the strategy's estimate cannot rank sit out."""
    count, results = len(evidence), list[Trial]()
    ranked = ~np.isnan(evidence.estimates[:, 0]) | strategy.spends
    together = max(1, SEARCHES_BYTES // (4096 * (subset or count) ** 2))
    with (
        threadpool_limits(1 if (subset or count) < 500 else None, "blas"),
        progress(trials * budget, strategy.name, "episode") as bar,
    ):
        for first in range(0, trials, together):
            running = []
            for number in range(first, min(first + together, trials)):
                drawn = np.sort(np.random.default_rng(derive_seed("subset", seed, number)).permutation(count)[:subset])
                entrants = drawn[ranked[drawn]] if ranked[drawn].any() else drawn
                search = start(strategy, evidence.subset(entrants), budget - confirm, seed, number)
                running.append((Trial(number, drawn, [int(entrants[search.recommend()])]), search, entrants))
            if refit and (every := strategy.refit_period):
                for stop in range(every, budget - confirm, every):
                    _advance(running, draw, stop, bar.update)
                    for trial, search, entrants in running:
                        if search.spent == stop:
                            search.revise(refit(trial.keys())[entrants])
            _advance(running, draw, budget - confirm, bar.update)
            for trial, search, entrants in running:
                if trial.number < beliefs and len(entrants) == len(trial.policies):
                    trial.belief = search.belief(LEVEL)
                _, winner, visit = trial.key(trial.choices[-1])
                trial.confirmations = list(draw([(trial.number, winner, visit + n) for n in range(confirm)]))
                results.append(trial)
    return results


def _advance(
    running: list[tuple[Trial, Search, np.ndarray]], draw: Draw, budget: int, tick: Callable[[int], object]
) -> None:
    while running:
        wanted = [search.propose(budget - search.spent) if search.spent < budget else [] for _, search, _ in running]
        keys = [
            (trial.number, int(entrants[policy]), int(search.counts[policy]) + batch[:position].count(policy))
            for (trial, search, entrants), batch in zip(running, wanted)
            for position, policy in enumerate(batch)
        ]
        returns = iter(draw(keys))
        for (trial, search, entrants), batch in zip(running, wanted):
            for policy in batch:
                search.observe(policy, episode_return := float(next(returns)))
                trial.episodes.append((int(entrants[policy]), episode_return))
                trial.choices.append(int(entrants[search.recommend()]))
        tick(len(keys))
        running = [entry for entry, batch in zip(running, wanted) if batch]
