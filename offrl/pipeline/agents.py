"""Agents that learn online, with the same updates as offline, in order to make logs."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor

from offrl.algos.ddpg import DDPG
from offrl.algos.discrete_q import DoubleDQN
from offrl.algos.sac import SAC
from offrl.core.console import progress
from offrl.core.policy import Policy
from offrl.engine.learner import Member
from offrl.engine.online import ReplayBuffer, interact, learner_on
from offrl.envs.simulator import Simulator, spec_of
from offrl.nn.rng import MemberRng
from offrl.policies.exploring import Exploring, explore

SMALL: dict[str, Any] = {
    "batch": 128,
    "standardise": "none",
    "hidden": (128, 128),
    "lr": 1e-3,
    "gamma": 0.99,
    "tau": 0.005,
}
FOR_SAC = {"actor_hidden": None, "actor_lr": 1e-3, "critics": 2}
FOR_IMAGES = {"batch": 32, "hidden": (128,), "lr": 5e-4}
MOST_WARM_UP = 5000


class Agent:
    ENVS = 4

    def __init__(
        self,
        kind: str,
        simulator: Simulator,
        steps: int,
        noise: float,
        seed: int,
        changes: dict[str, Any] | None = None,
    ) -> None:
        self.simulator, self.steps, self.noise, self.seed = simulator, steps, noise, seed
        spec = spec_of(simulator.spaces)
        learner: Any = DoubleDQN if spec.discrete else {"sac": SAC, "ddpg": DDPG}[kind]
        values = SMALL | (FOR_SAC if learner is SAC else {}) | (FOR_IMAGES if spec.image else {}) | (changes or {})
        settings = learner.Config.parse(values, "agent.")
        self.buffer = ReplayBuffer(spec, steps)
        self.stepper = learner_on(self.buffer, learner, Member(settings, seed), steps)
        self.warm_up = min(MOST_WARM_UP, steps // 10)

    def _act(self, learner: Any, obs: Tensor, rng: MemberRng) -> Tensor:
        if isinstance(learner, SAC):
            return learner.draw(obs, rng)[0]
        spec = self.buffer.spec
        action = learner.critic(obs).argmax(-1, keepdim=True) if spec.discrete else learner.actor(obs).tanh()
        noise = rng.normal(obs.shape[1], spec.action_dim + 1)
        return explore(spec, action, noise, self.noise, self.noise * spec.discrete)

    def learn(self) -> Iterator[int]:
        """Yields the steps taken so far."""
        with progress(self.steps, "online training", "step") as bar:
            for step in interact(
                self.stepper,
                self.buffer,
                self.simulator,
                self._act,
                self.seed,
                self.warm_up,
                self.ENVS,
                0.5 if self.buffer.spec.image else 1,
            ):
                bar.update(step - bar.n)
                yield step

    def behaviour(self, noise: float, random_share: float = 0.0) -> Policy:
        """The agent as it is now, with exploration."""
        policy = self.stepper.learner.policy()
        settings = {"kind": policy.kind, "inner": policy.settings, "noise": noise}
        return Exploring(
            policy.spec, settings | {"random_share": noise if policy.spec.discrete else random_share}, policy.tensors
        )
