"""A picture or a looping video in place of the room."""

import logging
import weakref

from declutter_cam.arrays import Size
from declutter_cam.errors import DeclutterError
from declutter_cam.frame import Frame
from declutter_cam.media.video import Clip
from declutter_cam.profile.model import Background

log = logging.getLogger(__name__)

_opened: dict[int, Clip] = {}


def saved_clip(background: Background) -> Clip:
    """A profile's background, decoded once for as long as any copy of the profile holds it."""
    key = id(background.content)
    if key not in _opened:
        _opened[key] = Clip(background.content.tobytes())
        weakref.finalize(background.content, _opened.pop, key, None)
    return _opened[key]


class Backdrop:
    """Plays a clip by the caller's clock, so that it keeps its speed at any frame rate."""

    def __init__(self, clip: Clip, size: Size) -> None:
        self.clip = clip
        self._frames = None if clip.still else clip.looped()
        self._size = size
        self._shown = clip.first.fitted(size)
        self._next = (0.0, clip.first)
        self._played, self._seconds = 0.0, float("inf")

    def __call__(self, seconds: float) -> Frame:
        """A frame that the caller owns."""
        # After a pause the clip carries on from where it was, instead of decoding its way to the present.
        self._played += min(max(seconds - self._seconds, 0), 0.25)
        self._seconds = seconds
        due = None
        try:
            while self._frames and self._next[0] <= self._played + 1e-3:
                due, self._next = self._next[1], next(self._frames)
        except DeclutterError as error:
            log.warning("%s The background stays on its last picture.", error)
            self._frames = None
        if due is not None:
            self._shown = due.fitted(self._size)
        return self._shown.copy()
