"""The virtual camera with its viewers, and the wait for a driver that is not there yet."""

import logging
import sys
import time

from declutter_cam.arrays import Size
from declutter_cam.devices.feeds import USUAL_SIZE
from declutter_cam.devices.viewers import Viewers
from declutter_cam.devices.virtual import VirtualCamera, find_device
from declutter_cam.errors import DeclutterError
from declutter_cam.frame import Frame

log = logging.getLogger(__name__)

RETRY_SECONDS = 3.0
SEES_VIEWERS = sys.platform == "linux"


def call_size(source: Size) -> Size:
    """The size nearest to a source's that call apps can show."""
    scale = min(1920 / max(source), 1)
    width, height = (max(int(side * scale) // 2 * 2, 2) for side in source)
    return USUAL_SIZE if sys.platform == "darwin" else (width, height)  # Other sizes can turn green there.


class Outlet:
    """A `Sink`. Until the virtual camera opens, frames go nowhere and `trouble` says why."""

    def __init__(self, size: Size, device: str | None = None, *, always_on: bool = False) -> None:
        if size[0] % 2 or size[1] % 2:
            raise DeclutterError(f"Call apps cannot show {size[0]}x{size[1]}. Give an even width and height.")
        self.size, self._device, self._counting = size, device, SEES_VIEWERS and not always_on
        self.camera: VirtualCamera | None = None
        self._viewers: Viewers | None = None
        self.viewed: bool | None = False
        """Whether a call app has the camera open. None where that cannot be known."""
        self._connect()

    def _connect(self) -> None:
        self._tried_at = time.monotonic()
        try:
            self.camera = VirtualCamera(self.size, find_device(self._device))
        except DeclutterError as error:
            self.trouble = str(error)
            return
        self.trouble = ""
        self._viewers = Viewers(self.camera.device) if self._counting else None
        log.info('Ready: choose "%s" as the camera in your call. Ctrl-C stops.', self.camera.name)

    def watched(self) -> bool:
        if not self.camera and time.monotonic() - self._tried_at > RETRY_SECONDS:
            self._connect()
        if self.camera:
            self.viewed = self._viewers.present() if self._viewers else None
        return self.viewed is not False

    def send(self, frame: Frame) -> None:
        if self.camera:
            self.camera.send(frame)

    def close(self) -> None:
        for each in (self._viewers, self.camera):
            if each:
                each.close()
