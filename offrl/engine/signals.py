"""Ctrl-C, and a scheduler's warning of its time limit, wait until the state is whole and saved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def held_signals() -> Iterator[tuple[Callable[[], bool], Callable[[], None]]]:
    """Yields `pending()` and `release()`, which passes the signals on to their handlers. A repeat acts at once."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGUSR2") if hasattr(signal, name)]
    in_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {
        number: handler for number in numbers if in_main_thread and callable(handler := signal.getsignal(number))
    }
    held: list[int] = []

    def hold(number: int, frame: object) -> None:
        held.append(number)
        signal.signal(number, handlers[number])

    def release() -> None:
        while held:
            signal.raise_signal(held.pop())

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield lambda: bool(held), release
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    release()
