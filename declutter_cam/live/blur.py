"""Blur that takes no colour from the speaker, computed small and reused while the room stands still."""

from collections.abc import Callable

import cv2
import numpy as np

from declutter_cam.arrays import Array, size_of
from declutter_cam.frame import Frame, resize

SIGMA_PIXELS = 1.8
"""The blur's width at its working size: the least that scales up without showing the grid."""
REFRESH_SECONDS = 0.3
SHARP = 0.005
"""Below this width, as a share of the height, a reused picture would look frozen."""


def sigma(blur: float) -> float:
    """The Gaussian's width as a share of the frame's height."""
    return 0.006 * blur + 0.046 * blur**2 + 0.008 * blur**6


def blurred(frame: Frame, blur: float, clear: Array) -> Frame:
    """Blur the parts that `clear` (a mask of any size) marks, and continue them under the rest."""
    width, height = frame.size
    rows = min(round(SIGMA_PIXELS / sigma(blur)), height)
    size = (max(round(rows * width / height), 1), rows)
    spread = sigma(blur) * rows
    weight = resize(clear, size) // 255
    layers = cv2.merge([*(resize(plane, size) * weight for plane in frame.planes), weight]).astype(np.float32)
    # A far wider average, of tiny weight, is all that is left deep under the speaker.
    wide = cv2.GaussianBlur(resize(layers, (16, 9)), (0, 0), 1.2)
    wide += 1e-3 * np.array(cv2.mean(wide), np.float32) + np.array([1.28e-7, 1.28e-7, 1.28e-7, 1e-9], np.float32)
    wide *= 0.02 / wide[..., 3:]
    taps = 2 * int(np.ceil(2.5 * spread)) + 1
    *sums, total = cv2.split(cv2.add(cv2.GaussianBlur(layers, (taps, taps), spread), cv2.resize(wide, size)))
    result = Frame(frame.size)
    for part, plane in zip(sums, result.planes, strict=True):
        resize(cv2.divide(part, total, dtype=cv2.CV_32F).round().astype(np.uint8), size_of(plane), plane)
    return result


class Blur:
    def __init__(self, blur: float) -> None:
        self.blur = blur
        self._room: Frame | None = None
        self._luma = self._clear = np.zeros(0, np.uint8)
        self._made_at = 0.0

    def __call__(self, sharp: Callable[[], Frame], thumb: Array, clear: Array, seconds: float) -> Frame:
        """A blurred room that the caller owns. `sharp` is only called when the last one is out of date."""
        if self._room is None or self._stale(thumb[0], clear, seconds):
            self._room = blurred(sharp(), self.blur, clear)
            self._luma, self._clear, self._made_at = thumb[0], clear, seconds
        return self._room.copy()

    def _stale(self, luma: Array, clear: Array, seconds: float) -> bool:
        if sigma(self.blur) < SHARP or not 0 <= seconds - self._made_at < REFRESH_SECONDS:
            return True
        change, both = cv2.absdiff(luma, self._luma), clear & self._clear
        moved = cv2.countNonZero(cv2.threshold(cv2.blur(change, (3, 3)), 16, 255, cv2.THRESH_BINARY)[1] & both)
        uncovered = cv2.countNonZero(cv2.subtract(clear, self._clear))
        return moved > 60 or uncovered > 700 or cv2.mean(change, both)[0] > 4
