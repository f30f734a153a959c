"""Help and shell completion, from the jobs' definitions and the config folder."""

import os
import textwrap

from offrl.core.configs import choices, summary
from offrl.core.d4rl_names import DATASETS
from offrl.core.errors import InputError
from offrl.pipeline.jobs import JOBS

GROUPS = ("env", "algo", "candidates", "ope", "method", "experiment")
_INSTALL = {
    "bash": "_offrl() { COMPREPLY=($(COMP_LINE=${COMP_LINE:0:$COMP_POINT} offrl -sc query=bash)); }\n"
    "complete -o nospace -o default -F _offrl offrl",
}
_INSTALL["zsh"] = f"autoload -U +X bashcompinit && bashcompinit\n{_INSTALL['bash']}"


def option_names(command: str) -> list[str]:
    return [field.alias or name for name, field in JOBS[command].model_fields.items()]


def groups_of(command: str) -> list[str]:
    return [group for group in GROUPS if group in JOBS[command].model_fields]


def overview() -> str:
    commands = "\n".join(f"  {name:<9} {job.__doc__}" for name, job in JOBS.items())
    return (
        "offrl: train many offline RL policies, evaluate them, and choose the one to deploy.\n\n"
        f"Usage: offrl COMMAND [option=value ...]\n\n{commands}\n\n"
        "Try `offrl run`, which needs no data, then `offrl COMMAND --help`.\n"
        'Completion: eval "$(offrl -sc install=bash)"'
    )


def command_help(command: str) -> str:
    job = JOBS[command]
    lines = [
        f"{job.__doc__}\n\nUsage:   offrl {command} [--multirun] [option=value ...]\nExample: {job.example}\n\nOptions:"
    ]
    for name, field in job.model_fields.items():
        default = "" if field.is_required() or field.default in (None, ()) else str(field.default).lower()
        lines.append(f"  {f'{field.alias or name}={default}':<19} {field.description}")
    for group in groups_of(command):
        lines.append(f"\n{group}=")
        for name in choices(group):
            shown = "ROBOT-LEVEL" if (group, name) == ("env", "d4rl") else name
            lines.append(
                textwrap.fill(summary(group, name), 118, initial_indent=f"  {shown:<19} ", subsequent_indent=" " * 22)
            )
    return "\n".join([*lines, "\nAdd `--cfg job` to see every option of your choices, with its value."])


def completions(line: str) -> list[str]:
    *before, word = [*line.split()[1:], *[""] * (line[-1:].isspace())] or [""]
    command = next((earlier for earlier in before if earlier in JOBS), None)
    if command is None:
        return [name for name in JOBS if name.startswith(word)]
    key, has_value, value = word.partition("=")
    if has_value:  # the shell replaces only what follows the sign
        done, comma, value = value.rpartition(",")
        names = [*choices(key), *(DATASETS if key == "env" else ())] if key in groups_of(command) else []
        return [f"{done}{comma}{name}" for name in names if name.startswith(value)]
    keys = option_names(command)
    if (group := key.partition(".")[0]) in groups_of(command) and "." in key:
        from offrl.pipeline.catalogue import dotted_keys, options

        chosen = [earlier.partition("=")[2].partition(",")[0] for earlier in before if earlier.startswith(f"{group}=")]
        keys = (
            dotted_keys(options(group, chosen[-1]), f"{group}.")
            if chosen and chosen[-1] in (*choices(group), *DATASETS)
            else []
        )
    return [name for name in (*(f"{key}=" for key in keys), "--multirun", "--help") if name.startswith(word)]


def complete(arguments: list[str]) -> int:
    action, _, shell = "".join(arguments).partition("=")
    if action not in ("install", "query") or shell not in _INSTALL:
        raise InputError('Completion is installed with: eval "$(offrl -sc install=bash)", or install=zsh.')
    print(_INSTALL[shell] if action == "install" else " ".join(completions(os.environ.get("COMP_LINE", ""))))
    return 0
