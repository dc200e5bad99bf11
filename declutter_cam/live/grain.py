"""Sensor noise for baked patches, which would otherwise look frozen beside the live room."""

import cv2
import numpy as np

from declutter_cam.arrays import Array, Size
from declutter_cam.live.cells import CELLS

SLACK = 64
DEVIATION = 32


class Grain:
    def __init__(self, size: Size) -> None:
        self._random = np.random.default_rng(0)
        tile = cv2.GaussianBlur(self._random.standard_normal((256, 256), np.float32), (0, 0), 0.6)
        tile = np.clip(128 + tile * (DEVIATION / tile.std()), 0, 255).round().astype(np.uint8)
        self._noise = np.tile(tile, ((size[1] + SLACK) // 256 + 1, (size[0] + SLACK) // 256 + 1))
        spots = self._random.random((2, 600))
        self._pixels = tuple((spots * np.array(size)[::-1, None]).astype(int))
        self._cells = tuple((spots * np.array(CELLS)[:, None]).astype(int))
        self._last: Array | None = None
        self.level = 0.0
        """The camera's noise, as a standard deviation of luma."""

    def measure(self, luma: Array, clear: Array) -> None:
        """Noise shows both from frame to frame and from pixel to pixel; flicker and texture in only one."""
        rows, columns = self._pixels
        sample, room = luma[rows, columns].astype(np.float32), clear[self._cells] > 0
        if self._last is not None and room.sum() > 50:
            steps = np.sort(np.abs(sample - (self._last, luma[rows, columns - 2]))[:, room])
            # The mean of the smaller 80% of such steps is 0.79 deviations, whatever moves in the rest.
            level = steps[:, : steps.shape[1] * 4 // 5].mean(1).min() / 0.79
            self.level += 0.08 * (min(float(level), 8) - self.level)
        self._last = sample

    def added_to(self, luma: Array) -> Array:
        if self.level < 0.3:
            return luma
        top, left = self._random.integers(SLACK, size=2)
        noise = self._noise[top : top + luma.shape[0], left : left + luma.shape[1]]
        scale = self.level / DEVIATION
        return cv2.addWeighted(luma, 1, noise, scale, -128 * scale)
