"""Solving alpha along the speaker's edge, for a row of 2×2 blocks at a time.

The blocks lie scattered along the row. They are gathered into the lanes of one flat buffer, whose fixed
layout lets the compiler solve eight of them at once.
"""

import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.jit import inlined

Planes = tuple[Array, Array, Array]
FRONT, BACK, COVER, DOUBT, DETAIL, TERMS = 0, 3, 6, 7, 8, 9
"""A cell's terms: the speaker's YUV, the room's YUV, the matte, the squared colour
difference below which the matte is believed over the colours, and whether the plate's detail still holds."""
LANES = 64
UPPER, LOWER, LIVE, UNDER, FINE, SLOTS = 0, 9, 18, 24, 30, 34
"""The buffer's rows: the terms of the cells above and below; a block's four lumas and two chromas, in the
camera's frame and in the backdrop; and the plate's detail at those lumas."""
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


@inlined
def _at(slot: int, lane: np.uint64) -> np.uint64:
    return np.uint64(slot * LANES) + lane


@inlined
def _term(work: Array, term: int, lane: np.uint64, lower: np.float32) -> np.float32:
    upper = work[_at(UPPER + term, lane)]
    return np.float32(upper + lower * (work[_at(LOWER + term, lane)] - upper))


@inlined
def _mix(work: Array, pixel: int, lane: np.uint64, step: np.float32, alpha: np.float32) -> None:
    """The camera over the backdrop, less the old room's share. An unedited room stays as it is."""
    under = work[_at(UNDER + pixel, lane)]
    gap = work[_at(LIVE + pixel, lane)] - under
    fringe = min(max((ONE - alpha) * step, -abs(gap)), abs(gap))
    work[_at(UNDER + pixel, lane)] = min(max(under + alpha * (gap + fringe) + HALF, ZERO), np.float32(255))


@inlined
def _mix_luma(work: Array, pixel: int, lane: np.uint64, block: tuple[np.float32, ...]) -> np.float32:
    """Returns the pixel's alpha."""
    front, back, detailed, along, length, least, most = block
    behind = back + detailed * (work[_at(FINE + pixel, lane)] - np.float32(128))
    step = front - behind
    alpha = (along + (work[_at(LIVE + pixel, lane)] - behind) * step) / (length + step * step)
    alpha = min(max((alpha - HALF) * np.float32(1.15) + HALF, least), most)
    _mix(work, pixel, lane, step, alpha)
    return np.float32(alpha)


@inlined
def _solve(work: Array, count: int, lower: np.float32) -> None:
    for index in range((count + 7) // 8 * 8):
        lane = np.uint64(index)
        back_u, back_v = _term(work, BACK + 1, lane, lower), _term(work, BACK + 2, lane, lower)
        step_u, step_v = (
            _term(work, FRONT + 1, lane, lower) - back_u,
            _term(work, FRONT + 2, lane, lower) - back_v,
        )
        cover, doubt = _term(work, COVER, lane, lower), _term(work, DOUBT, lane, lower)
        along = (work[_at(LIVE + 4, lane)] - back_u) * step_u + (work[_at(LIVE + 5, lane)] - back_v) * step_v
        # The matte bounds the colours' verdict, so that alpha meets 0 and 1 smoothly at the band's two sides.
        bound = np.float32(4) * cover
        block = (
            _term(work, FRONT, lane, lower),
            _term(work, BACK, lane, lower),
            _term(work, DETAIL, lane, lower),
            np.float32(2) * along + doubt * cover,
            np.float32(2) * (step_u * step_u + step_v * step_v) + doubt,
            max(bound - np.float32(3), ZERO),
            min(bound, ONE),
        )
        total = _mix_luma(work, 0, lane, block) + _mix_luma(work, 1, lane, block)
        total += _mix_luma(work, 2, lane, block) + _mix_luma(work, 3, lane, block)
        _mix(work, 4, lane, step_u, total * np.float32(0.25))
        _mix(work, 5, lane, step_v, total * np.float32(0.25))


@inlined
def _gather(upper: Array, lower: Array, blocks: Array, work: Array, slot: int) -> None:
    last = np.uint64(len(upper) - 1)
    for index in range(len(blocks)):
        lane, left = np.uint64(index), np.uint64(2 * blocks[index])
        right = min(left + np.uint64(1), last)
        work[_at(slot, lane)], work[_at(slot + 1, lane)] = upper[left], upper[right]
        work[_at(slot + 2, lane)], work[_at(slot + 3, lane)] = lower[left], lower[right]


@inlined
def blend_blocks(
    source: Planes, target: Planes, detail: Array, row: int, blocks: Array, lower: float, work: Array
) -> None:
    """Draw up to `LANES` blocks of a row, whose terms are in `work`. `lower` is the lower cells' weight."""
    first, second = 2 * row, min(2 * row + 1, len(detail) - 1)
    above, below, blue, red = target[0][first], target[0][second], target[1][row], target[2][row]
    _gather(source[0][first], source[0][second], blocks, work, LIVE)
    _gather(above, below, blocks, work, UNDER)
    _gather(detail[first], detail[second], blocks, work, FINE)
    for index in range(len(blocks)):
        lane, column = np.uint64(index), np.uint64(blocks[index])
        work[_at(LIVE + 4, lane)], work[_at(LIVE + 5, lane)] = source[1][row, column], source[2][row, column]
        work[_at(UNDER + 4, lane)], work[_at(UNDER + 5, lane)] = blue[column], red[column]
    _solve(work, len(blocks), np.float32(lower))
    for index in range(len(blocks)):
        lane, column = np.uint64(index), np.uint64(blocks[index])
        left, right = column + column, min(column + column + np.uint64(1), np.uint64(len(above) - 1))
        above[left], above[right] = work[_at(UNDER, lane)], work[_at(UNDER + 1, lane)]
        below[left], below[right] = work[_at(UNDER + 2, lane)], work[_at(UNDER + 3, lane)]
        blue[column], red[column] = work[_at(UNDER + 4, lane)], work[_at(UNDER + 5, lane)]
