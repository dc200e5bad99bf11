"""The live loop: a feed in, the filter, the virtual camera out, for as long as the day lasts."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from declutter_cam.arrays import Size
from declutter_cam.devices.control import Control
from declutter_cam.devices.feeds import Feed
from declutter_cam.frame import Frame
from declutter_cam.live.filter import Filter
from declutter_cam.live.placeholder import placeholder
from declutter_cam.profile.watch import ProfileWatch
from declutter_cam.threads import every

STALL_SECONDS = 0.5
IDLE_POLL_SECONDS, IDLE_FRAME_SECONDS = 0.1, 0.5
PREVIEW_SECONDS = 2.0
HEARTBEAT_SECONDS = 2.0


class Sink(Protocol):
    size: Size

    def send(self, frame: Frame) -> None:
        """Show a frame of `size`. It must be left unchanged."""


class Monitor:
    """What the control page may look at. The loop only leaves references here, so no reader can slow it."""

    def __init__(self) -> None:
        self.latest: tuple[Frame, Frame] | None = None
        """The camera's frame and what the call got for it; None while the call gets the placeholder."""
        self.count = 0
        self._wanted_until = 0.0

    def want(self) -> None:
        """Keep the camera awake for a moment, viewer or not."""
        self._wanted_until = time.monotonic() + PREVIEW_SECONDS

    @property
    def wanted(self) -> bool:
        return time.monotonic() < self._wanted_until


@dataclass
class Loop:
    """Only two things ever reach the sink: what `filter` returns, and the placeholder."""

    feed: Feed
    filter: Filter
    sink: Sink
    profiles: ProfileWatch
    control: Control
    watched: Callable[[], bool]
    monitor: Monitor = field(default_factory=Monitor)

    def run(self, stopping: Callable[[], bool]) -> None:
        self._idle = placeholder(self.sink.size)
        self._sending = threading.RLock()
        self._rest()
        try:
            with self.profiles.following(self.filter.use), every(HEARTBEAT_SECONDS / 2, self._heartbeat):
                while not stopping():
                    wanted = self.watched() or self.control.lending or self.monitor.wanted
                    if wanted and not self.control.paused:
                        self._pass_on(self.feed.read(STALL_SECONDS))
                        continue
                    # Browsers list the virtual camera only while it is being fed.
                    if self.monitor.latest or time.monotonic() - self._sent_at > IDLE_FRAME_SECONDS:
                        self._rest()
                    self.feed.release()
                    time.sleep(IDLE_POLL_SECONDS)
        finally:
            self._rest()  # The driver keeps showing the last frame.
            self.feed.release()

    def _pass_on(self, frame: Frame | None) -> None:
        if frame is None:
            self._rest()
            return
        self.control.offer(frame)
        frame = frame.fitted(self.sink.size)
        shown = self.filter.process(frame)
        with self._sending:
            self.sink.send(shown)
            self.monitor.latest, self._sent_at = (frame, shown), time.monotonic()
        self.monitor.count += 1

    def _rest(self) -> None:
        with self._sending:
            self.sink.send(self._idle)
            self.monitor.latest, self._sent_at = None, time.monotonic()

    def _heartbeat(self) -> None:
        """Chrome drops a camera that is silent for ten seconds, and the very first frame can take as long."""
        with self._sending:
            if time.monotonic() - self._sent_at > HEARTBEAT_SECONDS:
                self._rest()
