"""Where logs come from: the `env` config group."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from offrl.core.d4rl_names import DATASETS
from offrl.core.episodes import Episodes
from offrl.core.errors import InputError
from offrl.core.ids import slug
from offrl.core.settings import Component, Count, Natural, Seed, Share
from offrl.data.arrays import read_flat
from offrl.data.assemble import assemble
from offrl.data.log import MOST_ROWS, Log
from offrl.data.read import read_arrays, read_object, read_path
from offrl.data.remote import read_d4rl, read_minari_dataset
from offrl.data.roles import Columns
from offrl.pipeline.catalogue import unknown_choice
from offrl.pipeline.simulators import Description, fitted_to, make_simulator

Episodic = Annotated[int, Field(ge=1, le=1_000_000)]


@dataclass(frozen=True)
class Task:
    name: str
    source: Literal["d4rl", "minari", "file", "collected", "simulated"]
    episodes: Episodes
    log: Log
    simulator: Description | None

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "source": self.source,
            "simulator": self.simulator,
            "score_range": self.log.score_range and list(self.log.score_range),
            "notes": self.log.notes,
        }


class Source(Component):
    def load(self, root: Path) -> Task:
        raise NotImplementedError

    def collect(self, root: Path) -> Path:
        raise InputError(f"env={self.name} has nothing to collect. Use a robot, such as env=hopper-medium, or env=gym.")


def attach(
    log: Log,
    simulator: Description | None,
    horizon: int | None = None,
    discount: float = 1.0,
    discrete: bool | None = None,
) -> Episodes:
    if simulator is None:
        return assemble(log, horizon, discount, discrete)
    spaces = make_simulator(simulator).spaces
    place = f"The simulator {simulator.get('id', simulator['kind'])}"
    if spaces.choices is not None and discrete is None and np.asarray(log.actions).shape[1:] not in ((), (1,)):
        raise InputError(f"{place} takes one discrete action, but the logs have several columns. Check env.gym_id.")
    discrete = spaces.choices is not None if discrete is None else discrete
    return fitted_to(assemble(log, horizon or spaces.horizon, discount, discrete), spaces, place)


def gym_simulator(gym_id: str, options: dict[str, Any] | None = None) -> Description:
    return {"kind": "gym", "id": gym_id, "options": options or {}}


def recorded_simulator(log: Log) -> Description | None:
    """The environment that a Minari dataset names, if it is installed. A file never chooses a module to import."""
    import gymnasium

    from offrl.envs.families import family_of

    if family := family_of(log.gym_id or ""):
        try:
            family.load()
        except InputError as error:
            log.notes.append(f"The recorded simulator is left out. {error}")
            return None
    if log.gym_id in gymnasium.registry:
        return gym_simulator(log.gym_id or "", log.gym_options)
    log.notes.append(
        f"The recorded simulator {log.gym_id} is not registered. Attach it with env.gym_id=MODULE:{log.gym_id}."
    )
    return None


class Sepsis(Source):
    patients: Episodic
    full_state: bool
    seed: Seed

    def load(self, root: Path) -> Task:
        from offrl.envs import sepsis

        log = read_flat(sepsis.sepsis(self.full_state).play(sepsis.behaviour(), self.patients, self.seed), "sepsis")
        log.obs_names, log.action_names = sepsis.observed_variables(self.full_state), ("action",)
        simulator = {"kind": "sepsis", "full_state": self.full_state}
        return Task(self.name, "simulated", attach(log, simulator), log, simulator)


class Chain(Source):
    episodes: Episodic
    prizes: Natural
    seed: Seed

    def load(self, root: Path) -> Task:
        from offrl.envs.chain import chain_logs

        if self.prizes > self.episodes:
            raise InputError(f"env.prizes={self.prizes} is more than env.episodes={self.episodes}. Lower it.")
        log, simulator = read_flat(chain_logs(self.episodes, self.prizes, self.seed), "chain"), {"kind": "chain"}
        return Task(self.name, "simulated", attach(log, simulator), log, simulator)


class Pendulum(Source):
    episodes: Annotated[int, Field(ge=1, le=20_000)]
    seed: Seed

    def load(self, root: Path) -> Task:
        from offrl.envs.pendulum import GYM_ID, pendulum_logs

        log, simulator = read_flat(pendulum_logs(self.episodes, self.seed), "pendulum"), gym_simulator(GYM_ID)
        return Task(self.name, "simulated", attach(log, simulator), log, simulator)


class D4RL(Source):
    source: Literal["d4rl", "collected"]
    url: str
    transitions: Annotated[int, Field(ge=1, le=MOST_ROWS)] | None
    seed: Seed

    def load(self, root: Path) -> Task:
        from offrl.envs.robots import ROBOTS

        if self.name not in DATASETS:
            raise unknown_choice("env", self.name)
        dataset = DATASETS[self.name]
        if self.source == "collected":
            name, log = f"{dataset.robot}-{dataset.level}-collected", read_arrays(self.collect(root))
        elif self.transitions:
            raise InputError("env.transitions sizes collected data only. Add env.source=collected, or drop it.")
        else:
            name, log = dataset.name, read_d4rl(dataset, self.url)
            if self.name != name:
                log.notes.append(f"{self.name} means {name}.")
        log.score_range, simulator = (
            ROBOTS[dataset.robot].score_range,
            {"kind": "robot", "robot": dataset.robot, "physics": "d4rl"},
        )
        return Task(name, self.source, attach(log, simulator), log, simulator)

    def collect(self, root: Path) -> Path:
        from offrl.pipeline.collecting import collect_robot

        return collect_robot(DATASETS[self.name], self.transitions, self.seed, root / "collected")


class Gym(Source):
    gym_id: str
    horizon: Count | None
    level: Literal["random", "replay", "trained"]
    agent: Literal["sac", "ddpg"]
    train_steps: Count
    noise: Annotated[float, Field(ge=0)]
    transitions: Annotated[int, Field(ge=1, le=MOST_ROWS)]
    seed: Seed

    def load(self, root: Path) -> Task:
        log, simulator = read_arrays(self.collect(root)), gym_simulator(self.gym_id)
        return Task(
            f"{self.gym_id}-{self.level}-collected", "collected", attach(log, simulator, self.horizon), log, simulator
        )

    def collect(self, root: Path) -> Path:
        from offrl.pipeline.collecting import collect_gym

        path = root / "collected" / f"{slug(self.gym_id)}-{self.identity()}.npz"
        return (
            path if path.exists() else collect_gym(self, make_simulator(gym_simulator(self.gym_id), self.horizon), path)
        )


class Minari(Source):
    id: str
    url: str

    def load(self, root: Path) -> Task:
        log = read_minari_dataset(self.id, self.url)
        simulator = recorded_simulator(log) if log.gym_id else None
        return Task(self.id, "minari", attach(log, simulator), log, simulator)


class File(Source):
    path: str | Path | None
    data: Any = None  # from Python: a data frame, or a dictionary of columns or of D4RL's arrays
    gym_id: str | None
    physics: Literal["auto", "d4rl", "stock"]
    action_type: Literal["discrete", "continuous"] | None
    horizon: Count | None
    stack: Count | None
    discount: Share
    columns: Columns

    def load(self, root: Path) -> Task:
        if self.data is not None:
            name, log = "logs", read_object(self.data, self.columns)
        elif self.path:
            path = Path(self.path).expanduser().absolute()
            name, log = path.stem, read_path(path, self.columns)
        else:
            raise InputError("env=file needs a path. Add env.path=logs.csv.")
        simulator = gym_simulator(self.gym_id) if self.gym_id else recorded_simulator(log) if log.gym_id else None
        episodes = attach(
            log, simulator, self.horizon, self.discount, self.action_type and self.action_type == "discrete"
        )
        if self.stack not in (None, episodes.spec.stack):
            if simulator or not episodes.spec.image:
                raise InputError("env.stack is for images without a simulator, which would decide it. Drop it.")
            episodes = replace(episodes, spec=episodes.spec.model_copy(update={"stack": self.stack}))
        if self.horizon and episodes.spec.horizon > self.horizon:
            raise InputError(
                f"env.horizon={self.horizon}, but {log.origin} marks an episode of {episodes.spec.horizon} steps. "
                "Raise it, or cut the episodes in the file."
            )
        if robot := re.fullmatch(r"(Hopper|HalfCheetah|Walker2d)-v([45])", self.gym_id or ""):
            simulator = self._robot(robot[1].lower(), robot[2] == "4", episodes, log) or simulator
            episodes = replace(episodes, spec=episodes.spec.model_copy(update={"termination": robot[1].lower()}))
        return Task(name, "collected" if log.collected else "file", episodes, log, simulator)

    def _robot(self, robot: str, is_v4: bool, episodes: Episodes, log: Log) -> Description | None:
        from offrl.envs.robots import ROBOTS, RobotSimulator

        physics, log.score_range = self.physics, ROBOTS[robot].score_range
        if physics == "auto":
            d4rl, stock = (np.median(RobotSimulator(robot, old).replay_errors(episodes, 200)) for old in (True, False))
            physics = "d4rl" if d4rl < stock / 10 else "stock"
            log.notes.append(
                f"Using {physics} physics: replayed, the logs' median one-step error is {d4rl:.1e} on D4RL's, "
                f"and {stock:.1e} on today's."
            )
        return {"kind": "robot", "robot": robot, "physics": physics} if is_v4 or physics == "d4rl" else None
