"""A pool remembers its simulator as JSON. This builds it, and checks that it fits the logs."""

from dataclasses import replace
from typing import Any

import numpy as np

from offrl.core.episodes import Episodes
from offrl.core.errors import InputError
from offrl.core.spec import numbered
from offrl.envs.simulator import Simulator, Spaces

Description = dict[str, Any]


def make_simulator(description: Description, horizon: int | None = None) -> Simulator:
    """Imports are local: MuJoCo and Gymnasium take a second that most commands do not need."""
    match description["kind"]:
        case "robot":
            from offrl.envs.robots import RobotSimulator

            return RobotSimulator(description["robot"], description["physics"] == "d4rl")
        case "sepsis":
            from offrl.envs.sepsis import sepsis

            return sepsis(description["full_state"])
        case "chain":
            from offrl.envs.chain import chain

            return chain()
    from offrl.envs.gym import GymSimulator

    return GymSimulator(description["id"], description["options"] | ({"max_episode_steps": horizon} if horizon else {}))


def fitted_to(episodes: Episodes, spaces: Spaces, place: str) -> Episodes:
    """The episodes with the simulator's action bounds, or an error if the two are not the same task."""
    spec, remedy = episodes.spec, "Name the simulator that made these logs, or leave it out."
    if spec.image and spaces.image:
        if spec.image[1:] != spaces.image[1:]:
            raise InputError(f"{place} shows images {spaces.image[1:]}, but the logs hold {spec.image[1:]}. {remedy}")
        spec = spec.model_copy(update={"stack": max(1, spaces.stack * spaces.image[0] // spec.image[0])})
    elif spaces.obs_names and spec.obs_names == numbered("obs", spaces.obs_dim):
        spec = spec.model_copy(update={"obs_names": spaces.obs_names})
    episodes = replace(episodes, spec=spec)
    if spec.obs_dim != spaces.obs_dim:
        raise InputError(f"{place} gives {spaces.obs_dim} observations, but the logs have {spec.obs_dim}. {remedy}")
    if spaces.choices is not None:
        if spec.labels is None or any(
            not isinstance(label, int) or label not in spaces.choices for label in spec.labels
        ):
            raise InputError(f"{place} takes the actions {spaces.choices}, but the logs hold others. {remedy}")
        return episodes
    assert spaces.low is not None and spaces.high is not None
    if spec.discrete or spec.action_dim != len(spaces.low):
        logged = "discrete ones" if spec.discrete else spec.action_dim
        raise InputError(f"{place} takes {len(spaces.low)} continuous actions, but the logs have {logged}. {remedy}")
    if not np.isfinite([spaces.low, spaces.high]).all():
        return episodes
    actions = episodes.actions.clip(*np.array([spaces.low, spaces.high], np.float32))  # as the simulator would
    declared = {"low": spaces.low, "high": spaces.high, "termination": spaces.termination}
    return replace(episodes, actions=actions, spec=spec.model_copy(update=declared))
