"""Operations on masks over the thumbnail's grid: uint8, 0 or 255. Each takes a few microseconds."""

from functools import cache
from typing import TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from declutter_cam.arrays import Array
from declutter_cam.selfie import GRID

CELLS = GRID[::-1]
Mask: TypeAlias = NDArray[np.uint8]


@cache
def square(side: int) -> Array:
    """A structuring element. OpenCV separates square ones, which makes them the cheapest."""
    return np.ones((side, side), np.uint8)


def nowhere() -> Mask:
    return np.zeros(CELLS, np.uint8)


def above(values: Array, level: int) -> Mask:
    return cast(Mask, cv2.threshold(values, level, 255, cv2.THRESH_BINARY)[1])


def widened(mask: Array, cells: int) -> Mask:
    return cast(Mask, cv2.dilate(mask, square(2 * cells + 1)))


def narrowed(mask: Array, cells: int) -> Mask:
    return cast(Mask, cv2.erode(mask, square(2 * cells + 1)))


def overlay(planes: Array, mask: Array, target: Array) -> None:
    """Copy the masked cells of one thumbnail onto another."""
    for source, plane in zip(planes, target, strict=True):
        cv2.copyTo(source, mask, plane)
