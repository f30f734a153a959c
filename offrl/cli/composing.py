"""Hydra composition: overrides in, one job's options out."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from offrl.cli.arguments import Arguments
from offrl.cli.helping import groups_of
from offrl.core.configs import CONFIGS, choices
from offrl.core.d4rl_names import DATASETS
from offrl.core.errors import InputError, suggest
from offrl.pipeline.catalogue import dotted_keys, options, unknown_choice
from offrl.pipeline.jobs import JOBS

MOST_JOBS = 10_000


def _register(command: str, arguments: Arguments) -> None:
    store, groups = ConfigStore.instance(), groups_of(command)
    fields = {field.alias or name: field for name, field in JOBS[command].model_fields.items()}
    values = {name: None if field.is_required() else field.default for name, field in fields.items()}
    defaults = [{group: values.pop(group)} for group in groups]
    search_path = [f"file://{arguments.config_dir}"] * bool(arguments.config_dir)
    store.store(f"offrl_{command}", {"defaults": ["_self_", *defaults], **values, "hydra": {"searchpath": search_path}})
    for name in DATASETS:
        if any(name in override for override in arguments.overrides):
            store.store(name, options("env", name), group="env")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split("\n\n")[0].split()[:40])


def expand(arguments: Arguments) -> list[list[str]]:
    """Each job's overrides."""
    parsed = []
    for override in arguments.overrides:
        try:
            parsed += OverridesParser.create().parse_overrides([override])
        except HydraException:
            raise InputError(
                f"{override} cannot be parsed. Write a list as [1,2], and put other punctuation in quotes."
            ) from None
    sweeps = [override for override in parsed if override.is_sweep_override()]
    if not arguments.multirun:
        if sweeps:
            remedy = (
                "Use a decimal point."
                if sweeps[0].key_or_group == "return"
                else "Add --multirun to sweep, or write a list as [a,b]."
            )
            raise InputError(f"{sweeps[0].input_line} gives several values. {remedy}")
        return [arguments.overrides]
    if any(not sweep.is_discrete_sweep() for sweep in sweeps):
        raise InputError("A sweep takes lists of values or range(), not interval(). List the values.")
    if (
        math.prod(sum(1 for _ in zip(range(MOST_JOBS + 1), sweep.sweep_string_iterator())) for sweep in sweeps)
        > MOST_JOBS
    ):
        raise InputError(f"The sweep has over {MOST_JOBS:,} jobs, the limit. Split it.")
    return BasicSweeper.split_arguments(parsed, None)[0]


class Composer:
    """Hydra takes tens of milliseconds to compose, so the jobs of a sweep share what their group choices give."""

    def __init__(self, command: str) -> None:
        self.command, self.groups, self._bases = command, groups_of(command), dict[tuple[str, ...], Any]()

    def __call__(self, overrides: list[str]) -> dict[str, Any]:
        chosen = tuple(override for override in overrides if override.lstrip("+~").partition("=")[0] in self.groups)
        if chosen not in self._bases:
            self._bases[chosen] = self._compose(chosen)
        config = copy.deepcopy(self._bases[chosen])
        for override in OverridesParser.create().parse_overrides([o for o in overrides if o not in chosen]):
            key, value = override.key_or_group, override.value()
            try:
                if override.is_delete():
                    OmegaConf.update(config, key, None, merge=False)
                else:
                    OmegaConf.update(
                        config,
                        key,
                        value,
                        merge=isinstance(value, dict),
                        force_add=override.is_add() or override.is_force_add(),
                    )
            except (OmegaConfBaseException, ValueError, TypeError):
                raise self._unknown_option(key, config) from None
        try:
            return OmegaConf.to_container(config, resolve=True)  # type: ignore[return-value]
        except OmegaConfBaseException as error:
            raise InputError(f"An interpolation failed: {_one_line(error)}") from None

    def _compose(self, chosen: tuple[str, ...]) -> Any:
        try:
            return hydra.compose(f"offrl_{self.command}", [override.lstrip("+") for override in chosen])
        except MissingConfigException as error:
            group, _, name = str(error.missing_cfg_file).partition("/")
            raise (unknown_choice(group, name) if group in self.groups else InputError(_one_line(error))) from None
        except (HydraException, OmegaConfBaseException, ValueError) as error:
            raise InputError(f"{' '.join(chosen)} cannot be composed: {_one_line(error)}") from None

    def _unknown_option(self, key: str, config: Any) -> InputError:
        values: Any = OmegaConf.to_container(config)
        group, dot, _ = key.partition(".")
        if dot and group in self.groups:
            if (name := values.get(group, {}).get("name", "auto")) == "auto":
                return InputError(f"{key} needs {group}= to be named too. Choices: {', '.join(choices(group))}.")
            return InputError(
                f"{key} is not an option of {group}={name}. {suggest(key, dotted_keys(values[group], f'{group}.'))}"
            )
        return InputError(
            f"{key} is not an option of `offrl {self.command}`. {suggest(key, {*values, *self.groups}, 32)}"
        )


@contextmanager
def composer(command: str, arguments: Arguments) -> Iterator[Composer]:
    _register(command, arguments)
    with hydra.initialize_config_dir(str(CONFIGS), version_base="1.3"):
        yield Composer(command)
