"""Three-dimensional colour lookup tables."""

import cv2
import numpy as np

from declutter_cam.arrays import Array


def lattice(side: int) -> Array:
    """The colours that a table's entries stand for: float32 (side, side, side, 3) in 0..255."""
    steps = np.linspace(0, 255, side, dtype=np.float32)
    return np.stack(np.meshgrid(steps, steps, steps, indexing="ij"), -1)


def look_up(table: Array, pixels: Array) -> Array:
    """Interpolate a (side, side, side, 3) table at (H, W, 3) colours in 0..255.

    The table is laid out as a sheet of slices, so that OpenCV's remap does two of the three axes.
    """
    side = len(table)
    first, second, third = cv2.split(pixels.astype(np.float32) * np.float32((side - 1) / 255))
    lower = np.minimum(np.floor(first), side - 2)
    rows, sheet = lower * side + second, table.reshape(side * side, side, 3)
    below, above = (
        cv2.remap(sheet, third, rows + step, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for step in (0, side)
    )
    return cv2.blendLinear(below, above, 1 - first + lower, first - lower)
