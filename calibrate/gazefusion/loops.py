"""From a few generated key frames to a smooth loop at the call's rate."""

from collections.abc import Iterator

import cv2
import numpy as np

from calibrate.gazefusion.motion import optical_flow
from declutter_cam.arrays import Array, size_of

RATE = 30
FLOW_HEIGHT = 288


def _flow(first: Array, second: Array) -> Array:
    size = size_of(first)
    small = (max(round(size[0] * FLOW_HEIGHT / size[1]), 16), FLOW_HEIGHT)
    grey = (cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), small) for rgb in (first, second))
    flow: Array = cv2.resize(optical_flow(*grey), size) * np.divide(size, small).astype(np.float32)
    return flow


def smooth_loop(keys: list[Array], count: int) -> Iterator[Array]:
    """`count` evenly spaced RGB frames through `keys` and back to the first, following optical flow.

    The loop starts where it moves least. The step from the last frame to the first is made like any other.
    """
    following = keys[1:] + keys[:1]
    calmest = int(np.argmin([cv2.absdiff(*pair).mean() for pair in zip(keys, following, strict=True)]))
    grid = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size_of(keys[0]))))
    current = -1
    for frame in range(count):
        place = calmest + 0.5 + frame * len(keys) / count
        index, share = int(place) % len(keys), place % 1
        if index != current:
            current, start, end = index, keys[index], following[index]
            forward, backward = _flow(start, end), _flow(end, start)
        # Both ends' flows, as they would be seen from the moment between them (Jiang et al. 2018).
        flow = (1 - share) * forward - share * backward
        early, late = (
            cv2.remap(rgb, grid + way * flow, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            for rgb, way in ((start, -share), (end, 1 - share))
        )
        yield cv2.addWeighted(early, 1 - share, late, share, 0)
