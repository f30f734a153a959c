"""Any Gymnasium environment as a simulator."""

import itertools
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np

from offrl.core.errors import InputError, OffrlError
from offrl.core.spec import image_layout, leaves, numbered
from offrl.envs.families import family_of
from offrl.envs.simulator import Spaces, Step

PATIENCE_SECONDS = 120
TICKS = 4  # time spent suspended, as by Ctrl-Z, counts as one tick however long it lasts
KEPT = "Finished episodes are kept; repeat the command to continue."


def make_env(gym_id: str, **options: Any) -> gymnasium.Env:
    if family := family_of(gym_id):
        family.load()
        options = {"max_episode_steps": family.limit} | options
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # D4RL's robots are v4 on purpose
            return (family.make if family else gymnasium.make)(gym_id, disable_env_checker=True, **options)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"env.gym_id={gym_id} cannot be made: {error}") from None


class _Hung(BaseException):
    """Not an Exception, so that an environment's own handlers cannot swallow it."""


class GymSimulator:
    def __init__(self, gym_id: str, options: dict[str, Any] | None = None) -> None:
        self.gym_id, self.options, family = gym_id, options or {}, family_of(gym_id)
        self.patience = float(os.environ.get("OFFRL_STEP_SECONDS", PATIENCE_SECONDS))
        env = make_env(gym_id, **self.options)
        self.envs, self.stacks = [env], dict[int, np.ndarray]()
        example, actions = env.observation_space.sample(), env.action_space
        is_pixels = isinstance(example, np.ndarray) and example.dtype in (np.uint8, bool)
        self.image = image_layout(example.shape) if is_pixels else None
        self.stack = family.stack if family and self.image else 1
        names = [name for key, part in leaves(example).items() for name in numbered(key, np.size(part))]
        facts: dict[str, Any] = {"obs_names": None if self.image else tuple(names), "image": self.image}
        if isinstance(actions, gymnasium.spaces.Discrete):
            facts["choices"] = range(int(actions.start), int(actions.start + actions.n))
        elif isinstance(actions, gymnasium.spaces.Box):
            facts["low"], facts["high"] = (tuple(bound.ravel().tolist()) for bound in (actions.low, actions.high))
        else:
            raise InputError(f"env.gym_id={gym_id} takes actions from {actions}; offrl needs Box or Discrete.")
        horizon = env.spec.max_episode_steps if env.spec else None
        self.spaces = Spaces(self.stack * len(names), horizon, stack=self.stack, **facts)

    def _observe(self, slot: int, obs: Any, first: bool = False) -> np.ndarray:
        parts = [obs] if isinstance(obs, np.ndarray) else leaves(obs).values()
        flat = np.concatenate([np.ravel(part) for part in parts]).astype(np.uint8 if self.image else np.float32)
        if self.stack > 1:
            earlier = np.tile(flat, self.stack) if first else self.stacks[slot]
            flat = self.stacks[slot] = np.concatenate([earlier[len(flat) :], flat])
        return flat

    def reset(self, slots: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        self.envs += [make_env(self.gym_id, **self.options) for _ in range(slots.max() + 1 - len(self.envs))]
        found = []
        for slot, seed in zip(slots, seeds):
            with self._guarded():  # some environments take no seed above 32 bits
                found.append(self._observe(slot, self.envs[slot].reset(seed=int(seed) % 2**32)[0], first=True))
        return np.stack(found)

    def step(self, slots: np.ndarray, actions: np.ndarray) -> Step:
        shape = self.envs[0].action_space.shape or ()
        given = actions.astype(int).tolist() if self.spaces.choices else actions.reshape(-1, *shape)
        with self._guarded():
            obs, rewards, terminated, truncated, _ = zip(*(self.envs[s].step(a) for s, a in zip(slots, given)))
            flat, reward = np.stack(list(map(self._observe, slots, obs))), np.array(rewards, dtype=float)
        if not (np.isfinite(reward).all() and np.isfinite(flat).all()):
            raise OffrlError(f"The simulator {self.gym_id} returned NaN or infinity. {KEPT}")
        return Step(flat, reward, np.array(terminated, bool), np.array(truncated, bool))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        timed = hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread()
        ticks = itertools.count(1)

        def tick(*_: object) -> None:
            if next(ticks) >= TICKS:
                raise _Hung

        if timed:
            handler = signal.signal(signal.SIGALRM, tick)
            timer = signal.setitimer(signal.ITIMER_REAL, self.patience / TICKS, self.patience / TICKS)
        try:
            yield
        except _Hung:
            raise OffrlError(
                f"The simulator {self.gym_id} hung: it gave no answer in {self.patience:g} s. {KEPT} "
                "If it is only slow, set OFFRL_STEP_SECONDS higher."
            ) from None
        except Exception as error:
            raise OffrlError(f"The simulator {self.gym_id} crashed: {error!r}. {KEPT}") from error
        finally:
            if timed:
                signal.setitimer(signal.ITIMER_REAL, *timer)
                signal.signal(signal.SIGALRM, handler)
