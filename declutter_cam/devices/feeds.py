"""Live sources of frames: a camera that looks after itself, or a file played in real time."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from declutter_cam.arrays import Size
from declutter_cam.devices.capture import Capture, Decoder
from declutter_cam.devices.discovery import CameraId, cameras, find_camera
from declutter_cam.errors import DeclutterError
from declutter_cam.frame import Frame
from declutter_cam.media.video import Clip

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.5
USUAL_SIZE = (1280, 720)


class Feed(Protocol):
    name: str
    size: Size

    def read(self, timeout: float) -> Frame | None:
        """The newest frame not yet returned, which the caller owns; None if none comes in time."""

    def release(self) -> None:
        """Let go of the source until the next `read`."""


class CameraFeed:
    """A thread drains and decodes the camera, keeps its newest frame, and reopens it when it fails.

    A camera that cannot be opened at first raises, unless the feed is `patient`.
    """

    def __init__(self, camera: CameraId, size: Size = USUAL_SIZE, *, patient: bool = False) -> None:
        self.name, self.size, self._camera = camera.name, size, camera
        self._arrived = threading.Condition()
        self._newest: Frame | None = None
        self._stop, self._thread = threading.Event(), threading.Thread()
        self.trouble = ""
        capture = None
        try:
            capture = Capture(
                camera, size
            )  # On the caller's thread: macOS asks for permission only on the main one.
            self.size = capture.size
        except DeclutterError as error:
            if not patient:
                raise
            self._report(str(error))
        self._start(capture)

    def read(self, timeout: float) -> Frame | None:
        if self._stop.is_set():
            self._start(None)
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest is not None, timeout)
            frame, self._newest = self._newest, None
        return frame

    def release(self) -> None:
        if not self._stop.is_set():
            self._stop.set()
            self._thread.join(0.5)  # A stalled read ends by itself, and its thread then closes the camera.

    def _start(self, capture: Capture | None) -> None:
        self._stop, self._newest = threading.Event(), None
        self._thread = threading.Thread(target=self._drain, args=(capture, self._stop), daemon=True)
        self._thread.start()

    def _drain(self, capture: Capture | None, stop: threading.Event) -> None:
        decode = Decoder()
        while capture or not stop.is_set():
            try:
                capture = capture or Capture(self._find_again(), self.size)
                while not stop.is_set() and (buffer := capture.read()) is not None:
                    self._report("")
                    if (frame := decode(buffer)) and not stop.is_set():
                        with self._arrived:
                            self._newest = frame
                            self._arrived.notify()
                if not stop.is_set():
                    self._report(f"{self.name} stopped sending pictures.")
            except Exception as error:  # Whatever a driver does, the call keeps its camera.
                self._report(str(error))
            if capture:
                with suppress(Exception):
                    capture.close()
            capture = None
            stop.wait(RETRY_SECONDS)

    def _find_again(self) -> CameraId:
        """A replugged camera can return under another index. Another camera never stands in for it."""
        same = [camera for camera in cameras() if camera.name == self.name]
        if not same:
            raise DeclutterError(f"{self.name} is unplugged.")
        return self._camera if self._camera in same else same[0]

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning(f"{trouble} Waiting for it." if trouble else f"{self.name} is working.")
            self.trouble = trouble


class ClipFeed:
    """Loops a clip at its own speed, dropping frames if the reader falls behind."""

    def __init__(self, clip: Clip) -> None:
        self.name, self.size = clip.name, clip.first.size
        self._frames = clip.looped()
        self._zero: float | None = None
        self._next, self._shown = next(self._frames), clip.first

    def read(self, timeout: float) -> Frame | None:
        if self._zero is None or time.monotonic() - self._zero - self._next[0] > 1:
            self._zero = time.monotonic() - self._next[0]
        wait = self._zero + self._next[0] - time.monotonic()
        time.sleep(min(max(wait, 0), timeout))
        if wait > timeout:  # A screen recording can hold one picture for minutes.
            return self._shown.copy()
        now = max(time.monotonic() - self._zero, self._next[0])
        while self._next[0] <= now:
            self._shown, self._next = self._next[1], next(self._frames)
        return self._shown.copy()

    def release(self) -> None:
        self._zero = None


class ChosenFeed:
    """Reads `origin`, which any thread may replace: a clip, a camera as `find_camera` takes it, or None for
    the first one. A source is opened on the reader's thread when it is first needed, and a missing one is
    waited for.
    """

    def __init__(self, origin: Clip | str | None, size: Size | None = None) -> None:
        self.origin = self._opened = origin
        self.size = self._mode = size or USUAL_SIZE
        self.name = origin.name if isinstance(origin, Clip) else origin or ""
        self._feed: CameraFeed | ClipFeed | None = None
        self._fault = ""

    @property
    def is_file(self) -> bool:
        return isinstance(self._opened, Clip)

    @property
    def trouble(self) -> str:
        feed = self._feed
        return feed.trouble if isinstance(feed, CameraFeed) else self._fault

    def open(self) -> Feed:
        origin = self.origin
        if self._feed is None or origin != self._opened:
            self.release()
            self._feed, self._opened = None, origin
            if isinstance(origin, Clip):
                self._feed = ClipFeed(origin)
            else:
                self._feed = CameraFeed(find_camera(origin), self._mode, patient=True)
            self.name, self.size, self._fault = self._feed.name, self._feed.size, ""
        return self._feed

    def read(self, timeout: float) -> Frame | None:
        try:
            return self.open().read(timeout)
        except DeclutterError as error:
            missing = f"{self.origin} was not found." if self.origin else "No camera was found."
            fault = str(error) if self.is_file else f"{missing} Plug one in, or pick another in Set-up."
            if fault != self._fault:
                log.warning("%s", fault)
            self._feed, self._fault = None, fault
            time.sleep(timeout)
            return None

    def release(self) -> None:
        if self._feed:
            self._feed.release()


def timed(feed: Feed, patience: float = 15) -> Iterator[tuple[float, Frame]]:
    """A feed's frames with their times, for jobs that should fail if it stops."""
    start = None
    try:
        while frame := feed.read(patience):
            start = start or time.monotonic()
            yield max(time.monotonic() - start, 0), frame
    finally:
        feed.release()
    raise DeclutterError(f"{feed.name} stopped sending pictures. Check its cable, and try again.")
