"""Blur that takes no colour from the speaker, computed small and reused while the room stands still."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from declutter_cam.arrays import Array, size_of
from declutter_cam.frame import Frame, resize
from declutter_cam.live.matte import Matte

SIGMA_PIXELS = 1.8
"""The blur's width at its working size: the least that scales up without showing the grid."""
HALVING_PIXELS = (0.7, 0.52, 0.52)
"""For each plane: the least width, in working pixels, that a halving may leave."""
COARSE = 0.015
"""The narrowest blur, as a share of the height, that is worked out wholly at low resolution."""
REFRESH_SECONDS = 0.4
SHARP = 0.005
"""Below this width, as a share of the height, a reused picture would look frozen."""


def sigma(blur: float) -> float:
    """The Gaussian's width as a share of the frame's height."""
    return 0.006 * blur + 0.046 * blur**2 + 0.008 * blur**6


def _masked(frame: Frame, spread: float, clear: Array) -> list[Array]:
    """Small blurred YUV planes, made from the `clear` parts only and continued under the rest."""
    width, height = frame.size
    rows = round(SIGMA_PIXELS / spread)
    size = (min(max(round(rows * width / height), 1), 8 * rows), rows)
    weight = resize(clear, size) // 255
    layers = cv2.merge([*(resize(plane, size) * weight for plane in frame.planes), weight]).astype(np.float32)
    # A far wider average, of tiny weight, is all that is left deep under the speaker.
    wide: Array = cv2.GaussianBlur(resize(layers, (16, 9)), (0, 0), 1.2)
    wide += 1e-3 * np.array(cv2.mean(wide), np.float32) + np.array(
        [1.28e-7, 1.28e-7, 1.28e-7, 1e-9], np.float32
    )
    wide *= 0.02 / wide[..., 3:]
    *sums, total = cv2.split(cv2.add(cv2.GaussianBlur(layers, (9, 9), SIGMA_PIXELS), cv2.resize(wide, size)))
    return [cv2.convertScaleAbs(cv2.divide(part, total)) for part in sums]


def _slightly(plane: Array, width: float, least: float, coarse: Array, clear: Array) -> Array:
    """A blur of a few pixels: paint the speaker out with the coarse blur, then blur plainly.

    The plane is halved as often as the blur hides it, since exact halvings cost next to nothing.
    """
    factor = 2 ** int(math.log2(max(width / least, 1)))
    size = (max(plane.shape[1] // factor, 1), max(len(plane) // factor, 1))
    filled = cv2.resize(coarse, size)
    cv2.copyTo(
        resize(plane, size) if factor > 1 else plane,
        cv2.resize(clear, size, interpolation=cv2.INTER_NEAREST),
        filled,
    )
    # Shrinking and enlarging blur by half a working pixel themselves.
    rest = math.sqrt((width / factor) ** 2 - 0.25 * (factor > 1))
    side = 2 * math.ceil(2 * rest) + 1
    return cv2.GaussianBlur(filled, (side, side), rest, filled)


def blurred(frame: Frame, blur: float, clear: Array) -> Frame:
    """Blur the parts that `clear`, a mask of any size, marks, and continue them under the rest."""
    spread, result = sigma(blur), Frame(frame.size)
    coarse = _masked(frame, max(spread, COARSE), clear)
    for source, small, target, least in zip(frame.planes, coarse, result.planes, HALVING_PIXELS, strict=True):
        if spread < 0.9 * COARSE:
            small = _slightly(source, spread * len(source), least, small, clear)
        resize(small, size_of(target), target)
    return result


class Blur:
    def __init__(self, blur: float) -> None:
        self.blur = blur
        self._room: Frame | None = None
        self._luma = self._clear = np.zeros(0, np.uint8)
        self._made_at = 0.0

    def __call__(self, sharp: Callable[[], Frame], thumb: Array, matte: Matte, seconds: float) -> Frame:
        """A blurred room that the caller owns. `sharp` is only called when the last one is out of date."""
        clear = matte.clear
        if sigma(self.blur) < SHARP:
            return blurred(sharp(), self.blur, (matte.cover == 0) * np.uint8(255))
        if self._room is None or self._stale(thumb[0], clear, seconds):
            self._room = blurred(sharp(), self.blur, clear)
            self._luma, self._clear, self._made_at = thumb[0], clear, seconds
        return self._room.copy()

    def _stale(self, luma: Array, clear: Array, seconds: float) -> bool:
        if not 0 <= seconds - self._made_at < REFRESH_SECONDS:
            return True
        change = cv2.absdiff(luma, self._luma) & clear & self._clear
        moved = np.count_nonzero(change > 24)
        return bool(
            moved > 120
            or np.count_nonzero(clear > self._clear) > 900
            or cv2.sumElems(change)[0] > 3 * change.size
        )
