"""Plans, notes and progress go to standard error, which leaves standard output to results."""

import sys

from tqdm import tqdm


def say(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def progress(total: int | None, label: str, unit: str, done: int = 0) -> tqdm:
    """A bar with the time remaining. Quick work shows none, and a log file gets a line only now and then."""
    pause = 0.2 if sys.stderr.isatty() else 10.0
    return tqdm(
        total=total,
        initial=done,
        desc=label,
        unit=unit,
        unit_scale=total is None or total >= 10_000,
        file=sys.stderr,
        delay=1,
        mininterval=pause,
        leave=False,
        dynamic_ncols=True,
    )
