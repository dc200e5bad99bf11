"""Thin lines drawn on through a fill: the joints between tiles, panels and doors.

They are too narrow to be surfaces, and too faint for the other fills to carry far.
"""

from itertools import combinations

import cv2
import numpy as np
from scipy.signal import find_peaks

from calibrate import masks
from calibrate.tensors import to_bytes
from calibrate.vectors import lengths
from declutter_cam.arrays import Array

FAINTEST, RUN, MOST_ENDS = 0.014, 18, 24
"""The least depth of a line in RGB of 0..1, and how far it must run on both sides of the hole."""
ACROSS = np.arange(-3, 3.1, 0.5)


def _sampled(image: Array, points: Array) -> Array:
    return cv2.remap(image, points.astype(np.float32), None, cv2.INTER_LINEAR)


def _ends(depth: Array, hole: Array, source: Array) -> list[Array]:
    """Where lines cross a path just outside the hole, (x, y), deepest first."""
    found = []
    for outline in cv2.findContours(masks.widened(hole, 3).astype(np.uint8), cv2.RETR_LIST, 1)[0]:
        path: Array = outline[:, 0]
        along = np.pad((depth * source)[path[:, 1], path[:, 0]], 3, "wrap")
        for peak in find_peaks(along, max(FAINTEST, 3 * np.median(along)), distance=4)[0] - 3:
            if 0 <= peak < len(path):
                near = path.take(range(peak - 1, peak + 2), 0, mode="wrap")
                found.append((along[peak + 3], np.average(near, 0, along[peak + 2 : peak + 5] ** 2)))
    return [point for _, point in sorted(found, key=lambda each: -each[0])[:MOST_ENDS]]


def _section(relief: Array, source: Array, start: Array, heading: Array) -> Array | None:
    """The colours across the line that leads away from `start`, if one does."""
    points = start + np.arange(RUN)[:, None, None] * heading + ACROSS[:, None] * heading[::-1] * (1, -1)
    rows = _sampled(relief, points)[_sampled(source, points).min(1) > 0.9]
    if len(rows) < 0.6 * RUN:
        return None
    section: Array = np.median(rows, 0)
    energy, depth = np.square(section).sum(), lengths(section[None])[0]
    steady = np.percentile((rows * section).sum((1, 2)), 15) > 0.5 * energy
    central = abs(ACROSS[depth.argmax()]) <= 1 and depth.max() > 0.8 * FAINTEST
    return section if steady and central and np.square(rows - section).sum((1, 2)).mean() < energy else None


def _likeliest(relief: Array, source: Array, start: Array, heading: Array) -> Array | None:
    """The same, allowing for the slight bend that a lens gives to a straight line."""
    headings = (heading + turn * heading[::-1] * (1, -1) for turn in (0, -0.07, 0.07))
    sections = (_section(relief, source, start, each) for each in headings)
    return next((each for each in sections if each is not None), None)


def missing_joints(filled: Array, hole: Array, source: Array) -> Array:
    """What to add to a filled picture, so that lines which face each other across the hole are joined."""
    soft = cv2.GaussianBlur(filled, (0, 0), 0.5)
    ground = cv2.medianBlur(to_bytes(soft), 9) / np.float32(255)
    relief, known, change = soft - ground, source.astype(np.float32), np.zeros_like(filled)
    places = np.argwhere(hole)[:, ::-1]
    ends, joined = _ends(lengths(relief), hole, source), set[int]()
    for (one, first), (two, last) in combinations(enumerate(ends), 2):
        span = np.linalg.norm(last - first)
        # A line runs away from the hole, not along its rim.
        if span < 12 or {one, two} & joined or not hole[*np.rint((first + last) / 2).astype(int)[::-1]]:
            continue
        heading = (last - first) / span
        if (before := _likeliest(relief, known, first, -heading)) is None:
            continue
        after = _likeliest(relief, known, last, heading)
        if after is None or (before[::-1] * after).sum() < 0.6 * np.linalg.norm(before) * np.linalg.norm(
            after
        ):
            continue
        joined |= {one, two}
        along, side = (places - first) @ heading / span, (places - first) @ (heading[::-1] * (1, -1))
        on = (np.abs(side) < 3) & (along > 0) & (along < 1)
        if not on.any():
            continue
        x, y = places[on].T
        wanted = _sampled(np.stack([before[::-1], after]), np.stack([2 * side[on] + 6, along[on]], 1)[None])[
            0
        ]
        # The line passes behind whatever else the fill has put in its way.
        grounds = _sampled(ground, np.array([[first, last]]))[0]
        foreign = np.linalg.norm(
            ground[y, x] - grounds[0] - along[on, None] * (grounds[1] - grounds[0]), axis=1
        )
        weight = np.minimum(3 - np.abs(side[on]), 1) * np.clip(2 - foreign / 0.1, 0, 1)
        change[y, x] = weight[:, None] * (wanted - relief[y, x])
    return change
