"""Chores that run beside the frame loop."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def every(seconds: float, chore: Callable[[], None]) -> Iterator[None]:
    """Repeat `chore` on a thread of its own until the block ends."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(seconds):
            chore()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
