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
from declutter_cam.live.cells import above, square
from declutter_cam.live.edge_blend import (
    BACK,
    COVER,
    DETAIL,
    DOUBT,
    FRONT,
    LANES,
    LOWER,
    SLOTS,
    TERMS,
    UPPER,
    Planes,
    blend_blocks,
)
from declutter_cam.live.matte import Matte
from declutter_cam.live.matte_kernels import TRUSTED

PURITY = (np.linspace(0, 1, 256) ** 6 + 1e-9).astype(np.float32)
"""By its share of one side, a cell's weight in that side's colour. Those on the edge count for little."""
EDGE, SPEAKER = 1, 255
"""What a square between four cell centres holds, if not just the room."""
Cells = tuple[Array, Array, Array, Array, Array]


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
                    weight = PURITY[np.uint8(soft[row, column] if side == FRONT else 255 - soft[row, column])]
                    level = np.float32(thumb[0, row, column])
                    total, luma, squares = total + weight, luma + weight * level, squares + weight * level**2
                    blue, red = blue + weight * thumb[1, row, column], red + weight * thumb[2, row, column]
        terms[side], terms[side + 1], terms[side + 2] = luma / total, blue / total, red / total
        spread = max(squares / total - terms[side] * terms[side], np.float32(0))
        terms[DOUBT] = 120 + spread if side == FRONT else terms[DOUBT] + 4 * spread
    terms[COVER] = cover[y, x] / 255
    terms[DETAIL] = known[y, x] == TRUSTED


@inlined
def _load_terms(terms: Array, rows: tuple[int, int], blocks: Array, across: float, work: Array) -> None:
    """Interpolate two rows of cells' terms at some columns of blocks."""
    last = terms.shape[1] - 1
    for lane in range(len(blocks)):
        place = (blocks[lane] + 0.5) * across + 0.5
        square = int(place)
        left, right, share = max(square - 1, 0), min(square, last), np.float32(place - square)
        for side, first in ((rows[0] % 2, UPPER), (rows[1] % 2, LOWER)):
            for term in range(TERMS):
                low = terms[side, left, term]
                work[(first + term) * LANES + lane] = low + share * (terms[side, right, term] - low)


@compiled
def _starts(cells: int, step: float, blocks: int) -> Array:
    """Along one axis: the first block of each square, and then the end."""
    starts = np.full(cells + 2, blocks)
    for index in range(cells + 1):
        starts[index] = min(max(int(np.ceil((index - 0.5) / step - 0.5)), 0), blocks)
    return starts


@inlined
def _copy(source: Array, target: Array, row: int, first: int, last: int) -> None:
    pixels, copy = source[row, first:last], target[row, first:last]
    for index in range(len(pixels)):
        copy[index] = pixels[index]


@inlined
def _copy_blocks(source: Planes, target: Planes, row: int, first: int, last: int) -> None:
    _copy(source[0], target[0], 2 * row, 2 * first, 2 * last)
    _copy(source[0], target[0], min(2 * row + 1, len(source[0]) - 1), 2 * first, 2 * last)
    _copy(source[1], target[1], row, first, last)
    _copy(source[2], target[2], row, first, last)


@compiled
def _paste(source: Planes, target: Planes, detail: Array, cells: Cells, squares: Array) -> None:
    rows, columns = cells[-1].shape
    across, down = 2 * columns / source[0].shape[1], 2 * rows / len(source[0])
    grid = (_starts(columns, across, source[1].shape[1]), _starts(rows, down, len(source[1])), across, down)
    buffers = (
        np.empty(source[1].shape[1], np.int64),
        np.ones(SLOTS * LANES, np.float32),
        np.zeros((2, columns, TERMS), np.float32),
        np.full((2, columns), -1),
    )
    _walk(source, target, detail, cells, squares, grid, buffers)


@inlined
def _walk(
    source: Planes,
    target: Planes,
    detail: Array,
    cells: Cells,
    squares: Array,
    grid: tuple[Array, Array, float, float],
    buffers: tuple[Array, Array, Array, Array],
) -> None:
    """Through the squares between cell centres, in blocks of 2×2 pixels that share their chroma."""
    thumb, room, known, cover, soft = cells
    (starts, tops, across, down), (edge, work, terms, estimated) = grid, buffers
    rows, columns = soft.shape
    for band in range(rows + 1):
        top, bottom, count, end, kinds = max(band - 1, 0), min(band, rows - 1), 0, 0, squares[band]
        while end <= columns:
            first, kind = end, kinds[end]
            while end <= columns and kinds[np.uint64(end)] == kind:
                end += 1
            if kind == SPEAKER:
                for block in range(tops[band], tops[band + 1]):
                    _copy_blocks(source, target, block, starts[first], starts[end])
            elif kind:
                for y in range(top, bottom + 1):
                    for x in range(max(first - 1, 0), min(end, columns)):
                        if estimated[y % 2, x] != y:
                            estimated[y % 2, x] = y
                            _estimate(thumb, room, known, cover, soft, y, x, terms[y % 2, x])
                for column in range(starts[first], starts[end]):
                    edge[count], count = column, count + 1
        for first in range(0, count, LANES):
            blocks = edge[first : min(first + LANES, count)]
            _load_terms(terms, (top, bottom), blocks, across, work)
            for block in range(tops[band], tops[band + 1]):
                blend_blocks(source, target, detail, block, blocks, (block + 0.5) * down + 0.5 - band, work)


def paste_speaker(
    frame: Frame, room: Frame, thumb: Array, matte: Matte, detail: Array, wanted: Array
) -> None:
    """Draw the speaker of `frame` over `room`, in place, within the cells that are `wanted`.

    `detail` is the real room's luma at the frame's size, less what the thumbnail holds of it, plus 128.
    """
    cells = (thumb, matte.memory.room, matte.memory.known, matte.cover, cv2.blur(matte.cover, (3, 3)))
    cover, wanted = (
        cv2.copyMakeBorder(each, 1, 0, 1, 0, cv2.BORDER_REPLICATE) for each in (matte.cover, wanted)
    )
    least, most = (extreme(cover, square(2), anchor=(0, 0)) for extreme in (cv2.erode, cv2.dilate))
    _paste(
        frame.planes,
        room.planes,
        detail,
        cells,
        (above(least, 254) | (above(most, 0) & np.uint8(EDGE))) & wanted,
    )
