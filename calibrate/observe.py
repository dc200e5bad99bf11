"""From a few seconds of frames to a clean plate of the room and a view with the speaker in it."""

from collections.abc import Iterable

import cv2
import numpy as np

from calibrate import masks
from declutter_cam.arrays import Array, Size, size_of
from declutter_cam.errors import DeclutterError
from declutter_cam.profile.model import Profile
from declutter_cam.selfie import GRID, Selfie

LONGEST_SIDE = 1920
SHORTEST_SIDE = 32
CHANGED = 22
"""The difference in levels that no sensor noise explains."""


def check_large_enough(size: Size) -> None:
    if min(size) < SHORTEST_SIDE:
        raise DeclutterError(
            f"The picture is only {size[0]}×{size[1]}. Use one of at least {SHORTEST_SIDE} pixels a side."
        )


def observe(frames: Iterable[Array]) -> Profile:
    """A profile with no regions yet, from RGB frames of one size."""
    pictures = []
    for frame in frames:
        source_size = size_of(frame)
        check_large_enough(source_size)
        scale = min(LONGEST_SIDE / max(source_size), 1)
        pictures.append(cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    selfie, size = Selfie(), size_of(pictures[0])
    small = np.stack([cv2.resize(picture, GRID, interpolation=cv2.INTER_AREA) for picture in pictures])
    # Furniture that fools the model seldom fools it in the mirror too.
    chances = np.stack([(selfie(picture) + selfie(picture[:, ::-1])[:, ::-1]) / 2 for picture in small])
    steady = _steady(small, chances)
    small, chances, pictures = small[steady], chances[steady], [pictures[index] for index in steady]

    changed = np.abs(small - np.median(small, 0)).max(3) > CHANGED
    restless = changed.mean(0) > 0.15
    people = np.stack([_speakers(chance, restless) for chance in chances])
    # The view shows the most usual pose, among the frames with anyone in them.
    present = np.flatnonzero(people.any((1, 2))) if people.any() else np.arange(len(people))
    usual = present[np.abs(people[present] - people[present].mean(0)).sum((1, 2)).argmin()]
    hidden = [
        masks.widened(person | masks.touching(person | (moved & masks.widened(person, 8)), person), 2.5)
        for person, moved in zip(people, changed, strict=True)
    ]
    plate, counts = _median(pictures, [masks.coverage(mask, size) > 0.5 for mask in hidden])
    seen = counts >= max(1, len(pictures) // 5)
    # Where the model mostly saw a speaker and the rest of the frames look no different, it only blinked.
    blinked = (people.mean(0) > 0.4) & people[usual]
    blinked &= (
        cv2.absdiff(cv2.resize(plate, GRID, interpolation=cv2.INTER_AREA), small[usual]).max(2) < CHANGED
    )
    seen &= masks.coverage(masks.widened(blinked, 4) & people.any(0), size) < 0.5
    plate[~seen] = pictures[usual][~seen]

    weight = cv2.GaussianBlur(masks.coverage(hidden[usual], size), (0, 0), size[1] / 300)
    view = cv2.blendLinear(pictures[usual], plate, weight, 1 - weight)
    speaker = cv2.resize(chances[usual] * masks.widened(people[usual], 2), size) > 0.5
    return Profile(
        source_size=source_size,
        view=view,
        speaker=speaker.astype(np.uint8) * 255,
        plate=plate,
        seen=seen.astype(np.uint8) * 255,
    )


def _steady(small: Array, chances: Array) -> list[int]:
    """The largest set of frames that show the same room in the same light."""
    grey = small.mean(3, dtype=np.float32)
    agree = np.eye(len(grey), dtype=bool)
    for first, second in zip(*np.triu_indices(len(grey), 1), strict=True):
        room = np.maximum(chances[first], chances[second]) < 0.3
        differing = np.abs(grey[first] - grey[second])[room] > 12
        agree[first, second] = agree[second, first] = differing.sum() <= 0.12 * room.sum()
    return np.flatnonzero(agree[agree.sum(1).argmax()]).tolist()


def _speakers(chance: Array, restless: Array) -> Array:
    """The people among the model's findings. One that hangs motionless on a wall is a picture."""
    found = np.zeros(chance.shape, bool)
    for part in masks.parts(chance > 0.5, 0.004 * chance.size):
        sure = (chance[part] > 0.9).mean()
        moves = restless[part].mean() > 0.04
        grounded = part[-GRID[1] // 6 :].any() or part.mean() > 0.12
        if (moves and sure > 0.3) or (grounded and sure > 0.6 and part.mean() > 0.02):
            found |= part
    return found


def _median(pictures: list[Array], hidden: list[Array]) -> tuple[Array, Array]:
    """Each pixel's median over the frames that show it, and the number of those frames."""
    stack = np.stack(
        [np.where(mask[..., None], 255, rgb) for rgb, mask in zip(pictures, hidden, strict=True)], -1
    )
    stack.sort(kind="stable")
    counts: Array = len(pictures) - np.stack(hidden).sum(0, dtype=np.int16)
    middle = (np.maximum(counts - 1, 0) // 2)[..., None, None]
    return np.take_along_axis(stack, middle, 3)[..., 0], counts


def picture_area(rgb: Array) -> Array:
    """False on black bars at the sides, top or bottom."""
    dark = cv2.inRange(rgb, np.zeros(3), np.full(3, 19.0)) > 0
    area = np.zeros(dark.shape, bool)
    rows, columns = (np.flatnonzero(dark.mean(axis) < 0.995) for axis in (1, 0))
    if len(rows) and len(columns):
        # The pixels beside a bar are darkened by scaling and compression.
        top, bottom = rows[0] + 2 * (rows[0] > 0), rows[-1] - 2 * (rows[-1] < len(dark) - 1)
        left, right = columns[0] + 2 * (columns[0] > 0), columns[-1] - 2 * (columns[-1] < dark.shape[1] - 1)
        area[top : bottom + 1, left : right + 1] = True
    return area
