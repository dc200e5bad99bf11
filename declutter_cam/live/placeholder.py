"""What the call sees when there is nothing safe to show."""

from functools import lru_cache

import cv2
import numpy as np

from declutter_cam.arrays import Size
from declutter_cam.frame import Frame


@lru_cache(maxsize=2)
def _drawn(size: Size) -> Frame:
    width, height = size
    rgb = np.full((height, width, 3), (38, 42, 48), np.uint8)
    grey, unit = (84, 91, 102), max(height // 10, 1)
    cv2.circle(rgb, (width // 2, height // 2 - unit), unit, grey, -1, cv2.LINE_AA)
    cv2.ellipse(
        rgb,
        (width // 2, height // 2 + 2 * unit),
        (2 * unit, 7 * unit // 4),
        0,
        180,
        360,
        grey,
        -1,
        cv2.LINE_AA,
    )
    return Frame.from_rgb(rgb)


def placeholder(size: Size) -> Frame:
    """A head and shoulders on grey. It has no text, since call apps mirror the self-view."""
    return _drawn(size).copy()
