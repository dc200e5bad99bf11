"""What a Linux video device says about itself. Asking does not start it, and works while it is busy."""

import fcntl
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

# The requests and structures of <linux/videodev2.h>.
QUERY_CAPABILITIES, LIST_FORMATS, LIST_SIZES, LIST_INTERVALS = 0x80685600, 0xC0405602, 0xC02C564A, 0xC034564B
CAPABILITIES, FORMAT, SIZE, INTERVAL = map(struct.Struct, ("88xI12x", "44xI16x", "8x7I8x", "20x2I24x"))
CAPTURE, OUTPUT, DISCRETE = 1, 2, 1


@contextmanager
def _opened(path: str) -> Iterator[int]:
    device = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    try:
        yield device
    finally:
        os.close(device)


def _listed(device: int, request: int, entry: struct.Struct, *given: int) -> Iterator[tuple[int, ...]]:
    for index in count():
        question = struct.pack(f"{1 + len(given)}I", index, *given).ljust(entry.size, b"\0")
        try:
            yield entry.unpack(fcntl.ioctl(device, request, question))
        except OSError:  # How a driver ends a list.
            return


def modes(path: str) -> dict[str, list[str]]:
    """By pixel format, each size with its highest frame rate."""
    found: dict[str, list[str]] = {}
    with _opened(path) as device:
        for (code,) in _listed(device, LIST_FORMATS, FORMAT, CAPTURE):
            sizes = found[code.to_bytes(4, "little").decode(errors="replace").strip()] = []
            for kind, *sides in _listed(device, LIST_SIZES, SIZE, code):
                width, height = sides[:2] if kind == DISCRETE else sides[1::3]
                intervals = _listed(device, LIST_INTERVALS, INTERVAL, code, width, height)
                rate = max((frames / seconds for seconds, frames in intervals if seconds), default=0)
                sizes.append(f"{width}x{height}" + (f"@{rate:.3g}" if rate else ""))
    return found


def is_exclusive(path: str) -> bool:
    """Whether it claims to be a camera or an output, never both. Browsers skip one that claims both."""
    with _opened(path) as device:
        (claims,) = CAPABILITIES.unpack(fcntl.ioctl(device, QUERY_CAPABILITIES, bytes(CAPABILITIES.size)))
    return bool(claims & (CAPTURE | OUTPUT) != CAPTURE | OUTPUT)
