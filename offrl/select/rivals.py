"""Two standard best-arm strategies, for comparison."""

import math

import numpy as np

from offrl.core.settings import Share
from offrl.select.aops import Active, GPSearch
from offrl.select.base import Evidence, Search, Strategy, square_root


class Halving(Strategy):
    """Successive halving (Karnin et al. 2013), among as many of the best-estimated policies as the budget allows."""

    spends = True

    def start(self, evidence: Evidence, rng: np.random.Generator, budget: int) -> Search:
        return HalvingSearch(evidence, rng, budget)


class HalvingSearch(Search):
    def __init__(self, evidence: Evidence, rng: np.random.Generator, budget: int) -> None:
        super().__init__(evidence, rng)
        entrants = max((n for n in range(2, len(evidence) + 1) if n * math.ceil(math.log2(n)) <= budget), default=1)
        self.alive = np.argsort(-evidence.estimates[:, 0], kind="stable")[:entrants].tolist()
        self.queue: list[int] = []

    def propose(self, remaining: int) -> list[int]:
        if not self.queue:
            if self.spent:
                self.alive = sorted(self.alive, key=lambda k: -self.means[k])[: max(2, math.ceil(len(self.alive) / 2))]
            rounds = max(1, math.ceil(math.log2(len(self.alive))))
            self.queue = self.alive * max(1, remaining // (rounds * len(self.alive)))
        return [self.queue.pop(0)]

    def recommend(self) -> int:
        return max((k for k in self.alive if self.counts[k]), key=lambda k: self.means[k], default=self.alive[0])


class TopTwo(Active):
    """Top-two Thompson sampling (Russo 2016) on A-ops' posterior."""

    leader_share: Share

    def start(self, evidence: Evidence, rng: np.random.Generator, budget: int) -> Search:
        return TopTwoSearch(self, evidence, rng)


class TopTwoSearch(GPSearch):
    cfg: TopTwo

    def propose(self, remaining: int) -> list[int]:
        noise = self.rng.standard_normal((256, len(self.counts)))
        winners = (self.moments()[0] + noise @ square_root(self.posterior.covariance()).T).argmax(1)
        challengers = winners[winners != winners[0]]
        return [
            int(winners[0] if self.rng.random() < self.cfg.leader_share or not len(challengers) else challengers[0])
        ]
