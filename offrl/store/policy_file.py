"""A policy in one file, with all that it needs in order to act."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import numpy as np
import torch

import offrl.policies  # noqa: F401 - registers the built-in kinds
from offrl.core.errors import InputError
from offrl.core.policy import KINDS, Policy
from offrl.core.spec import Spec
from offrl.policies.acting import rows_at_once
from offrl.store.records import read_record, write_record


def write_policy(path: Path, policy: Policy) -> None:
    body = {"kind": policy.kind, "spec": policy.spec.model_dump(mode="json"), "settings": policy.settings}
    write_record(path, body, {name: tensor.cpu().numpy() for name, tensor in policy.tensors.items()})


def read_policy(path: Path) -> Policy:
    body, arrays = read_record(path, "delete it and repeat the command that trained it")
    if not isinstance(body, dict) or "kind" not in body:
        raise InputError(f"{path} is not a policy. Give the `path` from a result.json.")
    if body["kind"] not in KINDS:
        for plugin in entry_points(group="offrl.policies"):
            plugin.load()
    if body["kind"] not in KINDS:
        raise InputError(f"{path} holds a policy of kind {body['kind']!r}. Install the package that defines it.")
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return KINDS[body["kind"]](Spec.model_validate(body["spec"]), body["settings"], tensors)


class DeployedPolicy:
    """A stored policy, acting on NumPy batches in the logs' own units and labels."""

    def __init__(self, policy: Policy, seed: int = 0) -> None:
        self.policy, self.spec = policy, policy.spec
        self._rng = np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        """Start new episodes: a recurrent policy forgets what it has seen."""
        self._memory: tuple[torch.Tensor, torch.Tensor] | None = None

    @torch.no_grad()
    def act(self, observations: Any, noise: np.ndarray | None = None) -> np.ndarray:
        """Actions [n, dim], or labels [n], for observations [n, columns] or a table with the logged columns.

        A random policy uses `noise`, standard normal [n, policy.noise_dim]; by default it is drawn from the seed.
        """
        policy, obs = self.policy, torch.from_numpy(self.spec.encode(observations))[None]
        count = obs.shape[1]
        if self._memory is None or not policy.state_dim:
            self._memory = policy.initial_action(count), policy.initial_state(count)
        if self._memory[1].shape[1] != count:
            raise InputError(f"This policy remembers {self._memory[1].shape[1]} episodes, not {count}. Call reset().")
        if not count:
            return self.spec.logged_actions(self._memory[0][0].numpy())
        if noise is None:
            noise = self._rng.standard_normal((count, policy.noise_dim), dtype=np.float32)
        inputs = obs, *self._memory, torch.as_tensor(noise, dtype=torch.float32)[None]
        actions, states = zip(*map(policy.step, *(x.split(rows_at_once(policy), 1) for x in inputs)))
        self._memory = torch.cat(actions, 1), torch.cat(states, 1)
        return self.spec.logged_actions(self._memory[0][0].numpy().copy())

    @torch.no_grad()
    def probabilities(self, observations: Any) -> np.ndarray:
        """[n, labels], in the order of `spec.labels`."""
        if not self.spec.discrete:
            raise InputError("Only a policy over discrete actions has probabilities. Use act().")
        obs = torch.from_numpy(self.spec.encode(observations))[None]
        return torch.cat([self.policy.probabilities(x) for x in obs.split(rows_at_once(self.policy), 1)], 1)[0].numpy()


def load_policy(path: str | Path, seed: int = 0) -> DeployedPolicy:
    return DeployedPolicy(read_policy(Path(path).expanduser()), seed)
