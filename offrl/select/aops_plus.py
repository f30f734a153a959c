"""aops_plus: estimates as a prior mean of uncertain worth, averaged hyper-parameters, and the knowledge gradient."""

from typing import Literal

import numpy as np
from scipy.special import ndtr, stdtrit

from offrl.core.settings import Count, Positive, Share
from offrl.select.base import Belief, Evidence, Search, Strategy, belief_from_draws, square_root
from offrl.select.mixture import Mixture
from offrl.select.return_scale import ReturnScale

CONTENDERS = 48
BELIEF_CONTENDERS, BELIEF_DRAWS = 256, 4000
FEWEST_BEFORE_STOPPING = 8
HOPELESS = 0.9  # with a floor, stop once every policy is this likely to be below it
PRUDENCE = 1.5  # standard deviations taken off when recommending, so that one lucky episode does not win
UNSEEN_FAILURES = 0.75  # episodes
_NODES = np.linspace(-4, 4, 17)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


class AopsPlus(Strategy):
    spends = True
    uses_all_estimators = True
    probe_states: Literal["random", "disagreement"]
    batch: Count
    tolerance: Positive | None
    floor: float | None
    floor_risk: Share
    refit_every: Count | None

    @property
    def uses_kernel(self) -> bool:
        return True

    @property
    def probes(self) -> str:
        return self.probe_states

    @property
    def refit_period(self) -> int | None:
        return self.refit_every

    def start(self, evidence: Evidence, rng: np.random.Generator, budget: int) -> Search:
        return PlusSearch(self, evidence, rng)


def knowledge_gradient(mean: np.ndarray, covariance: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """For each policy, the expected rise of the best posterior mean from observing it (Frazier et al. 2009)."""
    shifts = covariance / np.sqrt(covariance.diagonal() + noise)[:, None]
    shifts = shifts - shifts[:, [mean.argmax()]]
    return (mean - mean.max() + shifts[:, None, :] * _NODES[:, None]).max(2) @ _WEIGHTS


class PlusSearch(Search):
    def __init__(self, cfg: AopsPlus, evidence: Evidence, rng: np.random.Generator) -> None:
        super().__init__(evidence, rng)
        assert evidence.distances is not None
        self.cfg, self.model = cfg, Mixture(evidence.estimates, evidence.distances, rng)
        self.scale = ReturnScale(0.0, 0.0)

    def observe(self, policy: int, episode_return: float) -> None:
        super().observe(policy, episode_return)
        self._condition()

    def revise(self, estimates: np.ndarray) -> None:
        self.model.use_estimates(estimates)
        self._condition()

    def _condition(self) -> None:
        distinct = np.unique([value for returns in self.returns for value in returns])
        centre, unit = self.pooled()[0], self.scale.unit or float(np.ptp(distinct))
        self.scale = ReturnScale(centre, unit)
        if unit:
            seen = self.counts > 0
            self.scale = self.scale.fitted_to(self.means[seen], np.sqrt(self.model.moments.noise[seen].mean()))
        rounding = np.diff(distinct).min() ** 2 / 12 if 1 < len(distinct) < self.spent else 0.0
        means, squares = self.scale.inward(self.means), self.squares * self.scale.rate_at(self.means) ** 2
        self.model.condition(self.counts, means, squares, rounding / (unit or 1) ** 2, informative=unit > 0)

    def recommend(self) -> int:
        moments = self.model.moments
        return int((moments.mean - PRUDENCE * np.sqrt(moments.variance) * bool(self.spent)).round(9).argmax())

    def _contenders(self, count: int, allowed: np.ndarray | None = None) -> np.ndarray:
        moments = self.model.moments
        hope = moments.mean + 2 * np.sqrt(moments.variance)
        hope = np.where(True if allowed is None else allowed, hope, -np.inf)
        hope[moments.mean.argmax()], hope[self.recommend()] = 1e200, np.inf  # the recommendation comes first
        return np.argsort(-hope.round(9), kind="stable")[:count]

    def _safe(self) -> np.ndarray:
        """The policies that may run, given the floor."""
        floor, moments = self.cfg.floor, self.model.moments
        if floor is None:
            return np.ones(len(self.counts), dtype=bool)
        if not self.scale.unit:  # with no scale yet, keep to the leader, unless it has just failed
            untried = np.where((self.counts > 0) & (self.means < floor), -np.inf, moments.mean)
            return np.arange(len(untried)) == untried.argmax()
        risk = ndtr((self.scale.inward(floor) - moments.mean) / np.sqrt(moments.variance + 1e-18))
        giving_up = risk.min() > HOPELESS and self.spent >= FEWEST_BEFORE_STOPPING
        return (risk <= max(self.cfg.floor_risk, risk.min())) & (not giving_up)

    def _settled(self) -> bool:
        if self.cfg.tolerance is None or self.spent < FEWEST_BEFORE_STOPPING or not self.scale.unit:
            return False
        return self._joint_belief(2 * CONTENDERS, 500)[1].expected_regret < self.cfg.tolerance

    def propose(self, remaining: int) -> list[int]:
        safe = self._safe()
        if not safe.any() or self._settled():
            return []
        which, moments, batch = self._contenders(CONTENDERS, safe), self.model.moments, list[int]()
        mean, covariance, noise = moments.mean[which], self.model.covariance(which), moments.noise[which]
        for _ in range(min(self.cfg.batch, remaining)):
            gain = knowledge_gradient(mean, covariance, noise) if self.spent or batch else mean
            # Once no episode could change the choice, the largest optimistic value decides.
            gain = gain + 1e-6 * (mean + 3 * np.sqrt(np.maximum(covariance.diagonal(), 0)))
            pick = int(np.where(safe[which], gain.round(11), -np.inf).argmax())
            batch.append(int(which[pick]))
            # The rest of a batch is chosen as if this episode had come back just as expected.
            covariance = covariance - np.outer(covariance[pick], covariance[pick]) / (
                covariance[pick, pick] + noise[pick]
            )
        return batch

    def _joint_belief(self, contenders: int, draws: int, level: float = 0.95) -> tuple[np.ndarray, Belief]:
        which, outward = self._contenders(contenders), self.scale.outward
        mean, noise = self.model.moments.mean[which], np.random.default_rng(0).standard_normal((draws, len(which)))
        values = mean + noise @ square_root(self.model.covariance(which)).T
        return which, belief_from_draws(outward(mean), outward(values), level, chosen=0)

    def belief(self, level: float) -> Belief | None:
        if not self.scale.unit:
            return None
        which, joint = self._joint_belief(BELIEF_CONTENDERS, BELIEF_DRAWS)
        chance, moments = np.zeros(len(self.counts)), self.model.moments
        chance[which] = joint.chance_best
        # Student's tails, since a policy's noise is known only from its own few episodes and the common prior.
        freedom = np.minimum(self.counts + 4, self.spent - 1)
        reach = stdtrit(freedom, (1 + level) / 2) * np.sqrt(moments.variance)
        mean, low, high = (self.scale.outward(moments.mean + side * reach) for side in (0, -1, 1))
        # A few good episodes may hide a rare failure, as bad as the worst return of any policy.
        worst = min(min(returns) for returns in self.returns if returns)
        hidden = UNSEEN_FAILURES * np.maximum(mean - worst, 0) / (self.counts + 1) * (self.counts > 0)
        return Belief(mean, mean - np.hypot(mean - low, hidden), high, chance, joint.expected_regret)
