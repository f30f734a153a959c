"""The uniformly random policy, as a baseline to evaluate."""

from collections.abc import Sequence

from offrl.core.episodes import Episodes
from offrl.core.settings import Settings
from offrl.engine.learner import Algorithm, Member, Outcome, Schedule
from offrl.policies.uniform import uniform_policy


class Uniform(Algorithm):
    Config = Settings
    iterative = False
    has_critic = False

    @classmethod
    def fit(cls, episodes: Episodes, members: Sequence[Member], schedule: Schedule) -> Outcome:
        spec, logged = episodes.spec, (episodes.actions[episodes.rows_of(member.episodes)] for member in members)
        if schedule.keep:
            bounds = ((actions.min(0), actions.max(0)) if spec.low is None else () for actions in logged)
            schedule.keep(schedule.steps, [uniform_policy(spec, *bound) for bound in bounds])
        return Outcome([False] * len(members), [schedule.steps])


class DiscreteUniform(Uniform):
    actions = "discrete"
