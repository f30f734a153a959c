"""The optional families of environments: how each is recognised, loaded and prepared."""

import contextlib
import enum
import importlib
import io
import os
import re
import types
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium

from offrl.core.errors import InputError

ATARI_STACK = 4


def _register_minatar() -> None:
    if "MinAtar/Breakout-v1" not in gymnasium.registry:
        importlib.import_module("minatar.gym").register_envs()


def _register_atari() -> None:
    importlib.import_module("cv2")
    ale = importlib.import_module("ale_py")
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)


def _register_control() -> None:
    os.environ.setdefault("MUJOCO_GL", "disable")  # nothing is rendered, and there may be no screen
    importlib.import_module("dm_control")
    importlib.import_module("shimmy")


def _register_robotics() -> None:
    # Fetch compares joint types with NumPy integers, which MuJoCo 4's enums never equal. Plain integers do.
    utilities: Any = importlib.import_module("gymnasium_robotics.utils.mujoco_utils")
    mujoco = importlib.import_module("mujoco")
    joints = enum.IntEnum("joints", {name: int(kind) for name, kind in mujoco.mjtJoint.__members__.items()})  # type: ignore[misc]
    utilities.mujoco = types.SimpleNamespace(**vars(mujoco) | {"mjtJoint": joints})


def _make_atari(gym_id: str, max_episode_steps: int, **options: Any) -> gymnasium.Env:
    """Grey 84 × 84 frames, each the brighter of the last two of four, with the id's sticky actions."""
    options["frameskip"] = 1
    env = gymnasium.make(gym_id, max_episode_steps=-1, **options)
    return gymnasium.wrappers.TimeLimit(gymnasium.wrappers.AtariPreprocessing(env), max_episode_steps)


class _FreshMinAtar(gymnasium.Wrapper):
    """MinAtar's sticky action would carry over from the episode before."""

    def reset(self, **options: Any) -> Any:
        self.unwrapped.game.last_action = 0  # type: ignore[attr-defined]
        return super().reset(**options)


def _make_minatar(gym_id: str, **options: Any) -> gymnasium.Env:
    return _FreshMinAtar(gymnasium.make(gym_id, **options))


@dataclass(frozen=True)
class Family:
    ids: str  # a pattern
    extra: str
    packages: str
    register: Callable[[], None]
    make: Callable[..., gymnasium.Env] = gymnasium.make
    limit: int | None = None  # steps, where the ids declare none
    stack: int = 1

    def load(self) -> None:
        try:
            with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):  # notices printed on import
                warnings.simplefilter("ignore")
                self.register()
        except ImportError:
            raise InputError(f"This task needs the `{self.extra}` extra. Run: pip install {self.packages}") from None


FAMILIES = (
    Family("dm_control/", "control", "dm-control shimmy", _register_control, limit=1000),
    Family(
        "Adroit|Fetch|Hand[A-Z]|(Ant|Point)Maze|FrankaKitchen", "manipulation", "gymnasium-robotics", _register_robotics
    ),
    Family("MinAtar/", "minatar", "minatar", _register_minatar, _make_minatar, limit=1000),
    Family(
        r"ALE/|\w+NoFrameskip-v",
        "atari",
        "ale-py opencv-python-headless",
        _register_atari,
        _make_atari,
        27_000,
        ATARI_STACK,
    ),
)


def family_of(gym_id: str) -> Family | None:
    return next((family for family in FAMILIES if re.match(family.ids, gym_id)), None)
