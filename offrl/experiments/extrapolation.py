"""The extrapolation-error experiments of the BCQ paper: an online DDPG makes four batches for offline learners."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from offrl.core.episodes import Episodes
from offrl.core.policy import Policy
from offrl.core.settings import Count
from offrl.data.arrays import read_flat
from offrl.data.assemble import assemble
from offrl.engine.learner import Member, Schedule
from offrl.engine.online import learner_on
from offrl.engine.runtime import Runtime
from offrl.engine.trainer import GradientAlgorithm
from offrl.envs.gym import GymSimulator
from offrl.experiments.base import Experiment, Findings, mean_and_error
from offrl.pipeline.agents import Agent
from offrl.pipeline.candidates import Candidate, make_candidate
from offrl.pipeline.collecting import gather
from offrl.pipeline.jobs import RunJob
from offrl.pipeline.recording import Flat, record
from offrl.pipeline.simulators import fitted_to
from offrl.pipeline.training import runtime_of
from offrl.policies.acting import q_on
from offrl.report.comparisons import panels_plot

BEHAVIOURAL = "behavioural ddpg"
FINAL_BUFFER_NOISE, CONCURRENT_NOISE, IMPERFECT = 0.5, 0.1, (0.3, 0.3)
EVALUATION_SEEDS = 2**61  # far from the seeds that gathered data
Curves = dict[str, list[Policy]]  # each learner's policy at every point


class Extrapolation(Experiment):
    gym_id: str
    agent: dict[str, Any]  # settings of the behavioural DDPG
    learners: tuple[dict[str, Any], ...]
    steps: Count  # of the agent, and of every offline learner
    demonstrations: Count  # transitions in the imperfect batch
    points: Count
    seeds: Count
    episodes: Count

    def _episodes(self, flat: Flat) -> Episodes:
        spaces = GymSimulator(self.gym_id).spaces
        return fitted_to(assemble(read_flat(flat, self.gym_id), spaces.horizon, discrete=False), spaces, self.gym_id)

    def _candidates(self, episodes: Episodes, runtime: Runtime) -> list[Candidate]:
        return [make_candidate(algo, episodes, runtime, self.steps, self.points) for algo in self.learners]

    def _online(self, noise: float, seed: int, followed: bool) -> tuple[Agent, Curves]:
        """If `followed`, the offline learners train beside the agent, on its growing buffer, and never act."""
        agent = Agent("ddpg", GymSimulator(self.gym_id), self.steps, noise, seed, self.agent)
        steppers = {BEHAVIOURAL: agent.stepper}
        for c in self._candidates(agent.buffer.episodes, Runtime.of("cpu")) if followed else []:
            assert issubclass(c.learner, GradientAlgorithm)
            steppers[c.algo] = learner_on(agent.buffer, c.learner, Member(c.settings, seed + 1), self.steps)
        curves: Curves = {name: [] for name in steppers}
        last = self.steps - self.steps % agent.ENVS
        for step in agent.learn():
            for name, stepper in steppers.items():
                done = int(stepper.learner.step)
                stepper.run(done, int(agent.stepper.learner.step) - done)
                while (len(curves[name]) + 1) * last <= step * self.points:
                    curves[name].append(stepper.learner.policy())
        return agent, curves

    def _offline(self, flat: Flat, seed: int, runtime: Runtime) -> Curves:
        episodes, curves = self._episodes(flat), Curves()
        for c in self._candidates(episodes, runtime):
            kept: dict[int, Any] = {}
            schedule = Schedule(self.steps, runtime, c.algo, self.points, kept.__setitem__)
            c.learner.fit(episodes, [Member(c.settings, seed + 1)], schedule)
            policies = [policies[0] for policies in kept.values()]
            curves[c.algo] = policies + policies[-1:] * (self.points - len(policies))  # one that diverged stops early
        return curves

    def _batches(self, seed: int, runtime: Runtime) -> Iterator[tuple[str, Curves]]:
        agent, curves = self._online(FINAL_BUFFER_NOISE, seed, followed=False)
        yield "final buffer", curves | self._offline(agent.buffer.flat(), seed, runtime)
        agent, curves = self._online(CONCURRENT_NOISE, seed, followed=True)
        yield "concurrent", curves
        for name, noise, size in (("imitation", (0, 0), self.steps), ("imperfect", IMPERFECT, self.demonstrations)):
            flat = gather([expert := agent.behaviour(*noise)], agent.simulator, size, seed)
            yield name, {BEHAVIOURAL: [expert] * self.points} | self._offline(flat, seed, runtime)

    def _measure(self, policy: Policy, simulator: GymSimulator) -> tuple[float, float, float]:
        """The return, the critic's value of the first steps, and the discounted return that really followed them."""
        if not all(tensor.isfinite().all() for tensor in policy.tensors.values()):
            return np.nan, np.nan, np.nan
        played = self._episodes(record(policy, simulator, EVALUATION_SEEDS + np.arange(self.episodes)))
        if "critic" not in policy.settings:
            return played.returns.mean(), np.nan, np.nan
        first, gamma = played.starts[:-1], policy.tensors["gamma"].item()
        estimate = q_on(policy, played.frames[first], played.actions[first]).mean()
        return played.returns.mean(), estimate, played.rewards @ gamma**played.time / len(played)

    def conduct(self, job: RunJob) -> Findings:
        simulator, found = GymSimulator(self.gym_id), dict[tuple[str, str], Any]()
        for seed in range(job.seed, job.seed + self.seeds):
            for batch, curves in self._batches(seed, runtime_of(job)):
                for name, policies in curves.items():
                    found.setdefault((batch, name), []).append([self._measure(p, simulator) for p in policies])
        rows, returns, values = [], dict[str, Any](), dict[str, Any]()
        for (batch, name), measured in found.items():
            earned, estimated, true = np.moveaxis(np.array(measured), -1, 0)
            cells = (None if np.isnan(x).all() else mean_and_error(x[:, -1]) for x in (earned, estimated, true))
            rows.append((batch, name, *cells))
            returns.setdefault(batch, {})[name] = earned
            if name != BEHAVIOURAL and not np.isnan(estimated).all():
                values.setdefault(batch, {}).update({f"{name}, estimated": estimated, f"{name}, true": true})
        steps = [self.steps * (point + 1) // self.points for point in range(self.points)]
        figures = {
            "returns.png": panels_plot(steps, returns, "steps", "return"),
            "values.png": panels_plot(steps, values, "steps", "discounted value", "symlog"),
        }
        caption = f"{self.gym_id} after {self.steps:,} steps: mean ± standard error over {self.seeds} seeds."
        return Findings(("batch", "learner", "return", "estimated value", "true value"), rows, caption, figures)
