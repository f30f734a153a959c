"""Candidates: a learner with its hyper-parameters, alone (`algo`) or in a grid (`candidates`)."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

from offrl.core.configs import choices
from offrl.core.console import say
from offrl.core.episodes import Episodes
from offrl.core.errors import InputError
from offrl.core.settings import Count, Settings
from offrl.dynamics.counts import is_tabular
from offrl.engine.learner import Algorithm
from offrl.engine.runtime import Runtime
from offrl.pipeline.catalogue import VARIANTS, Choice, flattened, is_auto, options, resolve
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
    shrunk: bool = False  # whether the networks are a CPU's smaller default

    def describe(self) -> dict[str, Any]:
        return {"algo": self.algo, "settings": self.settings.model_dump(mode="json"), "steps": self.steps}


class _Length(Settings):
    steps: Count | None = None
    paper_steps: Count = 1
    cpu_steps: Count = 1


class _Size(Settings):
    size: Literal["auto", "small", "published"]


class _Family(Settings):
    algo: str | None = None
    set: dict[str, Any] = {}  # noqa: RUF012
    vary: dict[str, list[Any]] = {}  # noqa: RUF012


def _variant(value: Any, *cases: str) -> Any:
    """A value given by the form of the actions, or by size, becomes the one for these `cases`."""
    if not isinstance(value, dict):
        return value
    if value and value.keys() <= VARIANTS:
        return _variant(next((value[case] for case in cases if case in value), _ABSENT), *cases)
    return {key: found for key, inner in value.items() if (found := _variant(inner, *cases)) is not _ABSENT}


def _learner(values: dict[str, Any], form: str) -> type[Algorithm] | None:
    target = _variant(values["_target_"], form)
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
    asked = _Size.parse({"size": given.get("size", "published")}, "algo.").size
    size = asked if asked != "auto" else "published" if runtime.on_gpu else "small"
    values = _variant({k: v for k, v in given.items() if k not in ("name", "_target_", "size")}, form, size)
    shrunk = asked == "auto" and _variant(given, form, size) != _variant(given, form, "published")
    length = _Length.parse({key: values.pop(key) for key in _Length.model_fields if key in values}, "algo.")
    settings = learner.Config.parse(values, "algo.")
    learner.check(settings, episodes)
    chosen = steps or length.steps
    default = length.paper_steps if runtime.on_gpu else length.cpu_steps
    if not label:
        usual = flattened(_variant(options("algo", name), form, size)) if name in choices("algo") else {}
        changes = {key: value for key, value in flattened(values).items() if usual.get(key) != value}
        label = _label(name, changes | ({"size": asked} if given.get("size", "auto") != "auto" else {}))
    if not learner.iterative:
        return Candidate(label, family or name, name, learner, settings, 1, 1)
    shortened = length.paper_steps if not chosen and default < length.paper_steps else None
    return Candidate(label, family or name, name, learner, settings, chosen or default, snapshots, shortened, shrunk)


def _suitable_grid(episodes: Episodes) -> str:
    if is_tabular(episodes):
        name, why = "tabular", f"actions are discrete, and {len(episodes.distinct_frames[0]):,} observations recur"
    elif episodes.spec.discrete and episodes.spec.image:
        name, why = "pixels", "actions are discrete, and observations are images"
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
