"""Errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class OffrlError(Exception):
    """Work could not finish. The message names the cause, the place and the remedy."""

    exit_status = 1


class InputError(OffrlError):
    """A bad option, file or stored record."""

    exit_status = 2


def suggest(word: str, choices: Iterable[str], most: int = 24) -> str:
    """The end of a message about an unknown name: its nearest match, and the choices if they are few."""
    names = sorted(choices)
    close = get_close_matches(word, names, n=1)
    listed = ", ".join(names[:most]) + (", ..." if len(names) > most else "")
    return (f"Did you mean {close[0]}? " if close else "") + f"Choices: {listed}."
