"""The live loop: a feed in, the filter, the virtual camera out, for as long as the day lasts."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from declutter_cam.arrays import Size
from declutter_cam.devices.control import Control
from declutter_cam.devices.feeds import Feed
from declutter_cam.frame import Frame
from declutter_cam.live.filter import Filter
from declutter_cam.live.placeholder import placeholder
from declutter_cam.profile.watch import ProfileWatch

STALL_SECONDS = 0.5
IDLE_POLL_SECONDS, IDLE_FRAME_SECONDS = 0.1, 0.5
WATCH_SECONDS = 1.0


class Sink(Protocol):
    size: Size

    def send(self, frame: Frame) -> None:
        """Show a frame of `size`. It may be reused as soon as this returns."""


@dataclass
class Loop:
    """Only two things ever reach the sink: what `filter` returns, and the placeholder."""

    feed: Feed
    filter: Filter
    sink: Sink
    profiles: ProfileWatch
    control: Control
    watched: Callable[[], bool]

    def run(self, stopping: Callable[[], bool]) -> None:
        idle = placeholder(self.sink.size)
        self.sink.send(idle)
        checked_at = idled_at = time.monotonic()
        try:
            while not stopping():
                now = time.monotonic()
                if now - checked_at > WATCH_SECONDS:
                    checked_at = now
                    if self.profiles.changed():
                        self.filter.use(self.profiles.profiles)
                if (self.watched() or self.control.lending) and not self.control.paused:
                    frame, idled_at = self.feed.read(STALL_SECONDS), 0
                    if frame:
                        self.control.offer(frame)
                    self.sink.send(self.filter.process(frame.fitted(self.sink.size)) if frame else idle)
                    continue
                # Browsers list the virtual camera only while it is being fed.
                if now - idled_at > IDLE_FRAME_SECONDS:
                    self.sink.send(idle)
                    idled_at = now
                self.feed.release()
                time.sleep(IDLE_POLL_SECONDS)
        finally:
            self.sink.send(idle)  # The driver keeps showing the last frame.
            self.feed.release()
