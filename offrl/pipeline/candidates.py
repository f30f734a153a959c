"""Candidates: a learner with its hyper-parameters, alone (`algo`) or in a grid (`candidates`)."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from offrl.core.configs import choices
from offrl.core.console import say
from offrl.core.episodes import Episodes
from offrl.core.errors import InputError
from offrl.core.settings import Count, Settings
from offrl.dynamics.counts import is_tabular
from offrl.engine.learner import Algorithm
from offrl.engine.runtime import Runtime
from offrl.pipeline.catalogue import Choice, is_auto, options, resolve
from offrl.pipeline.jobs import Training

SNAPSHOTS = 10
MOST_CANDIDATES = 10_000
FORMS = ("continuous", "discrete")
_ABSENT = object()


@dataclass(frozen=True)
class Candidate:
    label: str
    family: str
    algo: str
    learner: type[Algorithm]
    settings: Settings
    steps: int
    snapshots: int
    paper_steps: int | None = None  # where `steps` is a CPU's shorter default

    def describe(self) -> dict[str, Any]:
        return {"algo": self.algo, "settings": self.settings.model_dump(mode="json"), "steps": self.steps}


class _Length(Settings):
    steps: Count | None = None
    paper_steps: Count = 1
    cpu_steps: Count = 1


class _Family(Settings):
    algo: str | None = None
    set: dict[str, Any] = {}  # noqa: RUF012
    vary: dict[str, list[Any]] = {}  # noqa: RUF012


def _for_form(value: Any, form: str) -> Any:
    return value.get(form, _ABSENT) if isinstance(value, dict) and value and set(value) <= set(FORMS) else value


def _learner(values: dict[str, Any], form: str) -> type[Algorithm] | None:
    target = _for_form(values["_target_"], form)
    learner = None if target is _ABSENT else resolve(target, Algorithm, "algo")
    return learner if learner and learner.actions == form else None


def _label(name: str, changes: dict[str, Any]) -> str:
    return " ".join([name, *(f"{key}={value}".replace(" ", "") for key, value in changes.items())])


def make_candidate(
    choice: Choice,
    episodes: Episodes,
    runtime: Runtime,
    steps: int | None,
    snapshots: int,
    family: str = "",
    label: str = "",
) -> Candidate:
    given, form = options("algo", choice), FORMS[episodes.spec.discrete]
    name, learner = given.get("name", "custom"), _learner(given, form)
    if learner is None:
        fitting = [other for other in choices("algo") if _learner(options("algo", other), form)]
        raise InputError(
            f"algo={name} cannot learn {form} actions, which these logs have. Use one of: {', '.join(fitting)}."
        )
    values = {key: _for_form(value, form) for key, value in given.items() if key not in ("name", "_target_")}
    values = {key: value for key, value in values.items() if value is not _ABSENT}
    length = _Length.parse({key: values.pop(key) for key in _Length.model_fields if key in values}, "algo.")
    settings = learner.Config.parse(values, "algo.")
    learner.check(settings, episodes)
    chosen = steps or length.steps
    default = length.paper_steps if runtime.on_gpu else length.cpu_steps
    if not label:
        usual = options("algo", name) if name in choices("algo") else {}
        label = _label(name, {key: value for key, value in values.items() if _for_form(usual.get(key), form) != value})
    if not learner.iterative:
        return Candidate(label, family or name, name, learner, settings, 1, 1)
    shortened = length.paper_steps if not chosen and default < length.paper_steps else None
    return Candidate(label, family or name, name, learner, settings, chosen or default, snapshots, shortened)


def _suitable_grid(episodes: Episodes) -> str:
    if is_tabular(episodes):
        name, why = "tabular", f"actions are discrete, and {len(episodes.distinct_frames[0]):,} observations recur"
    elif episodes.spec.discrete:
        name, why = "discrete", "actions are discrete, and observations rarely recur"
    else:
        name, why = "continuous", "actions are continuous"
    say(f"Using candidates={name}: {why}.")
    return name


def candidates_of(job: Training, episodes: Episodes, runtime: Runtime) -> list[Candidate]:
    if job.algo is not None:
        if not is_auto(job.candidates):
            raise InputError("algo= and candidates= both say what to train. Give one of them.")
        return [make_candidate(job.algo, episodes, runtime, job.steps, job.snapshots or SNAPSHOTS)]
    grid = options("candidates", _suitable_grid(episodes) if is_auto(job.candidates) else job.candidates or "")
    found: list[Candidate] = []
    for name, entry in grid["families"].items():
        if entry is None:  # switched off by an override
            continue
        family = _Family.parse(entry, f"candidates.families.{name}.")
        for combination in product(*family.vary.values()):
            if len(found) == MOST_CANDIDATES:
                raise InputError(f"The grid has over {MOST_CANDIDATES:,} candidates, the limit. Vary less.")
            varied = dict(zip(family.vary, combination))
            choice = {"name": family.algo or name, **family.set, **varied}
            found.append(
                make_candidate(choice, episodes, runtime, job.steps, job.snapshots or 1, name, _label(name, varied))
            )
    if not found:
        raise InputError("The grid of candidates is empty. Give it a family.")
    return found
