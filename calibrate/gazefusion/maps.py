"""Attention maps: where they come from, and how they are fitted to a display.

A map is float32 (H, W) with its peak at 1.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from declutter_cam.arrays import Array, Size, size_of
from declutter_cam.errors import DeclutterError
from declutter_cam.media.pictures import read_picture
from declutter_cam.profile.model import Profile
from declutter_cam.spots import Spot, Spots

MAP_PIXELS = 192 * 108
COMFORTABLE_DEGREES = 46.0
"""The width of the display in the paper's study, which its viewers took in without turning their heads."""
USUAL_HEIGHT_DEGREES = 26.9
USUAL_SPEAKER = (0.36, 0.64)
"""Where a speaker's head starts and ends across the picture, when no profile says."""
LEANING = 0.08
"""How far beside the head, as a share of the picture's width, nothing may draw the eye."""


@dataclass(frozen=True)
class Quiet:
    """A box to draw gaze away from, in shares of the picture. `keep` 0 is absolute, more is relative."""

    left: float
    top: float
    width: float
    height: float
    keep: float = 0.0

    def mask(self, size: Size) -> Array:
        x, y = ((np.arange(side) + 0.5) / side for side in size)
        across, down = (
            (x >= self.left) & (x <= self.left + self.width),
            (y >= self.top) & (y <= self.top + self.height),
        )
        return np.outer(down, across).astype(np.float32)


def map_size(size: Size) -> Size:
    scale = math.sqrt(MAP_PIXELS / (size[0] * size[1]))
    return max(round(size[0] * scale), 8), max(round(size[1] * scale), 8)


def peaked(values: Array) -> Array:
    if values.max() < 1e-3:
        raise DeclutterError("The attention map is black. Leave somewhere for the eye to go.")
    return np.asarray(values / values.max(), np.float32)


def from_picture(path: Path, size: Size) -> Array:
    return peaked(
        cv2.resize(read_picture(path, backing=0).max(2) / np.float32(255), size, interpolation=cv2.INTER_AREA)
    )


def speaker_zones(profile: Profile | None) -> list[Quiet]:
    """The columns behind and beside each speaker's head."""
    spans = [USUAL_SPEAKER]
    if profile is not None and profile.speaker.any():
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(profile.speaker)
        spans = []
        for label, (_, top, _, height, area) in enumerate(boxes[1:], 1):
            if area >= 0.2 * boxes[1:, 4].max():
                columns = np.flatnonzero((labels[top : top + max(height * 2 // 5, 1)] == label).any(0))
                spans.append((columns[0] / profile.size[0], (columns[-1] + 1) / profile.size[0]))
    return [Quiet(start - LEANING, 0, end - start + 2 * LEANING, 1) for start, end in spans]


def default_spots(zones: list[Quiet]) -> Spots:
    """One broad spot in the middle of each stretch that the speakers leave free, so no point stands out."""
    free = np.prod([1 - zone.mask((200, 1))[0] for zone in zones], 0)
    stretches = np.flatnonzero(np.diff(np.pad(free, 1))).reshape(-1, 2) / 200
    spots = tuple(
        Spot(mean=((start + end) / 2, 0.5), covariance=((((end - start) / 4) ** 2, 0), (0, 0.16**2)))
        for start, end in stretches
        if end - start >= 0.1
    )
    return Spots(spots=spots or tuple(Spot(mean=(x, 0.2)) for x in (0.04, 0.96)))


def suppressed(attention: Array, quiet: list[Quiet]) -> Array:
    size = size_of(attention)
    for each in quiet:
        # The fade lies outside the box, so that the inside gets all of the suppression.
        inside = each.mask(size)
        faded = np.maximum(inside, np.minimum(2 * cv2.GaussianBlur(inside, (0, 0), 0.02 * max(size)), 1))
        attention = attention * (1 - (1 - each.keep) * faded)
    return peaked(attention)


def for_display(attention: Array, size: Size, degrees: float | None) -> Array:
    """The map drawn in toward the centre of a display too wide or tall to take in at once.

    `degrees` is the display's width as the viewer sees it. Without it, a usual height is assumed, so
    only shapes wider than 16:9 change.
    """

    def half_width(angle: float) -> float:
        return math.tan(math.radians(angle / 2))

    aspect = size[0] / size[1]
    across = half_width(degrees) if degrees else half_width(USUAL_HEIGHT_DEGREES) * aspect
    shrink = np.minimum(half_width(COMFORTABLE_DEGREES) / np.array([across, across / aspect]), 1)
    if shrink.min() > 0.99:
        return attention
    centre = (np.array(size_of(attention)) - 1) / 2
    matrix = np.column_stack([np.diag(shrink), centre * (1 - shrink)])
    return peaked(cv2.warpAffine(attention, matrix, size_of(attention)))
