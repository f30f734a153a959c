"""The time that a command takes, from the shell and from Python."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from typing import Any

import numpy as np

from offrl.pipeline import api


def from_shell(line: str) -> tuple[float, float]:
    """Seconds and peak gigabytes of a new process."""
    began = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen([sys.executable, "-m", "offrl", *line.split()], stdout=errors, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        assert status == 0, f"{line}: {errors.read().decode()[-2000:]}"
    return time.perf_counter() - began, usage.ru_maxrss / 2**20


def from_python(command: str, options: dict[str, Any]) -> float:
    """Seconds in this process, whose imports are mostly done."""
    began = time.perf_counter()
    with redirect_stderr(StringIO()):
        api.perform(api.parse_job(command, options))
    return time.perf_counter() - began


def overrides(options: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """Python's options, as the command line spells them."""
    for key, value in options.items():
        if isinstance(value, dict):
            yield from overrides(value, f"{prefix}{key}.")
        else:
            yield f"{prefix[:-1]}={value}" if key == "name" else f"{prefix}{key}={value}".replace(" ", "")


def spread(values: np.ndarray) -> str:
    """The median and the range."""
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.percentile(values, [50, 0, 100]))
