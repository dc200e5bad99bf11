"""Whether any program has the virtual camera open, on Linux."""

import ctypes
import os
import select
import struct
import time
from contextlib import suppress
from pathlib import Path

IN_CLOSE, IN_OPEN, IN_Q_OVERFLOW = 0x18, 0x20, 0x4000
EVENT = struct.Struct("iIII")
WAKE_SECONDS = 0.25
"""Some apps open every camera for a moment, every few seconds. That must not light the camera."""
LINGER_SECONDS = 2.0


def holders(device: str) -> int:
    """How many times other processes hold `device` open, among those that we may inspect."""
    count = 0
    for process in Path("/proc").iterdir():
        if process.name.isdecimal() and int(process.name) != os.getpid():
            with suppress(OSError):
                for link in (process / "fd").iterdir():
                    with suppress(OSError):
                        count += str(link.readlink()) == device
    return count


class Viewers:
    """Counts opens and closes with inotify, which sees sandboxed programs and costs nothing at rest, and
    checks /proc before concluding that nobody is left. When unsure, there is a viewer.
    """

    def __init__(self, device: str) -> None:
        path = Path(device).resolve()
        self._device, libc = str(path), ctypes.CDLL(None)
        self._events = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        # The kernel merges identical neighbours in the queue. The folder's events keep ours apart.
        folder, self._watch = (
            libc.inotify_add_watch(self._events, os.fsencode(each), IN_OPEN | IN_CLOSE)
            for each in (path.parent, path)
        )
        self._blind = min(folder, self._watch) < 0
        self._count = holders(self._device)
        self._present, self._since = self._count > 0, time.monotonic()

    def present(self) -> bool:
        if self._blind:
            return True
        if select.select([self._events], [], [], 0)[0]:
            self._take(os.read(self._events, 65536))
        steady = time.monotonic() - self._since
        if self._count and steady > WAKE_SECONDS:
            self._present = True
        elif self._present and not self._count and steady > LINGER_SECONDS:
            self._count = holders(self._device)
            self._present = self._count > 0
        return self._present

    def _take(self, events: bytes) -> None:
        offset = 0
        while offset < len(events):
            watch, kind, _, length = EVENT.unpack_from(events, offset)
            offset += EVENT.size + length
            if kind & IN_Q_OVERFLOW:
                self._blind = True
            elif watch == self._watch:
                before, self._count = self._count, max(self._count + (1 if kind & IN_OPEN else -1), 0)
                if bool(before) != bool(self._count):
                    self._since = time.monotonic()

    def close(self) -> None:
        if self._events >= 0:
            os.close(self._events)
