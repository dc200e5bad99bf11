"""Choosing the frames that calibration looks at."""

from collections.abc import Iterable, Iterator

from declutter_cam.arrays import Array
from declutter_cam.frame import Frame

SAMPLES = 16
CLIP_SECONDS = 8.0
CAMERA_SECONDS = 4.0
EXPOSURE_SECONDS = 1.0
"""How long a camera that has just woken takes to settle its exposure."""


def sample(frames: Iterable[tuple[float, Frame]], seconds: float) -> Iterator[Array]:
    """RGB frames spread evenly over the first `seconds`, the first few closer so that short clips count."""
    due, start = 0.0, None
    for time, frame in frames:
        start = time if start is None else start
        if time - start > seconds:
            return
        if time - start >= due:
            due += seconds / SAMPLES * (0.4 if due < seconds / SAMPLES else 1)
            yield frame.to_rgb()
