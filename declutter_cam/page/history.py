"""Undo and redo."""

import time
from collections import deque
from collections.abc import Callable
from typing import TypeAlias

from declutter_cam.errors import DeclutterError

Undo: TypeAlias = Callable[[], "Undo"]
"""Takes a change back, and returns what makes it again."""
STEPS = 50
MERGE_SECONDS = 1.5


def together(*undos: Undo) -> Undo:
    return lambda: together(*[undo() for undo in reversed(undos)])


class History:
    def __init__(self) -> None:
        self._done: deque[tuple[str, Undo]] = deque(maxlen=STEPS)
        self._undone: deque[tuple[str, Undo]] = deque()
        self._last: tuple[object, float] = (None, 0)

    def record(self, label: str, undo: Undo, slider: object = None) -> None:
        """Quick moves of one `slider`, such as arrow keys make, are undone as one."""
        if slider is None or slider != self._last[0] or time.monotonic() - self._last[1] > MERGE_SECONDS:
            self._done.append((label, undo))
        self._last = (slider, time.monotonic())
        self._undone.clear()

    def step(self, *, back: bool) -> None:
        source, target = (self._done, self._undone) if back else (self._undone, self._done)
        if not source:
            raise DeclutterError(f"There is nothing to {'undo' if back else 'redo'}.")
        label, undo = source.pop()
        target.append((label, undo()))
        self._last = (None, 0)

    def describe(self) -> dict[str, str | None]:
        sides = {"undo": list(self._done), "redo": list(self._undone)}
        return {name: steps[-1][0] if steps else None for name, steps in sides.items()}
