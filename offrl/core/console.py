"""Plans, notes and progress go to standard error, which leaves standard output to results."""

import sys

from tqdm import tqdm


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def progress(total: int | None, label: str, unit: str, done: int = 0) -> tqdm:
    """A bar with the time remaining. Quick work shows none, and a log file gets a line only now and then."""
    live = sys.stderr.isatty()
    return tqdm(
        total=total,
        initial=done,
        desc=label,
        unit=unit,
        unit_scale=total is None or total >= 10_000,
        file=sys.stderr,
        delay=1 if live else 5,
        mininterval=0.2 if live else 10,
        position=None if live else 0,
        leave=False,
        dynamic_ncols=True,
    )
