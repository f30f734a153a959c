"""D4RL's dataset names. Free of heavy imports, because the command line lists them."""

from typing import NamedTuple

ROBOT_NAMES = ("hopper", "halfcheetah", "walker2d")
LEVELS = ("random", "medium", "expert", "medium-replay", "medium-expert", "full-replay")


class Dataset(NamedTuple):
    robot: str
    level: str
    version: int

    @property
    def name(self) -> str:
        return f"{self.robot}-{self.level}-v{self.version}"

    @property
    def address(self) -> str:
        """Relative to D4RL's base address."""
        level = self.level.replace("-", "_")
        if self.version:
            return f"gym_mujoco_v{self.version}/{self.robot}_{level}-v{self.version}.hdf5"
        if level == "medium_replay":
            return f"gym_mujoco/{self.robot.removesuffix('2d')}_mixed.hdf5"
        return f"gym_mujoco/{self.robot}_{level}.hdf5"


# A name without a version means v2.
DATASETS = {
    f"{robot}-{level}{suffix}": Dataset(robot, level, version)
    for robot in ROBOT_NAMES
    for level in LEVELS
    for suffix, version in (("", 2), ("-v2", 2), ("-v1", 1), ("-v0", 0))
    if (level, version) != ("full-replay", 0)
}
