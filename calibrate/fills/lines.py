"""Filling a hole along straight lines, so that shelves, skirting and corners run through it unbent."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from calibrate import masks
from declutter_cam.arrays import Array, grow, size_of, window
from declutter_cam.jit import compiled

RUN = 10
"""How far past the rim a line is followed, to see whether the picture is constant along it."""
SPACING = np.radians(12)


@compiled
def _sweep(image: Array, known: Array, result: Array) -> None:
    """For each unknown pixel: its colour as read from the two ends of its row, and the doubt in that.

    `known` is 0 in the hole, 1 where the room shows and 2 where something else does.
    """
    height, width = known.shape
    ends, doubts, reached = np.zeros((2, 3), np.float32), np.zeros(2), np.zeros(2, np.int64)
    for y in range(height):
        x = 0
        while x < width:
            first = x
            while x < width and known[y, x] == 0:
                x += 1
            if x == first:
                x += 1
                continue
            for side in range(2):
                doubts[side], reached[side] = 0, 0
                for step in range(RUN):
                    column = x + step if side else first - 1 - step
                    if 0 <= column < width and known[y, column] == 1:
                        for channel in range(3):
                            if reached[side] == 0:
                                ends[side, channel] = image[y, column, channel]
                            doubts[side] += abs(image[y, column, channel] - ends[side, channel]) / 3
                        reached[side] += 1
            left, right, length = reached[0] > 3, reached[1] > 3, x - first
            mismatch = (
                abs(ends[0, 0] - ends[1, 0]) + abs(ends[0, 1] - ends[1, 1]) + abs(ends[0, 2] - ends[1, 2])
            ) / 3
            for column in range(first, x):
                along = (column - first + 0.5) / length
                if left and right:
                    doubt = 0.7 * mismatch + 0.6 * (doubts[0] / reached[0] + doubts[1] / reached[1]) + 0.015
                    result[y, column, 3] = np.log(doubt) + 0.3 * np.log(length + 40.0)
                elif left or right:
                    side = 0 if left else 1
                    travelled = length * (along if left else 1 - along)
                    result[y, column, 3] = np.log(2 * doubts[side] / reached[side] + 0.06) + 0.3 * np.log(
                        2 * travelled + 40
                    )
                    along = side
                else:
                    continue
                for channel in range(3):
                    result[y, column, channel] = (1 - along) * ends[0, channel] + along * ends[1, channel]


def _directions(image: Array, hole: Array, source: Array) -> list[tuple[float, float]]:
    """Angles to try, each with a handicap: none for the edges that run into the hole, some for the rest."""
    grey = cv2.GaussianBlur(image, (0, 0), 0.8).mean(2)
    clean = masks.narrowed(source, 2)
    across, down = (cv2.Scharr(grey, cv2.CV_32F, *order) * clean for order in ((1, 0), (0, 1)))
    cosine, sine = (cv2.GaussianBlur(each, (0, 0), 3) for each in (down**2 - across**2, -2 * across * down))
    near = masks.widened(hole, 16) & clean
    angles = np.radians(np.arange(0, 180, 0.5))
    bins = np.rint(np.degrees(np.arctan2(sine, cosine))[near]).astype(int) % 360
    votes = np.bincount(bins, np.minimum(np.hypot(across, down)[near], 1.0) ** 2, 360)
    votes = gaussian_filter1d(votes, 2.5, mode="wrap")
    peaks = np.flatnonzero(
        (votes == maximum_filter1d(votes, 9, mode="wrap")) & (votes > 0.12 * votes.max() + 0.003)
    )
    found = [
        (angles[peak], 0.25 * (1 - votes[peak] / votes.max()))
        for peak in peaks[np.argsort(-votes[peaks])[:10]]
    ]
    return [
        *found,
        (0, 0.2),
        (np.pi / 2, 0.15),
        *((angle, 0.75) for angle in np.arange(SPACING, 3.1, SPACING)),
    ]


def along_lines(smooth: Array, hole: Array, source: Array) -> Array:
    """Refill the hole of `smooth`, float32 RGB, from the directions whose two ends agree best."""
    crop = window(grow(masks.bounds(hole), 2 * RUN, size_of(hole)))
    image, gap = smooth[crop], hole[crop]
    # Two rings of pixels count as hole, so that turning the picture mixes nothing of it into the ends.
    known = np.where(masks.widened(gap, 1.5), 0, np.where(masks.narrowed(source[crop], 1), 1, 2)).astype(
        np.uint8
    )
    image = cv2.bilateralFilter(image, 7, 0.05, 3)  # Noise at a line's end would be drawn out into a streak.
    width, height = size_of(gap)
    total, weights = image * np.float64(1e-9), np.full((height, width, 1), 1e-9)
    for angle, handicap in _directions(image, gap, source[crop]):
        cosine, sine = abs(np.cos(angle)), abs(np.sin(angle))
        size = (int(width * cosine + height * sine) + 2, int(width * sine + height * cosine) + 2)
        turn = cv2.getRotationMatrix2D((width // 2, height // 2), np.degrees(angle), 1)
        turn[:, 2] += (size[0] // 2 - width // 2, size[1] // 2 - height // 2)
        turned = cv2.warpAffine(image, turn, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        result = np.dstack([turned, np.ones(turned.shape[:2], np.float32)])
        _sweep(turned, cv2.warpAffine(known, turn, size, flags=cv2.INTER_NEAREST, borderValue=(2,)), result)
        back = cv2.warpAffine(result, turn, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        # Neighbouring lines should agree on a direction, or the fill comes out streaked.
        doubt = cv2.GaussianBlur(back[..., 3] * gap, (0, 0), 2) / (
            cv2.GaussianBlur(gap * np.float32(1), (0, 0), 2) + 1e-6
        )
        weight = np.exp(-7.0 * (doubt + handicap), dtype=float)[..., None]
        total += weight * back[..., :3]
        weights += weight
    filled = smooth.copy()
    filled[crop][gap] = (total / weights)[gap]
    return filled
