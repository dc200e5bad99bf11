"""The pixels that the page shows."""

import struct

import cv2

from declutter_cam.arrays import Array, size_of
from declutter_cam.frame import Frame

PREVIEW_WIDTH = 1280
THUMBNAIL_SIDE = 360


def fitting(pixels: Array, side: int) -> Array:
    """Scaled down, if need be, to at most `side` each way."""
    scale = min(side / max(size_of(pixels)), 1)
    width, height = (max(round(each * scale), 1) for each in size_of(pixels))
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def thumbnail(rgb: Array) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(fitting(rgb, THUMBNAIL_SIDE), cv2.COLOR_RGB2BGR))[1].tobytes()


def preview(frames: tuple[Frame, ...]) -> bytes:
    """Width and height as two uint32, then each frame as raw I420.

    Over loopback, sending the planes as they are costs the filter far less than compressing them.
    """
    width, height = frames[0].size
    while width > PREVIEW_WIDTH:
        width, height = width // 2, max(height // 2, 1)
    return b"".join(
        [struct.pack("<II", width, height), *(each.fitted((width, height)).data.data for each in frames)]
    )
