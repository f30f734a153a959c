"""From a name, or a name with options, to the object that it configures."""

import copy
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Any

from omegaconf import OmegaConf

from offrl.core.configs import CONFIGS, choices
from offrl.core.d4rl_names import DATASETS
from offrl.core.errors import InputError, suggest
from offrl.core.settings import Component

Choice = str | Mapping[str, Any]
VARIANTS = {"continuous", "discrete", "published", "small"}  # keys under which one option lists its defaults


def _merged(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    nested = {
        k: _merged(base[k], v) for k, v in changes.items() if isinstance(v, Mapping) and isinstance(base.get(k), dict)
    }
    return base | dict(changes) | nested


@cache
def _defaults(group: str, name: str) -> dict[str, Any]:
    if group == "env" and name in DATASETS:
        return _defaults("env", "d4rl") | {"name": name}
    if name not in choices(group):
        raise unknown_choice(group, name)
    own: Any = OmegaConf.to_container(OmegaConf.load(CONFIGS / group / f"{name}.yaml"))
    inherited: dict[str, Any] = {}
    for entry in own.pop("defaults", ["_self_"])[:-1]:  # as in Hydra: `parent` or `part@key`, and last `_self_`
        parent, _, key = entry.partition("@")
        inherited = _merged(inherited, {key: _defaults(group, parent)} if key else _defaults(group, parent))
    return _merged(inherited, own)


def unknown_choice(group: str, name: str) -> InputError:
    names = choices(group) + ([dataset for dataset in DATASETS if "-v" not in dataset] if group == "env" else [])
    return InputError(f"{group}={name} is not a known choice. {suggest(name, names, 32)}")


def options(group: str, choice: Choice) -> dict[str, Any]:
    """A choice's full settings. A mapping without `_target_` changes the defaults of its `name`."""
    given = {"name": choice} if isinstance(choice, str) else dict(choice)
    if "_target_" in given or "families" in given:
        return given
    if "name" not in given:
        raise InputError(f"{group} needs a name, such as {group}={choices(group)[-1]}.")
    return _merged(copy.deepcopy(_defaults(group, given["name"])), given)


def resolve(target: str, base: type, group: str) -> Any:
    try:
        found = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{group}._target_={target} cannot be imported ({error}). Check the name and PYTHONPATH."
        ) from None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{group}._target_={target} is not a subclass of {base.__name__}.")
    return found


def _without_targets(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        k: _without_targets(v) if isinstance(v, dict) and "_target_" in v else v
        for k, v in values.items()
        if k != "_target_"
    }


def build(group: str, choice: Choice) -> Any:
    values = options(group, choice)
    return resolve(values["_target_"], Component, group).parse(_without_targets(values), f"{group}.")


def is_auto(choice: Choice | None) -> bool:
    return choice is None or (choice if isinstance(choice, str) else choice.get("name")) == "auto"


def config_of(component: Component) -> dict[str, Any]:
    """What `build` turns back into this component."""
    kind = type(component)
    return {"_target_": f"{kind.__module__}.{kind.__qualname__}", **component.model_dump(mode="json")}


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, dict) and not value.keys() <= VARIANTS
        found |= flattened(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return found


def dotted_keys(values: Mapping[str, Any], prefix: str = "") -> list[str]:
    """Every option, as an override spells it."""
    return [key for key in flattened(values, prefix) if not key.endswith(("_target_", ".name"))]
