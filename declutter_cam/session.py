"""A running filter: the loop, the channel that other commands reach it by, and its page once asked for."""

import threading
import time
from contextlib import closing
from typing import TYPE_CHECKING

from declutter_cam.devices.control import Control
from declutter_cam.devices.feeds import ChosenFeed
from declutter_cam.devices.loop import Loop, Monitor
from declutter_cam.devices.outlet import Outlet
from declutter_cam.live.filter import Filter
from declutter_cam.profile.watch import ProfileWatch
from declutter_cam.settings import remember

if TYPE_CHECKING:
    from declutter_cam.page.server import Page


class Session:
    """Takes over `feed` and `outlet`, and closes them. `run` belongs on the main thread, for macOS's sake."""

    def __init__(self, feed: ChosenFeed, live: Filter, watch: ProfileWatch, outlet: Outlet) -> None:
        self.feed, self.filter, self.watch, self.outlet = feed, live, watch, outlet
        self.monitor = Monitor()
        self._stop, self._opening = threading.Event(), threading.Lock()
        self._page: Page | None = None
        self.control = Control(
            feed.name,
            {
                "source": lambda: feed.name,
                "page": self.page_address,
                "hide": lambda: self.hide(True),
                "unhide": lambda: self.hide(False),
                "stop": self.stop,
            },
        )

    def page_address(self) -> str:
        """The web framework is loaded by the first call, so that a filter with no page never pays for it."""
        with self._opening:
            from declutter_cam.page.server import Page

            self._page = self._page or Page(self)
            return self._page.address

    def hide(self, hidden: bool) -> None:
        self.filter.hide(hidden)
        remember(hidden=hidden)

    def stop(self) -> None:
        self._stop.set()

    def run(self, seconds: float = float("inf")) -> None:
        end = time.monotonic() + seconds
        loop = Loop(
            self.feed, self.filter, self.outlet, self.watch, self.control, self.outlet.watched, self.monitor
        )
        loop.run(lambda: self._stop.is_set() or time.monotonic() > end)

    def close(self) -> None:
        with closing(self.outlet), closing(self.control):
            self.feed.release()
            if self._page:
                self._page.close()
