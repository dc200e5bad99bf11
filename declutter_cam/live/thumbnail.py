"""The small copy of a frame on which every decision is made: uint8 YUV planes, (3, 144, 256)."""

import cv2
import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.frame import RGB_TO_YUV, YUV_TO_RGB, Frame, resize
from declutter_cam.live.cells import CELLS
from declutter_cam.selfie import GRID


def thumbnail(frame: Frame) -> Array:
    thumb = np.empty((3, *CELLS), np.uint8)
    for plane, target in zip(frame.planes, thumb, strict=True):
        resize(plane, GRID, target)
    return thumb


def as_rgb(thumb: Array) -> Array:
    return cv2.transform(cv2.merge(list(thumb)), YUV_TO_RGB)


def from_rgb(rgb: Array) -> Array:
    return np.stack(cv2.split(cv2.transform(rgb, RGB_TO_YUV)))
