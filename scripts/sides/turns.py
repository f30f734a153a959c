"""How a side of the learners' benchmark takes its turns: it waits for a line, works for a second, and answers."""

import json
import sys
import time
from collections.abc import Callable

SECONDS = 1.0


def answer(**facts: float) -> None:
    print("answer", json.dumps(facts), flush=True)  # libraries print lines of their own


def take_turns(advance: Callable[[], float], began: float, **facts: float) -> None:
    """`advance` finishes some work and returns how much. Set-up lasts from `began` to the end of its first call."""
    advance()
    answer(set_up=time.perf_counter() - began, **facts)
    for _ in sys.stdin:
        began, done = time.perf_counter(), 0.0
        while time.perf_counter() - began < SECONDS:
            done += advance()
        answer(rate=done / (time.perf_counter() - began))
