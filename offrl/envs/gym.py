"""Any Gymnasium environment as a simulator."""

import warnings
from typing import Any

import gymnasium
import numpy as np

from offrl.core.errors import InputError, OffrlError
from offrl.envs.simulator import Spaces, Step


def make_env(gym_id: str, **options: Any) -> gymnasium.Env:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # D4RL's robots are v4 on purpose
            return gymnasium.make(gym_id, disable_env_checker=True, **options)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"env.gym_id={gym_id} cannot be made: {error}") from None


class GymSimulator:
    def __init__(self, gym_id: str, options: dict[str, Any] | None = None) -> None:
        self.gym_id, self.options = gym_id, options or {}
        env = make_env(gym_id, **self.options)
        self.envs = [env]
        actions, horizon = env.action_space, env.spec.max_episode_steps if env.spec else None
        obs_dim = len(self._flat(env.observation_space.sample()))
        if isinstance(actions, gymnasium.spaces.Discrete):
            self.spaces = Spaces(obs_dim, horizon, range(int(actions.start), int(actions.start + actions.n)))
        elif isinstance(actions, gymnasium.spaces.Box):
            low, high = (tuple(bound.ravel().tolist()) for bound in (actions.low, actions.high))
            self.spaces = Spaces(obs_dim, horizon, low=low, high=high)
        else:
            raise InputError(f"env.gym_id={gym_id} takes actions from {actions}; offrl needs Box or Discrete.")

    @classmethod
    def _flat(cls, obs: Any) -> np.ndarray:
        """Dictionaries are joined in the order of their sorted keys, as the readers join them."""
        if isinstance(obs, dict):
            obs = tuple(obs[key] for key in sorted(obs))
        if isinstance(obs, tuple):
            return np.concatenate([cls._flat(part) for part in obs])
        return np.asarray(obs, dtype=np.float32).ravel()

    def reset(self, slots: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        self.envs += [make_env(self.gym_id, **self.options) for _ in range(slots.max() + 1 - len(self.envs))]
        return np.stack(
            [self._flat(self._call(self.envs[s].reset, seed=int(seed))[0]) for s, seed in zip(slots, seeds)]
        )

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        shape = self.envs[0].action_space.shape or ()
        given = actions.astype(int).tolist() if self.spaces.choices else actions.reshape(-1, *shape)
        obs, reward, terminated, truncated, _ = zip(*(self._call(self.envs[s].step, a) for s, a in zip(slots, given)))
        flat = np.stack([self._flat(one) for one in obs])
        return Step(flat, np.array(reward, dtype=float), np.array(terminated, bool), np.array(truncated, bool))

    def _call(self, method: Any, *args: Any, **options: Any) -> Any:
        try:
            return method(*args, **options)
        except Exception as error:
            raise OffrlError(
                f"The simulator {self.gym_id} crashed: {error!r}. Finished episodes are kept; repeat the command "
                "to continue."
            ) from error
