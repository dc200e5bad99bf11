"""Putting the speaker on top, with edges found again at full resolution.

Near the matte's edge, a pixel's alpha is its place on the line from the room's colour to the nearby
speaker's, and the room's share of it is swapped for the new backdrop, which leaves no fringe. The two
colours are estimated on the thumbnail's grid; a profile adds the room's fine detail. Away from the edge,
rows are copied or skipped.
"""

import cv2
import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.frame import Frame
from declutter_cam.jit import compiled, inlined
from declutter_cam.live.matte import Matte
from declutter_cam.live.matte_kernels import TRUSTED

Planes = tuple[Array, Array, Array]
ROOM, SPEAKER, EDGE = 0, 1, 2
"""What a square between four cell centres holds."""
FRONT, BACK, COVER, DOUBT, DETAIL, TERMS = 0, 3, 6, 7, 8, 9
"""A cell's terms: the speaker's YUV, the room's YUV, the matte, the squared colour
difference below which the matte is believed over the colours, and whether the plate's detail still holds."""


@inlined
def _estimate(
    thumb: Array, room: Array, known: Array, cover: Array, soft: Array, y: int, x: int, terms: Array
) -> None:
    height, width = cover.shape
    for side in (FRONT, BACK):
        total = luma = blue = red = squares = np.float32(0)
        if side == BACK and known[y, x]:
            total, luma, blue, red = (
                np.float32(1),
                np.float32(room[0, y, x]),
                np.float32(room[1, y, x]),
                np.float32(room[2, y, x]),
            )
            squares = luma * luma
        else:
            for row in range(np.uint64(max(y - 2, 0)), np.uint64(min(y + 3, height))):
                for column in range(np.uint64(max(x - 2, 0)), np.uint64(min(x + 3, width))):
                    # Cells on the edge itself mix both colours, and count for little.
                    share = np.float32(
                        soft[row, column] if side == FRONT else 255 - soft[row, column]
                    ) / np.float32(255)
                    weight = (share * share) * (share * share) * (share * share) + np.float32(1e-9)
                    level = np.float32(thumb[0, row, column])
                    total, luma, squares = (
                        total + weight,
                        luma + weight * level,
                        squares + weight * level * level,
                    )
                    blue, red = blue + weight * thumb[1, row, column], red + weight * thumb[2, row, column]
        terms[side], terms[side + 1], terms[side + 2] = luma / total, blue / total, red / total
        spread = max(squares / total - terms[side] * terms[side], np.float32(0))
        terms[DOUBT] = 120 + spread if side == FRONT else terms[DOUBT] + 4 * spread
    terms[COVER] = cover[y, x] / 255
    terms[DETAIL] = known[y, x] == TRUSTED


@inlined
def _mixed(level: np.float32, under: np.float32, step: np.float32, alpha: np.float32) -> np.float32:
    """`level` over `under`, less the old room's share. Where the room is unedited, nothing changes."""
    gap = level - under
    fringe = min(max((np.float32(1) - alpha) * step, -abs(gap)), abs(gap))
    return min(max(under + alpha * (gap + fringe) + np.float32(0.5), np.float32(0)), np.float32(255))


@inlined
def _blend(
    source: Planes,
    target: Planes,
    detail: Array,
    ends: Array,
    across: float,
    row: int,
    first: int,
    last: int,
    origin: int,
) -> None:
    """A run of 2×2 blocks on the edge, with terms that change linearly from `ends[0]` to `ends[1]`."""
    zero, one, half = np.float32(0), np.float32(1), np.float32(0.5)
    luma, new_luma = source[0], target[0]
    for column in range(np.uint64(first), np.uint64(last)):
        t = np.float32((column + 0.5) * across + 0.5 - origin)
        s = one - t
        front_y, back_y = s * ends[0, 0] + t * ends[1, 0], s * ends[0, 3] + t * ends[1, 3]
        back_u, back_v = s * ends[0, 4] + t * ends[1, 4], s * ends[0, 5] + t * ends[1, 5]
        step_u, step_v = s * ends[0, 1] + t * ends[1, 1] - back_u, s * ends[0, 2] + t * ends[1, 2] - back_v
        u, v = np.float32(source[1][row, column]), np.float32(source[2][row, column])
        cover, doubt = s * ends[0, COVER] + t * ends[1, COVER], s * ends[0, DOUBT] + t * ends[1, DOUBT]
        along = np.float32(2) * ((u - back_u) * step_u + (v - back_v) * step_v) + doubt * cover
        length = np.float32(2) * (step_u * step_u + step_v * step_v) + doubt
        # The matte bounds the colours' verdict, so that alpha meets 0 and 1 smoothly at the band's two sides.
        bound = np.float32(4) * cover
        least, most = max(bound - np.float32(3), zero), min(bound, one)
        detailed = s * ends[0, DETAIL] + t * ends[1, DETAIL]
        total = count = zero
        for y in range(np.uint64(2 * row), np.uint64(min(2 * row + 2, luma.shape[0]))):
            for x in range(column + column, np.uint64(min(2 * column + 2, luma.shape[1]))):
                level, under = np.float32(luma[y, x]), np.float32(new_luma[y, x])
                behind = back_y + detailed * (np.float32(detail[y, x]) - np.float32(128))
                step = front_y - behind
                alpha = (along + (level - behind) * step) / (length + step * step)
                alpha = min(max((alpha - half) * np.float32(1.15) + half, least), most)
                new_luma[y, x] = _mixed(level, under, step, alpha)
                total, count = total + alpha, count + one
        alpha = total / count
        for plane, level, step in ((target[1], u, step_u), (target[2], v, step_v)):
            under = np.float32(plane[row, column])
            plane[row, column] = _mixed(level, under, step, alpha)


@inlined
def _copy(source: Array, target: Array, row: int, first: int, last: int) -> None:
    pixels, copy = source[row, first:last], target[row, first:last]
    for index in range(len(pixels)):
        copy[index] = pixels[index]


@compiled
def _paste(
    source: Planes,
    target: Planes,
    detail: Array,
    cells: tuple[Array, Array, Array, Array, Array],
    wanted: Array,
    span: tuple[int, int],
) -> None:
    """Walk the squares between cell centres, in blocks of 2×2 pixels that share their chroma."""
    thumb, room, known, cover, soft = cells
    rows, columns = soft.shape
    height, width = source[0].shape
    blocks_down, blocks_across = source[1].shape
    across, down = 2 * columns / width, 2 * rows / height
    starts = np.empty(columns + 2, np.int64)
    for column in range(columns + 1):
        starts[column] = min(max(int(np.ceil((column - 0.5) / across - 0.5)), 0), blocks_across)
    starts[columns + 1] = blocks_across
    runs, count = np.empty((columns + 1, 3), np.int64), 0
    terms, estimated = np.empty((2, columns, TERMS), np.float32), np.full((2, columns), -1)
    ends, current = np.empty((2, TERMS), np.float32), -2
    for block in range(blocks_down):
        place = (block + 0.5) * down - 0.5
        whole = int(np.floor(place))
        top, bottom = min(max(whole, 0), rows - 1), min(whole + 1, rows - 1)
        if whole != current:
            current, count = whole, 0
            for square in range(span[0], span[1]):
                left, right = max(square - 1, 0), min(square, columns - 1)
                total = (
                    np.int32(cover[top, left])
                    + cover[top, right]
                    + cover[bottom, left]
                    + cover[bottom, right]
                )
                if total == 0 or not wanted[top, left]:
                    continue
                kind = SPEAKER if total == 1020 else EDGE
                if (
                    kind == SPEAKER
                    and count
                    and runs[count - 1, 0] == SPEAKER
                    and runs[count - 1, 2] == square
                ):
                    runs[count - 1, 2] += 1
                    continue
                runs[count, 0], runs[count, 1], runs[count, 2] = kind, square, square + 1
                count += 1
                for y, x in ((top, left), (top, right), (bottom, left), (bottom, right)):
                    if kind == EDGE and estimated[y % 2, x] != y:
                        estimated[y % 2, x] = y
                        _estimate(thumb, room, known, cover, soft, y, x, terms[y % 2, x])
        lower = np.float32(place - whole)
        for run in range(count):
            square, first, last = runs[run, 1], starts[runs[run, 1]], starts[runs[run, 2]]
            if runs[run, 0] == SPEAKER:
                _copy(source[0], target[0], 2 * block, 2 * first, 2 * last)
                _copy(source[0], target[0], min(2 * block + 1, height - 1), 2 * first, 2 * last)
                _copy(source[1], target[1], block, first, last)
                _copy(source[2], target[2], block, first, last)
                continue
            for end in range(2):
                column = min(max(square - 1 + end, 0), columns - 1)
                for term in range(TERMS):
                    upper = terms[top % 2, column, term]
                    ends[end, term] = upper + lower * (terms[bottom % 2, column, term] - upper)
            _blend(source, target, detail, ends, across, block, first, last, square)


def paste_speaker(
    frame: Frame, room: Frame, thumb: Array, matte: Matte, detail: Array, wanted: Array
) -> None:
    """Draw the speaker of `frame` over `room`, in place, within the cells that are `wanted`.

    `detail` is the real room's luma at the frame's size, less what the thumbnail holds of it, plus 128.
    """
    cells = (thumb, matte.memory.room, matte.memory.known, matte.cover, cv2.blur(matte.cover, (3, 3)))
    left, _, width, _ = cv2.boundingRect(cv2.min(matte.cover, wanted))
    _paste(
        frame.planes,
        room.planes,
        detail,
        cells,
        wanted,
        (max(left - 1, 0), min(left + width + 2, wanted.shape[1] + 1)),
    )
