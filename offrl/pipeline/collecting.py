"""Logs made here, with a simulator and a behaviour policy. They are labelled as collected wherever they are used."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from offrl.core.console import progress, say
from offrl.core.d4rl_names import Dataset
from offrl.core.errors import InputError
from offrl.core.files import staged
from offrl.core.ids import derive_seed
from offrl.core.policy import Policy
from offrl.core.spec import Spec
from offrl.data.arrays import COLLECTED
from offrl.envs.simulator import Simulator, spec_of
from offrl.pipeline.agents import Agent
from offrl.pipeline.recording import Flat, record
from offrl.pipeline.simulators import make_simulator
from offrl.policies.uniform import uniform_policy
from offrl.store.policy_file import read_policy

BEHAVIOUR = Path(__file__).parents[1] / "envs" / "behaviour"
DEFAULT_TRANSITIONS = 1_000_000
MOST_AT_ONCE = 512  # episodes


def gather(policies: list[Policy], simulator: Simulator, transitions: int, seed: int) -> Flat:
    """Equal shares of whole episodes from each policy, stopping at the first episode that reaches a share."""
    parts: list[Flat] = []
    with progress(transitions, "collect", "step") as bar:
        for index, policy in enumerate(policies):
            rng, wanted = np.random.default_rng(derive_seed("collect", seed, index)), -(-transitions // len(policies))
            length = policy.spec.horizon
            while wanted > 0:
                count = int(np.clip(wanted // length + 1, 1, min(MOST_AT_ONCE, 100_000 // length + 1)))
                flat = record(policy, simulator, rng.integers(2**62, size=count))
                ends = 1 + np.flatnonzero(flat["terminals"] | flat["timeouts"])
                kept = ends[min(int(np.searchsorted(ends, wanted)), count - 1)]
                parts.append({name: array[:kept] for name, array in flat.items()})
                wanted, length = wanted - kept, ends[-1] // count
                bar.update(min(kept, transitions - bar.n))
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def save(path: Path, flat: Flat) -> Path:
    with staged(path, replace=False) as temporary, temporary.open("wb") as file:
        write = np.savez_compressed if flat["observations"].dtype == np.uint8 else np.savez
        write(file, **flat, **{COLLECTED: np.array(True)})  # type: ignore[arg-type]
    return path


def _behaviour(dataset: Dataset, spec: Spec) -> list[Policy]:
    shipped = json.loads((BEHAVIOUR / dataset.robot / "scores.json").read_text())
    early = sorted(name for name in shipped if name.startswith("early"))
    levels = {
        "random": [],
        "medium": ["medium"],
        "medium-replay": [*early, "medium"],  # snapshots on the way to medium stand in for the replay buffer
        "expert": ["expert"],
        "medium-expert": ["medium", "expert"],
        "full-replay": [*early, "medium", "expert"],
    }
    if not set(levels[dataset.level]) <= set(shipped):
        available = ", ".join(level for level, names in levels.items() if set(names) <= set(shipped))
        raise InputError(
            f"offrl has no {dataset.robot} policy good enough for {dataset.level} data. Collect: {available}."
        )
    policies = [read_policy(BEHAVIOUR / dataset.robot / f"{name}.safetensors") for name in levels[dataset.level]]
    return policies or [uniform_policy(spec)]


def collect_robot(dataset: Dataset, transitions: int | None, seed: int, folder: Path) -> Path:
    stem = f"{dataset.robot}-{dataset.level}-seed{seed}"
    existing = [int(path.stem.rpartition("-")[2]) for path in folder.glob(f"{stem}-[0-9]*.npz")]
    transitions = transitions or max(existing, default=DEFAULT_TRANSITIONS)
    path = folder / f"{stem}-{transitions}.npz"
    if path.exists():
        return path
    simulator = make_simulator({"kind": "robot", "robot": dataset.robot, "physics": "d4rl"})
    policies = _behaviour(dataset, spec_of(simulator.spaces))
    say(f"Collecting {transitions:,} steps of {dataset.robot}-{dataset.level}. This is not D4RL's data.")
    return save(path, gather(policies, simulator, transitions, seed))


def collect_gym(source: Any, simulator: Simulator, path: Path) -> Path:
    """`source` holds the settings of env=gym."""
    policy = uniform_policy(spec_of(simulator.spaces))
    if source.level != "random":
        agent = Agent(source.agent, simulator, source.train_steps, source.noise, source.seed)
        for _ in agent.learn():
            pass
        if source.level == "replay":
            return save(path, agent.buffer.flat())
        policy = agent.behaviour(source.noise)
    return save(path, gather([policy], simulator, source.transitions, source.seed))
