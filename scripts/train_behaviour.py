"""Train the small behaviour policies that `offrl collect` ships: online SAC on D4RL's physics.

python scripts/train_behaviour.py hopper --steps 500000   # train, keeping a snapshot every 5,000 steps
python scripts/train_behaviour.py hopper --ship           # copy the snapshots that reach a level into the package
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import torch

from offrl.algos.sac import SAC, SACConfig
from offrl.engine.learner import Member
from offrl.engine.online import ReplayBuffer, interact, learner_on
from offrl.envs.robots import ROBOTS, RobotSimulator
from offrl.envs.rollout import roll_out
from offrl.envs.simulator import spec_of
from offrl.policies.continuous import GaussianPolicy
from offrl.store.policy_file import read_policy, write_policy

SHIPPED = Path(__file__).parents[1] / "offrl" / "envs" / "behaviour"
EVERY = 5000
EARLY_STAGES = 6
# Normalised scores. D4RL's medium data lies at about 40 to 60, and 100 is its reference expert.
MEDIUM = {"hopper": 44, "halfcheetah": 41, "walker2d": 60}
MEDIUM_TOLERANCE = 10
EXPERT = 95
SETTINGS = SACConfig(
    batch=256, standardise="none", hidden=(128, 128), actor_hidden=(64, 64), critics=2,
    lr=1e-3, actor_lr=1e-3, gamma=0.99, tau=0.005,
)  # fmt: skip


def train(robot: str, steps: int, seed: int, folder: Path) -> None:
    simulator = RobotSimulator(robot, d4rl_physics=True)
    buffer = ReplayBuffer(spec_of(simulator.spaces), steps)
    stepper = learner_on(buffer, SAC, Member(SETTINGS, seed), steps)
    learner = stepper.learner
    for step in interact(stepper, buffer, simulator, lambda sac, *x: sac.draw(*x)[0], seed, EVERY, 8, 0.5):
        if step % EVERY == 0:
            policy = learner.hand_over(GaussianPolicy, {"actor": learner.actor}, {"samples": 1})
            write_policy(folder / f"{step:07d}.safetensors", policy)
            recent = slice(step - EVERY, step)
            print(step, round(buffer.episodes.rewards[recent].sum() / max(1, buffer.ended[recent].sum())), flush=True)


def ship(robot: str, folder: Path) -> None:
    simulator, (low, high) = RobotSimulator(robot, d4rl_physics=True), ROBOTS[robot].score_range

    def scores(path: Path, seeds: range) -> np.ndarray:
        return 100 * (roll_out(read_policy(path), simulator, np.array([seeds]))[0] - low) / (high - low)

    snapshots = sorted(folder.glob("*.safetensors"))
    rough = np.array([scores(path, range(4)).mean() for path in snapshots])
    near = np.flatnonzero(abs(rough - MEDIUM[robot]) < MEDIUM_TOLERANCE)[:6].tolist()
    medium = min(near, key=lambda index: abs(scores(snapshots[index], range(100, 140)).mean() - MEDIUM[robot]))
    best = [index for index in np.argsort(-rough)[:8].tolist() if rough[index] >= EXPERT] or [int(rough.argmax())]
    chosen = {"medium": medium, "expert": max(best, key=lambda index: scores(snapshots[index], range(100, 120)).mean())}
    chosen |= {f"early{stage}": medium * stage // EARLY_STAGES for stage in range(EARLY_STAGES)}
    shutil.rmtree(SHIPPED / robot, ignore_errors=True)
    (SHIPPED / robot).mkdir(parents=True)
    stated = {}
    for level, index in chosen.items():
        fresh = scores(snapshots[index], range(1000, 1100))  # not the episodes that chose it
        mean = fresh.mean()
        print(f"{robot} {level}: step {snapshots[index].stem}, score {mean:.1f} ± {fresh.std(ddof=1) / 10:.1f}")
        if {"medium": abs(mean - MEDIUM[robot]) <= MEDIUM_TOLERANCE, "expert": mean >= EXPERT}.get(level, True):
            shutil.copy(snapshots[index], SHIPPED / robot / f"{level}.safetensors")
            stated[level] = {"steps": int(snapshots[index].stem), "score": round(mean, 1)}
    (SHIPPED / robot / "scores.json").write_text(json.dumps(stated, indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("robot", choices=ROBOTS)
    parser.add_argument("--steps", type=int, default=500_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ship", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    snapshots_folder = Path("outputs") / "behaviour" / f"{options.robot}-{options.seed}"
    if options.ship:
        ship(options.robot, snapshots_folder)
    else:
        train(options.robot, options.steps, options.seed, snapshots_folder)
