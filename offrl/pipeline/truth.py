"""Real episodes, and true values. Truth scores a selection afterwards; nothing that chooses may read it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from offrl.core.console import progress
from offrl.core.ids import derive_seed
from offrl.core.policy import Policy, stack_alike
from offrl.engine.runtime import Runtime
from offrl.envs.rollout import roll_out
from offrl.envs.simulator import Simulator
from offrl.pipeline.simulators import make_simulator
from offrl.store.pool import Pool

LONG_HORIZON = 500
EPISODES_AT_ONCE = 1024


class World:
    """A pool's policies in its simulator."""

    def __init__(self, pool: Pool, runtime: Runtime) -> None:
        self.pool, self.runtime, self._loaded = pool, runtime, dict[str, Policy]()

    @cached_property
    def simulator(self) -> Simulator:
        return make_simulator(self.pool.env["simulator"], self.pool.spec.horizon)

    def play(self, policies: Sequence[str], seeds: np.ndarray) -> np.ndarray:
        """Returns [len(policies), n] for seeds of that shape."""
        self._loaded = {policy: self._loaded.get(policy) or self.pool.load(policy) for policy in policies}
        returns = np.zeros(seeds.shape)
        most = max(1, EPISODES_AT_ONCE // seeds.shape[1])
        for positions, stacked in stack_alike((self._loaded[policy] for policy in policies), most):
            for start in range(0, seeds.shape[1], EPISODES_AT_ONCE):
                columns = slice(start, start + EPISODES_AT_ONCE)
                returns[positions, columns] = roll_out(
                    stacked.to(self.runtime.device), self.simulator, seeds[positions, columns]
                )
        return returns

    def returns(self, policies: Sequence[str], episodes: int) -> np.ndarray:
        """[len(policies), episodes], on seeds that no study uses."""
        seeds = np.array([derive_seed("truth", episode) for episode in range(episodes)])
        table = self.pool.table("truth", f"returns-{episodes}", suffix=".safetensors")
        known = table.read()
        missing = [policy for policy in policies if policy not in known]
        size = max(1, (EPISODES_AT_ONCE if self.runtime.on_gpu else 200) // episodes)
        with progress(len(missing), "true values", "policy") as bar:
            for chunk in (missing[start : start + size] for start in range(0, len(missing), size)):
                table.add(dict(zip(chunk, self.play(chunk, np.tile(seeds, (len(chunk), 1))))))
                bar.update(len(chunk))
        known = table.read()
        return np.array([known[policy] for policy in policies])

    def truth(self, policies: Sequence[str], episodes: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """True values and their standard errors. They are exact where the transition matrix is known."""
        table = self.pool.table("truth", "values")
        count = episodes or (20 if self.pool.spec.horizon >= LONG_HORIZON else 100)
        known = table.read()
        if missing := [policy for policy in dict.fromkeys(policies) if f"{policy}/{count}" not in known]:
            values, errors = self._measure(missing, count)
            rows = [[float(v), float(e)] if np.isfinite(v) else [None, None] for v, e in zip(values, errors)]
            table.add({f"{policy}/{count}": row for policy, row in zip(missing, rows)})
            known = table.read()
        values, errors = np.array([known[f"{policy}/{count}"] for policy in policies], dtype=float).T
        return values, errors

    def _measure(self, policies: list[str], episodes: int) -> tuple[np.ndarray, np.ndarray]:
        if exact_values := getattr(self.simulator, "exact_values", None):
            return exact_values([self.pool.load(policy) for policy in policies]), np.zeros(len(policies))
        returns = self.returns(policies, episodes)
        return returns.mean(1), returns.std(1) / np.sqrt(max(1, episodes - 1))


def known_truth(pool: Pool) -> dict[str, float]:
    """What has been measured so far, each from its largest number of episodes."""
    rows = sorted(pool.table("truth", "values").read().items(), key=lambda item: int(item[0].rpartition("/")[2]))
    return {key.rpartition("/")[0]: value for key, (value, _) in rows if value is not None}
