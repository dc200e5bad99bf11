"""The small copy of a frame on which every decision is made: uint8 YUV planes, (3, 144, 256)."""

import cv2
import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.frame import RGB_TO_YUV, YUV_TO_RGB, Frame, resize
from declutter_cam.selfie import GRID

CELLS = GRID[::-1]


def thumbnail(frame: Frame) -> Array:
    thumb = np.empty((3, *CELLS), np.uint8)
    # Luma goes through twice the size, so that each cell averages the pixels of all four quarters.
    doubled = frame.y
    if frame.size[0] > 2 * GRID[0]:
        doubled = cv2.resize(frame.y, (2 * GRID[0], 2 * GRID[1]), interpolation=cv2.INTER_LINEAR)
    for plane, target in zip((doubled, frame.u, frame.v), thumb, strict=True):
        cv2.resize(plane, GRID, target, interpolation=cv2.INTER_LINEAR)
    return thumb


def as_rgb(thumb: Array) -> Array:
    return cv2.transform(cv2.merge(list(thumb)), YUV_TO_RGB)


def from_rgb(rgb: Array) -> Array:
    return np.stack(cv2.split(cv2.transform(resize(rgb, GRID), RGB_TO_YUV)))


def square(side: int) -> Array:
    """A structuring element. OpenCV separates square ones, which makes them the cheapest."""
    return np.ones((side, side), np.uint8)
