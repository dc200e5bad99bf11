"""Putting the speaker on top, with edges found again at full resolution.

Near the matte's edge, alpha is a linear function of a pixel's colour: its place on the line from the
nearby room's colour to the nearby speaker's. The function is fitted on the thumbnail's grid and
interpolated, as in a guided filter. Away from the edge, rows are copied or skipped.
"""

import cv2
import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.frame import Frame
from declutter_cam.jit import compiled

ROOM, SPEAKER, EDGE = 0, 1, 2


@compiled
def _fit(thumb: Array, cover: Array, soft: Array, lines: Array) -> None:
    """For each cell, `lines` gets alpha's weights for Y, U and V, its offset, and the softened cover."""
    height, width = cover.shape
    sums = np.empty((2, 4), np.float32)
    for y in range(height):
        for x in range(width):
            share = np.float32(soft[y, x] / 255)
            lines[y, x, 0] = lines[y, x, 1] = lines[y, x, 2] = 0
            lines[y, x, 3] = lines[y, x, 4] = share
            if soft[y, x] == 0 or soft[y, x] == 255:
                continue
            sums[:] = 0
            for row in range(max(y - 2, 0), min(y + 3, height)):
                for column in range(max(x - 2, 0), min(x + 3, width)):
                    side = 1 if cover[row, column] > 127 else 0
                    # Cells on the edge itself mix both colours, and count for little.
                    weight = np.float32(abs(soft[row, column] / 127.5 - 1) ** 3 + 0.01)
                    for channel in range(3):
                        sums[side, channel] += weight * thumb[channel, row, column]
                    sums[side, 3] += weight
            offset, spread = 0.0, 0.0
            if sums[0, 3] > 0 and sums[1, 3] > 0:
                for channel in range(3):
                    room = sums[0, channel] / sums[0, 3]
                    step = sums[1, channel] / sums[1, 3] - room
                    lines[y, x, channel] = step
                    offset -= step * room
                    spread += step * step
            # Where the two colours are alike, the matte's own value takes over.
            doubt = 300.0
            for channel in range(3):
                lines[y, x, channel] /= spread + doubt
            lines[y, x, 3] = (offset + doubt * cover[y, x] / 255) / (spread + doubt)


@compiled
def _paste(
    source: tuple[Array, Array, Array], target: tuple[Array, Array, Array], soft: Array, lines: Array, wanted: Array
) -> None:
    """Walk the squares between cell centres, in blocks of 2×2 pixels that share their chroma."""
    rows, columns = soft.shape
    height, width = source[0].shape
    blocks_down, blocks_across = source[1].shape
    across, down = 2 * columns / width, 2 * rows / height
    starts = np.empty(columns + 2, np.int64)
    for column in range(columns + 1):
        starts[column] = min(max(int(np.ceil((column - 0.5) / across - 0.5)), 0), blocks_across)
    starts[columns + 1] = blocks_across
    kinds = np.empty(columns + 2, np.uint8)
    ends = np.empty((2, 5), np.float32)
    last_top = -2
    for block_y in range(blocks_down):
        place = (block_y + 0.5) * down - 0.5
        whole = int(np.floor(place))
        top, bottom = min(max(whole, 0), rows - 1), min(whole + 1, rows - 1)
        if whole != last_top:
            last_top = whole
            for square in range(columns + 1):
                left, right = max(square - 1, 0), min(square, columns - 1)
                total = np.int32(soft[top, left]) + soft[top, right] + soft[bottom, left] + soft[bottom, right]
                kinds[square] = ROOM if total == 0 or not wanted[top, left] else SPEAKER if total == 1020 else EDGE
            kinds[columns + 1] = ROOM
        lower = np.float32(place - whole)
        y0, y1 = 2 * block_y, min(2 * block_y + 1, height - 1)
        square = 0
        while square <= columns:
            first = square
            square += 1
            if kinds[first] == SPEAKER:
                while kinds[square] == SPEAKER:
                    square += 1
                for plane, row, scale in ((0, y0, 2), (0, y1, 2), (1, block_y, 1), (2, block_y, 1)):
                    pixels = source[plane][row, scale * starts[first] : scale * starts[square]]
                    copy = target[plane][row, scale * starts[first] : scale * starts[square]]
                    for index in range(len(pixels)):
                        copy[index] = pixels[index]
            elif kinds[first] == EDGE:
                for end in range(2):
                    column = min(max(first - 1 + end, 0), columns - 1)
                    for term in range(5):
                        upper = lines[top, column, term]
                        ends[end, term] = upper + lower * (lines[bottom, column, term] - upper)
                for block_x in range(starts[first], starts[square]):
                    along = np.float32((block_x + 0.5) * across + 0.5 - first)
                    _blend(source, target, ends, along, block_y, block_x)


@compiled
def _blend(
    source: tuple[Array, Array, Array], target: tuple[Array, Array, Array], ends: Array, along: float, row: int, column: int
) -> None:
    """One 2×2 block on the edge."""
    one, half = np.float32(1), np.float32(0.5)
    back = one - along
    u, v = np.float32(source[1][row, column]), np.float32(source[2][row, column])
    slope = back * ends[0, 0] + along * ends[1, 0]
    base = back * (ends[0, 1] * u + ends[0, 2] * v + ends[0, 3]) + along * (ends[1, 1] * u + ends[1, 2] * v + ends[1, 3])
    # The matte bounds the colour's verdict, so that alpha meets 0 and 1 smoothly at the band's two sides.
    bound = np.float32(4) * (back * ends[0, 4] + along * ends[1, 4])
    least, most = max(bound - np.float32(3), np.float32(0)), min(bound, one)
    total, count = np.float32(0), np.float32(0)
    for y in range(2 * row, min(2 * row + 2, source[0].shape[0])):
        for x in range(2 * column, min(2 * column + 2, source[0].shape[1])):
            luma, under = np.float32(source[0][y, x]), np.float32(target[0][y, x])
            alpha = min(max((base + slope * luma - half) * np.float32(1.7) + half, least), most)
            target[0][y, x] = np.uint8(under + alpha * (luma - under) + half)
            total += alpha
            count += one
    alpha = total / count
    under_u, under_v = np.float32(target[1][row, column]), np.float32(target[2][row, column])
    target[1][row, column] = np.uint8(under_u + alpha * (u - under_u) + half)
    target[2][row, column] = np.uint8(under_v + alpha * (v - under_v) + half)


def paste_speaker(frame: Frame, room: Frame, thumb: Array, cover: Array, wanted: Array) -> None:
    """Draw the speaker of `frame` over `room`, in place, within the cells that are `wanted`."""
    soft = cv2.blur(cover, (3, 3))
    lines = np.empty((*cover.shape, 5), np.float32)
    _fit(thumb, cover, soft, lines)
    _paste(frame.planes, room.planes, soft, lines, wanted)
