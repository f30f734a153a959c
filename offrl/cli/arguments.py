"""From what a shell user types to Hydra's overrides."""

import os
from dataclasses import dataclass, field

from hydra.core.override_parser.types import Quote, QuotedString

from offrl.cli.helping import groups_of, option_names
from offrl.core.errors import InputError

PATHS = ("root", "out", "replay", "pool", "policy", "env.path", "hydra.sweep.dir")
TEXTS = ("study", "env.url", "env.gym_id", "env.id")
COLUMN_LISTS = tuple(f"env.columns.{role}" for role in ("action", "observation", "ignore"))
EXTRAS = {"method": "compare", "ope": "more_ope"}  # where the rest of `method=a,b,c` goes


@dataclass
class Arguments:
    multirun: bool = False
    show_config: bool = False
    config_dir: str | None = None
    overrides: list[str] = field(default_factory=list)
    for_hydra: list[str] = field(default_factory=list)  # those that configure the launcher


def quoted(text: str) -> str:
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()


def parse_arguments(command: str, words: list[str]) -> Arguments:
    found, rest = Arguments(multirun=bool({"-m", "--multirun"} & set(words))), iter(words)
    for word in rest:
        if word in ("-c", "--cfg", "--cfg=job"):
            found.show_config = word.endswith("job") or next(rest, "job") == "job"
            if not found.show_config:
                raise InputError("--cfg shows the job's config only. Use `--cfg job`.")
        elif word in ("-cd", "--config-dir"):
            found.config_dir = os.path.abspath(os.path.expanduser(next(rest, ".")))
        elif word.startswith("-"):
            if word not in ("-m", "--multirun", "--resolve"):
                key = word.lstrip("-").partition("=")[0].replace("-", "_")
                hint = f"Write {key}=VALUE." if key in option_names(command) else f"See `offrl {command} --help`."
                raise InputError(f"{word} is not a flag of offrl. {hint}")
        elif "=" not in word and not word.startswith("~"):
            raise InputError(f"{word!r} is not of the form option=value. See `offrl {command} --help`.")
        else:
            target = found.for_hydra if word.lstrip("+~").startswith(("hydra/", "hydra.")) else found.overrides
            target += _overrides(command, word, found.multirun)
    keys = [override.partition("=")[0] for override in found.overrides]
    if "env" not in keys and "env" in groups_of(command) and any(key.startswith("env.") for key in keys):
        implied = "file" if "env.path" in keys else "sepsis" if command == "run" else None
        found.overrides[:0] = [f"env={implied}"] * bool(implied)
    if found.for_hydra and not found.multirun:
        if any(override.startswith("hydra/launcher") for override in found.for_hydra):
            raise InputError("A launcher runs sweeps only. Add --multirun.")
        raise InputError(f"{found.for_hydra[0]} has no effect here. Use root= and out= to say where results go.")
    return found


def _overrides(command: str, word: str, multirun: bool) -> list[str]:
    key, _, value = word.partition("=")
    if value == "null" or (value[:1] in ("'", '"') and value[-1:] == value[:1]):  # already in Hydra's own quotes
        return [word]
    if key in PATHS:
        several = multirun and key not in ("root", "out") and not os.path.exists(os.path.expanduser(value))
        return [
            f"{key}="
            + ",".join(quoted(os.path.expanduser(path)) for path in (value.split(",") if several else [value]))
        ]
    if key in COLUMN_LISTS:
        bracketed = value.startswith("[") and value.endswith("]")
        names = (value[1:-1] if bracketed else value).split(",")
        return [f"{key}=[" + ",".join(quoted(name.strip(" '\"")) for name in names) + "]"]
    if key in TEXTS or key.startswith("env.columns."):
        return [f"{key}=" + ",".join(map(quoted, value.split(",") if multirun else [value]))]
    if (
        key in EXTRAS
        and EXTRAS[key] in option_names(command)
        and (value.startswith("[") or ("," in value and not multirun))
    ):
        first, *others = (name.strip() for name in value.strip("[]").split(","))
        return [f"{key}={first}", f"{EXTRAS[key]}=[{','.join(others)}]"]
    return [word]
