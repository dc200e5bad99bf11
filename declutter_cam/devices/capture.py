"""One open camera, and turning its buffers into frames."""

import os
import platform
import sys

import av
import cv2
import numpy as np

from declutter_cam.arrays import Array, Size
from declutter_cam.devices.discovery import BACKEND, CameraId
from declutter_cam.devices.remedies import CAMERA_PRIVACY, JOIN_VIDEO_GROUP
from declutter_cam.errors import DeclutterError
from declutter_cam.frame import Frame
from declutter_cam.media.video import from_av

RATE = 30
MJPG, YUYV = (cv2.VideoWriter.fourcc(*code) for code in ("MJPG", "YUYV"))


class Decoder:
    """Tells a buffer's format by its shape: MJPEG bytes, (H, W, 2) YUYV or (H, W, 3) BGR."""

    def __init__(self) -> None:
        self._jpeg = av.CodecContext.create("mjpeg", "r")
        self._jpeg.thread_count = 1
        if platform.machine() in ("x86_64", "AMD64"):
            self._jpeg.options = {"idct": "xvid"}  # A fifth faster there, and within a level of the default.

    def __call__(self, buffer: Array) -> Frame | None:
        """None for a corrupt buffer, which USB cameras send now and then."""
        if buffer.ndim == 3 and buffer.shape[2] == 3:
            return Frame.from_rgb(buffer, bgr=True)
        if buffer.ndim == 3:
            luma, chroma = cv2.split(buffer)
            return Frame.from_planes(luma, *cv2.split(chroma.reshape(len(chroma), -1, 2)))
        try:
            pictures = self._jpeg.decode(av.Packet(buffer.tobytes()))
        except av.FFmpegError:
            return None
        return from_av(pictures[0]) if pictures and isinstance(pictures[0], av.VideoFrame) else None


class Capture:
    """Opens the camera in the mode nearest to `size`, and holds it until `close`."""

    def __init__(self, camera: CameraId, size: Size) -> None:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        if camera.path.startswith("/dev/") and not os.access(camera.path, os.R_OK | os.W_OK):
            raise DeclutterError(f"You may not open {camera.path}. {JOIN_VIDEO_GROUP}")
        self._device = device = cv2.VideoCapture(camera.index, BACKEND)
        self._stamp = -1.0
        self._last: Array = np.zeros(0)
        # Raw formats are often limited to 5 or 10 frames a second, so MJPG is asked for last, and is ignored
        # by a camera that lacks it. V4L2 keeps the format when the size changes; DirectShow forgets it.
        shape = [(cv2.CAP_PROP_FRAME_WIDTH, size[0]), (cv2.CAP_PROP_FRAME_HEIGHT, size[1])]
        raw, compressed = (cv2.CAP_PROP_FOURCC, YUYV), (cv2.CAP_PROP_FOURCC, MJPG)
        rate = (cv2.CAP_PROP_FPS, RATE)
        mode = [raw, compressed, *shape, rate] if BACKEND == cv2.CAP_V4L2 else [rate, *shape, compressed]
        for key, value in mode:
            device.set(key, value)
        if BACKEND == cv2.CAP_V4L2 and device.get(cv2.CAP_PROP_FOURCC) in (MJPG, YUYV):
            device.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        if not device.isOpened() or not device.grab():
            self.close()
            raise DeclutterError(
                f"{camera.name} is busy or gives no picture. Close the program that is using it, or switch "
                f"that program to the virtual camera.{CAMERA_PRIVACY.get(sys.platform, '')}"
            )
        self.size: Size = (
            int(device.get(cv2.CAP_PROP_FRAME_WIDTH)),
            int(device.get(cv2.CAP_PROP_FRAME_HEIGHT)),
        )

    def read(self) -> Array | None:
        """The next buffer; None once the camera is gone. A stalled camera blocks for up to 10 seconds."""
        good, buffer = self._device.read()
        if good and BACKEND == cv2.CAP_V4L2:
            # An unplugged camera can go on "succeeding" with its last buffer.
            stamp = self._device.get(cv2.CAP_PROP_POS_MSEC)
            good = stamp != self._stamp or stamp <= 0 or not np.array_equal(buffer, self._last)
            self._stamp, self._last = stamp, buffer
        return buffer if good else None

    def close(self) -> None:
        self._device.release()
