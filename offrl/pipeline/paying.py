"""A study's real episodes. Each is stored as soon as it ends, and never run twice."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offrl.core.episodes import Episodes
from offrl.core.errors import OffrlError
from offrl.core.ids import derive_seed
from offrl.data.arrays import read_flat
from offrl.data.assemble import assemble
from offrl.ope.base import Context, Estimator
from offrl.ope.behaviour import with_propensities
from offrl.pipeline.estimating import Logs
from offrl.pipeline.online import Key
from offrl.pipeline.recording import record
from offrl.pipeline.truth import World
from offrl.store.study import Study


class PaidEpisodes:
    def __init__(self, study: Study, world: World, policies: Sequence[str], seed: int, recording: bool) -> None:
        """With `recording`, transitions are stored too."""
        self.study, self.world, self.policies, self.seed, self.recording = study, world, policies, seed, recording
        self.known = study.episodes.read()

    def _name(self, key: Key) -> str:
        return f"{key[0]}/{self.policies[key[1]]}/{key[2]}"

    def _seeds(self, keys: list[Key]) -> np.ndarray:
        return np.array([[derive_seed("study", self.seed, self._name(key))] for key in keys])

    def _record(self, key: Key) -> float:
        world, name = self.world, self._name(key)
        rewards = self.study.transitions.read().get(f"{name}/rewards")
        if rewards is None:
            policy = world.pool.load(self.policies[key[1]]).to(world.runtime.device)
            flat = record(policy, world.simulator, self._seeds([key])[0])
            self.study.transitions.add({f"{name}/{field}": array for field, array in flat.items()})
            rewards = flat["rewards"]
        return float(rewards @ world.pool.spec.discount ** np.arange(len(rewards)))

    def draw(self, keys: list[Key]) -> list[float]:
        if missing := [key for key in keys if self._name(key) not in self.known]:
            policies = [self.policies[key[1]] for key in missing]
            if self.recording:
                returns = np.array([self._record(key) for key in missing])
            else:
                returns = self.world.play(policies, self._seeds(missing))[:, 0]
            if played := {self._name(key): float(value) for key, value in zip(missing, returns) if np.isfinite(value)}:
                self.study.episodes.add(played)
                self.known.update(played)
            if len(played) < len(missing):
                raise OffrlError(f"The policy {policies[np.isnan(returns).argmax()]} gave a NaN action online.")
        return [self.known[self._name(key)] for key in keys]

    def _episodes(self, keys: list[Key]) -> Episodes:
        stored, spec = self.study.transitions.read(), self.world.pool.spec
        fields = [name.rpartition("/")[2] for name in stored if name.startswith(f"{self._name(keys[0])}/")]
        flat = {field: np.concatenate([stored[f"{self._name(key)}/{field}"] for key in keys]) for field in fields}
        if spec.labels is not None:
            flat["actions"] = np.searchsorted(spec.labels, flat["actions"])
        episodes = assemble(read_flat(flat, "the online episodes"), spec.horizon, discrete=False)
        return replace(episodes, spec=spec, actions=episodes.actions.astype(np.int64 if spec.discrete else np.float32))

    def estimates(self, logs: Logs, estimators: Sequence[Estimator], keys: list[Key]) -> np.ndarray:
        """[K, estimators], from the logs together with these episodes."""
        episodes, columns = logs.episodes.joined(self._episodes(keys)), []
        policies = [logs.pool.load(policy) for policy in self.policies]
        for estimator in estimators:
            seen = with_propensities(episodes, logs.runtime) if estimator.needs_propensities else episodes
            found = estimator.estimate(policies, Context(seen, logs.runtime, intervals=False))
            columns.append([estimate.value for estimate in found])
        values = np.array(columns, dtype=float).T
        return np.where(np.isfinite(values), values, np.nan)
