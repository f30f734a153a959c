"""The `offrl` command. Heavy imports wait until there is work to do."""

import gc
import os
import sys
from importlib.metadata import version

from offrl.cli.failures import explain_failure
from offrl.core.errors import InputError, suggest
from offrl.pipeline.jobs import JOBS


def run(arguments: list[str]) -> int:
    """The exit status."""
    try:
        return _dispatch(arguments)
    except KeyboardInterrupt:
        print("offrl: interrupted. Repeat the command to continue.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `offrl list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if (failure := explain_failure(error)) is None:
            raise
        print(f"offrl: {failure}", file=sys.stderr)
        return failure.exit_status


def _dispatch(arguments: list[str]) -> int:
    from offrl.cli import helping

    if arguments[:1] in (["-sc"], ["--shell-completion"]):
        return helping.complete(arguments[1:])
    if arguments == ["--version"]:
        print(version("offrl"))
        return 0
    command = next((word for word in arguments if not word.startswith("-")), None)
    if command is None or command == "help":
        print(helping.overview())
        return 0
    if command not in JOBS:
        raise InputError(f"{command} is not a command. {suggest(command, JOBS)}")
    if {"-h", "--help"} & set(arguments):
        print(helping.command_help(command))
        return 0
    from offrl.cli.commands import execute

    arguments = list(arguments)
    arguments.remove(command)
    return execute(command, arguments)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Importing torch makes a million lasting objects. Scanning them for cycles, then and at exit, costs a second.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
