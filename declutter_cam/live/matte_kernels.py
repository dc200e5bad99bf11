"""The matte's per-cell loops. Every array covers the thumbnail's grid; masks are uint8, 0 or 255."""

import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.jit import compiled

UNKNOWN, CONFIRMED, SAME, SHADED, DIFFERENT = range(5)
"""How a cell compares with the remembered room. A confirmed match is too good to be a coincidence."""
GLIMPSED, TRUSTED = 127, 255
"""How well a cell of the room is known: only from this stream, or from a calibrated plate."""
AREA, CONTACT, BORDER, OUTLINED, MOVING, HELD, STRAY, HIDDEN = range(8)
"""The columns of `survey`'s table."""


@compiled
def distance(a: Array, ay: int, ax: int, b: Array, by: int, bx: int) -> int:
    """Between two cells' colours. Chroma counts double: shadows and noise disturb it least."""
    luma = abs(np.int32(a[0, ay, ax]) - np.int32(b[0, by, bx]))
    blue = abs(np.int32(a[1, ay, ax]) - np.int32(b[1, by, bx]))
    red = abs(np.int32(a[2, ay, ax]) - np.int32(b[2, by, bx]))
    return int(luma + 2 * (blue + red))


@compiled
def compare(live: Array, room: Array, known: Array, verdict: Array) -> None:
    """Judge each cell against the room. Edges get slack, since the least tremor changes them."""
    height, width = known.shape
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            if not known[y, x]:
                verdict[y, x] = UNKNOWN
                continue
            gap = distance(live, y, x, room, y, x)
            level = room[0, y, x]
            if gap < 7 and 30 < level < 233:
                verdict[y, x] = CONFIRMED
                continue
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            slack = (distance(room, above, x, room, below, x) + distance(room, y, left, room, y, right)) // 6
            if gap < 14 + slack:
                verdict[y, x] = CONFIRMED if slack > 2 and gap < 5 + slack else SAME
                continue
            ratio = (live[0, y, x] - 8.0) / max(level - 8.0, 1.0)
            tint = abs(live[1, y, x] - 128.0 - ratio * (room[1, y, x] - 128.0))
            tint += abs(live[2, y, x] - 128.0 - ratio * (room[2, y, x] - 128.0))
            if gap < 26 + slack or (0.65 < ratio < 1.25 and tint < 9 + slack / 2):
                verdict[y, x] = SHADED
            else:
                verdict[y, x] = DIFFERENT


@compiled
def survey(
    labels: Array, count: int, live: Array, room: Array, person: Array, motion: Array, history: Array, hidden: Array
) -> Array:
    """Count, for each patch of change, the cells that speak for or against its belonging to a speaker.

    A real object is `OUTLINED`: it differs from what lies beside it now. A soft shadow is not, and neither
    is the ghost of something that the remembered room has and the real one lacks.
    """
    table = np.zeros((count, 8), np.int32)
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label == 0:
                continue
            table[label, AREA] += 1
            table[label, HELD] += history[y, x] > 0
            table[label, STRAY] += history[y, x] < 0
            table[label, HIDDEN] += hidden[y, x] > 0
            contact = False
            for dy, dx in ((0, 2), (0, -2), (2, 0), (-2, 0)):
                row, column = min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)
                if person[row, column]:
                    contact = True
                elif labels[row, column] == 0:
                    table[label, BORDER] += 1
                    step = distance(live, y, x, live, row, column)
                    table[label, OUTLINED] += 2 * step > distance(live, y, x, room, y, x)
            table[label, CONTACT] += contact
            table[label, MOVING] += motion[y, x] > 0 and not contact
    return table


@compiled
def settle(live: Array, room: Array, known: Array, prior: Array, inner: Array, outer: Array, cover: Array) -> None:
    """Between `inner` and `outer`, give each cell to the side that has a colour most like its own."""
    height, width = known.shape
    for y in range(height):
        for x in range(width):
            if inner[y, x] or not outer[y, x]:
                cover[y, x] = inner[y, x]
                continue
            # Past these distances, a colour is simply new to that side.
            to_person, to_room = (26, 90) if known[y, x] else (48, 90)
            for row in range(max(y - 6, y % 2), min(y + 7, height), 2):
                for column in range(max(x - 6, x % 2), min(x + 7, width), 2):
                    if inner[row, column]:
                        to_person = min(to_person, distance(live, y, x, live, row, column))
                    elif not outer[row, column]:
                        to_room = min(to_room, distance(live, y, x, live, row, column))
            if known[y, x]:
                to_room = min(to_room + (24 if known[y, x] == TRUSTED else 6), distance(live, y, x, room, y, x))
            vote = 0.9 * (to_room - to_person) / (to_room + to_person + 14.0) + 0.75 * (prior[y, x] / 255 - 0.5)
            cover[y, x] = min(max(0.5 + 2.0 * vote, 0.0), 1.0) * 255
