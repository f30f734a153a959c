"""Trust an estimate, and spend nothing."""

import numpy as np

from offrl.select.base import Evidence, Search, Strategy


class Highest(Strategy):
    ope: str | None  # None: whatever `ope=` names

    @property
    def estimator(self) -> str | None:
        return self.ope

    def start(self, evidence: Evidence, rng: np.random.Generator, budget: int) -> Search:
        return HighestSearch(evidence, rng)


class HighestSearch(Search):
    def propose(self, remaining: int) -> list[int]:
        return []

    def recommend(self) -> int:
        return int(np.nan_to_num(self.evidence.estimates[:, 0], nan=-np.inf).argmax())
