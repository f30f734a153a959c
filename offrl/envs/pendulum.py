"""Mixed-quality Pendulum logs, for trying learners out."""

import numpy as np

from offrl.envs.gym import GymSimulator

GYM_ID, TORQUE, NOISE = "Pendulum-v1", 2.0, 0.3


def swing_up(obs: np.ndarray) -> np.ndarray:
    """Pump in energy until near the top, then balance."""
    cosine, sine, speed = obs.T
    lacking = 15 * (1 - cosine) - speed**2 / 2
    return np.where(cosine > 0.85, -10 * np.arctan2(sine, cosine) - 2 * speed, np.sign(speed) * lacking).clip(
        -TORQUE, TORQUE
    )


def pendulum_logs(episodes: int, seed: int) -> dict[str, np.ndarray]:
    """Every third episode follows the controller, with noise; the others are uniformly random."""
    rng, simulator, slots = np.random.default_rng(seed), GymSimulator(GYM_ID), np.arange(episodes)
    obs, steps, horizon = simulator.reset(slots, rng.integers(2**62, size=episodes)), [], simulator.spaces.horizon or 0
    for time in range(horizon):
        controlled = (swing_up(obs) + rng.normal(0, NOISE, episodes)).clip(-TORQUE, TORQUE)
        action = np.where(slots % 3 == 2, controlled, rng.uniform(-TORQUE, TORQUE, episodes)).astype(np.float32)[
            :, None
        ]
        result = simulator.step(slots, action)
        steps.append((obs, action, result.reward, result.obs, np.full(episodes, time == horizon - 1)))
        obs = result.obs
    names = ("observations", "actions", "rewards", "next_observations", "timeouts")
    return {name: np.concatenate(np.stack(column, 1)) for name, column in zip(names, zip(*steps))}
