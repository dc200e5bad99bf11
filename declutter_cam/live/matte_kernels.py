"""The matte's per-cell loops. Every array covers the thumbnail's grid; masks are uint8, 0 or 255."""

import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.jit import compiled, inlined

UNKNOWN, CONFIRMED, SAME, SHADED, DIFFERENT = range(5)
"""How a cell compares with the remembered room. A confirmed match is too good to be a coincidence."""
GLIMPSED, TRUSTED = 127, 255
"""How well a cell of the room is known: only from this stream, or from a calibrated plate."""
SAMPLES = tuple(
    (round(radius * np.sin(angle)), round(radius * np.cos(angle)))
    for radius, count in ((2.2, 4), (4, 8), (6.5, 8))
    for angle in (np.arange(count) + (radius > 6) / 2) * 2 * np.pi / count
)
"""Where an edge cell looks for sure colours."""
TRACED = 14
"""The `distance` within which a cell is taken for another one that has moved."""
AREA, CONTACT, BORDER, OUTLINED, MOVING, HELD, STRAY, HIDDEN = range(8)
"""The columns of `survey`'s table."""


@inlined
def distance(a: Array, ay: int, ax: int, b: Array, by: int, bx: int) -> int:
    """Between two cells' colours. Chroma counts double: shadows and noise disturb it least."""
    luma = abs(np.int32(a[0, ay, ax]) - np.int32(b[0, by, bx]))
    blue = abs(np.int32(a[1, ay, ax]) - np.int32(b[1, by, bx]))
    red = abs(np.int32(a[2, ay, ax]) - np.int32(b[2, by, bx]))
    return int(luma + 2 * (blue + red))


@compiled
def compare(live: Array, room: Array, known: Array, verdict: Array) -> None:
    """Judge each cell against the room. Edges get slack, since the least tremor changes them.

    It runs over flat planes without branches, which lets it vectorise.
    """
    real, width = np.float32, known.shape[1]
    y, u, v = live[0].ravel(), live[1].ravel(), live[2].ravel()
    room_y, room_u, room_v = room[0].ravel(), room[1].ravel(), room[2].ravel()
    padded = np.concatenate((room_y[:width], room_y, room_y[-width:]))
    above, left, right, below = padded[:], padded[width - 1 :], padded[width + 1 :], padded[2 * width :]
    seen, result = known.ravel(), verdict.ravel()
    for i in range(len(result)):
        level, blue, red = real(room_y[i]), real(room_u[i]) - real(128), real(room_v[i]) - real(128)
        now, now_blue, now_red = real(y[i]), real(u[i]) - real(128), real(v[i]) - real(128)
        gap = abs(now - level) + real(2) * (abs(now_blue - blue) + abs(now_red - red))
        slack = (abs(real(above[i]) - real(below[i])) + abs(real(left[i]) - real(right[i]))) * real(0.22)
        ratio = (now - real(8)) / max(level - real(8), real(1))
        tint = abs(now_blue - ratio * blue) + abs(now_red - ratio * red)
        telling = ((level > real(30)) & (level < real(233))) | (slack > real(3))
        confirmed = telling & (gap < max(real(7), real(5) + slack))
        same = gap < real(14) + slack
        shadow = (ratio > real(0.65)) & (ratio < real(1.25)) & (tint < real(9) + real(0.5) * slack)
        shaded = shadow | (gap < real(26) + slack)
        result[i] = (DIFFERENT - np.int32(confirmed) - np.int32(same) - np.int32(shaded)) * np.int32(
            seen[i] > 0
        )


@compiled
def survey(
    cells: Array,
    labels: Array,
    count: int,
    live: Array,
    room: Array,
    person: Array,
    motion: Array,
    history: Array,
    now: float,
    hidden: Array,
) -> Array:
    """Count, for each patch of change, the cells that speak for or against its belonging to a speaker.

    A real object is `OUTLINED`: it differs from what lies beside it now. A soft shadow is not, and neither
    is the ghost of something that the remembered room has and the real one lacks.
    """
    table = np.zeros((count, 8), np.int32)
    height, width = labels.shape
    for cell in cells:
        y, x = divmod(cell, width)
        label = labels[y, x]
        table[label, AREA] += 1
        table[label, HELD] += history[y, x] > now
        table[label, STRAY] += history[y, x] < -now
        table[label, HIDDEN] += hidden[y, x] > 0
        contact = False
        for dy, dx in ((0, 2), (0, -2), (2, 0), (-2, 0)):
            row, column = min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)
            if person[row, column]:
                contact = True
            elif labels[row, column] == 0:
                table[label, BORDER] += 1
                step = distance(live, y, x, live, row, column)
                table[label, OUTLINED] += 3 * step > distance(live, y, x, room, y, x)
        table[label, CONTACT] += contact
        table[label, MOVING] += motion[y, x] > 0 and not contact
    return table


@compiled
def settle(
    live: Array, room: Array, known: Array, prior: Array, zones: Array, undecided: Array, cover: Array
) -> None:
    """Give each of the `undecided` cells, by flat index, to the side that has a colour most like its own.

    `zones` is 0 in the sure room, 255 in the sure speaker, and in between along the edge.
    """
    height, width = known.shape
    luma, blue, red, zone = live[0].ravel(), live[1].ravel(), live[2].ravel(), zones.ravel()
    for cell in undecided:
        y, x = divmod(cell, width)
        own_y, own_u, own_v = np.int32(luma[cell]), np.int32(blue[cell]), np.int32(red[cell])
        # Past these distances, a colour is simply new to that side.
        to_person, to_room = (26, 90) if known[y, x] else (48, 90)
        for dy, dx in SAMPLES:
            other = np.uint64(min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1))
            gap = abs(own_y - luma[other]) + 2 * (abs(own_u - blue[other]) + abs(own_v - red[other]))
            to_person = min(to_person, gap + 255 - zone[other])
            to_room = min(to_room, gap + zone[other])
        if known[y, x]:
            to_room = min(to_room + (24 if known[y, x] == TRUSTED else 6), distance(live, y, x, room, y, x))
        vote = 0.9 * (to_room - to_person) / (to_room + to_person + 14.0) + 0.75 * (prior[y, x] / 255 - 0.5)
        cover[y, x] = min(max(0.5 + 2.0 * vote, 0.0), 1.0) * 255


@compiled
def trace(live: Array, last: Array, seeds: Array, cells: Array, reach: int, found: Array) -> None:
    """Mark the `cells`, by flat index, that have the colour that a nearby seed had in the `last` frame."""
    height, width = seeds.shape
    for cell in cells:
        y, x = divmod(cell, width)
        for row in range(max(y - reach, 0), min(y + reach + 1, height)):
            for column in range(max(x - reach, 0), min(x + reach + 1, width)):
                if seeds[row, column] and distance(live, y, x, last, row, column) < TRACED:
                    found[y, x] = 255
            if found[y, x]:
                break
