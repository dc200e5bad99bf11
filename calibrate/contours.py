"""Measures of the edges in a float32 picture, which the naturalness checks are built from."""

import cv2
import numpy as np

from calibrate.vectors import dots
from declutter_cam.arrays import Array


def to_lab(image: Array) -> Array:
    return cv2.cvtColor(np.clip(image, 0, 1), cv2.COLOR_RGB2Lab)


def is_leaf_green(chroma: Array) -> Array:
    """For (N, 2) of Lab's a and b. Yellow and neon green are plastic."""
    a, b = chroma.T
    return np.asarray((a < -9) & (b > 9) & (a < -0.25 * b) & (np.hypot(a, b) < 62))


def gradients(lab: Array, width: float) -> tuple[Array, Array]:
    soft = cv2.GaussianBlur(lab, (0, 0), width)
    return cv2.Sobel(soft, -1, 1, 0, scale=1 / 8), cv2.Sobel(soft, -1, 0, 1, scale=1 / 8)


def strength(across: Array, down: Array) -> Array:
    result: Array = np.sqrt(dots(across, across) + dots(down, down))
    return result


def top(values: Array, share: float) -> float:
    """The mean of the largest `share` of `values`: the eye goes to the worst spot, not the average."""
    return float(np.sort(values)[-max(round(share * len(values)), 1) :].mean()) if len(values) else 0.0


def crookedness(across: Array, down: Array) -> Array:
    """The edge strength that does not run in its neighbourhood's main direction: 0 on a straight line."""
    xx, yy, xy = (
        cv2.GaussianBlur(dots(a, b), (0, 0), 4) for a, b in ((across, across), (down, down), (across, down))
    )
    crooked: Array = np.sqrt(np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0))
    return crooked
