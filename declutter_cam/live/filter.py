"""The per-frame filter that cameras, files, tests and the Python API all go through."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from declutter_cam.arrays import Array, Size
from declutter_cam.errors import DeclutterError
from declutter_cam.frame import Frame
from declutter_cam.live.background import Backdrop, saved_clip
from declutter_cam.live.blur import Blur
from declutter_cam.live.cells import nowhere, widened
from declutter_cam.live.composite import paste_speaker
from declutter_cam.live.grain import Grain
from declutter_cam.live.matte import Matte
from declutter_cam.live.placeholder import placeholder
from declutter_cam.live.placement import Placement
from declutter_cam.live.thumbnail import thumbnail
from declutter_cam.live.tracker import Tracker
from declutter_cam.media.video import Clip
from declutter_cam.profile.model import Profile

log = logging.getLogger(__name__)

State = Literal["starting", "matched", "unmatched", "failed"]
EVERYWHERE = ~nowhere()


@dataclass(frozen=True, eq=False)
class Choices:
    """All that the user has asked of a filter. It is swapped whole, so no frame sees half of a change."""

    profiles: tuple[Profile, ...] = ()
    blur: float | None = None
    background: Clip | None = None
    hidden: bool = False
    fallback: Profile | None = None
    """Whose blur and background apply while there are no profiles."""

    def clip(self, saved: Profile | None) -> Clip | None:
        # Asking for a blur means asking for the room, whatever background the profile has saved.
        if self.background is None and not self.blur and saved and saved.background:
            return saved_clip(saved.background)
        return self.background


class Filter:
    """Filters one stream of frames, in order, on one thread. `use` and `hide` may be called from any.

    It uses whichever of `profiles` fits the view. `blur` (0..1) and `background` override the profile's
    own. When no profile fits, a chosen background or blur stays; with neither, the room is fully blurred.
    """

    def __init__(
        self,
        profiles: Profile | Sequence[Profile] = (),
        *,
        blur: float | None = None,
        background: Clip | None = None,
    ) -> None:
        if blur is not None and not 0 <= blur <= 1:
            raise DeclutterError(f"The blur is {blur}. Give a number from 0 to 1.")
        self.choices = self._applied = Choices(blur=blur, background=background)
        self._changing = threading.Lock()
        self._size: Size | None = None
        self.preferred: Profile | None = None
        """Whose blur and background apply: the profile that last fitted."""
        self.placement: Placement | None = None
        self.state: State = "starting"
        self.failure: Exception | None = None
        """What went wrong in the last frame that had to be replaced by the placeholder."""
        self.use(profiles)

    def use(self, profiles: Profile | Sequence[Profile]) -> None:
        """Switch to other profiles from the next frame on."""
        self.change(profiles=(profiles,) if isinstance(profiles, Profile) else tuple(profiles))

    def hide(self, hidden: bool = True) -> None:
        """Blur the whole room fully from the next frame on, unless a background already covers it."""
        self.change(hidden=hidden)

    def change(self, **changes: Any) -> None:
        """Replace some of the `Choices`. A new background is decoded here, so that no frame waits for it."""
        with self._changing:
            choices = replace(self.choices, **changes)
            with suppress(DeclutterError):  # The frame that needs it reports the failure.
                choices.clip(next(iter(choices.profiles), choices.fallback))
            self.choices = choices

    def process(self, frame: Frame, seconds: float | None = None) -> Frame:
        """A new, filtered frame. `seconds` is the frame's time on any clock; the default is now.

        Never raises: if a stage fails, the result is a placeholder and the next frame starts afresh.
        """
        try:
            return self._process(frame, time.monotonic() if seconds is None else seconds)
        except Exception as error:
            if self.state != "failed":
                log.error(
                    "Filtering failed (%s: %s). Showing a placeholder until it recovers.",
                    type(error).__name__,
                    error,
                )
            self.state, self.failure, self._size = "failed", error, None
            return placeholder(frame.size)

    def process_array(self, pixels: Array, seconds: float | None = None, *, bgr: bool = False) -> Array:
        """The same for (H, W, 3) uint8 RGB, or OpenCV's BGR."""
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or not pixels.size:
            raise DeclutterError(
                f"The frame is {pixels.dtype} {pixels.shape}. Give uint8 (height, width, 3)."
            )
        return self.process(Frame.from_rgb(pixels, bgr=bgr), seconds).to_rgb(bgr=bgr)

    @property
    def profile(self) -> Profile | None:
        """The profile that fits the view now."""
        return self.preferred if self.state == "matched" else None

    def _start(self, size: Size) -> None:
        self.matte = Matte()
        self._tracker = Tracker(self._applied.profiles, self.matte)
        self._grain = Grain(size)
        self._no_detail = np.full(size[::-1], 128, np.uint8)
        self._size = size
        self._backdrop: Backdrop | None = None
        self._arranged = False

    def _adopt(self, choices: Choices) -> None:
        if choices.profiles is not self._applied.profiles:
            self._tracker.use(choices.profiles)
            self.preferred = next(iter(choices.profiles), self.preferred)
        if not choices.profiles:
            self.preferred = choices.fallback or self.preferred
        self._applied, self._arranged = choices, False

    def _arrange(self, placement: Placement | None, size: Size) -> None:
        """Decide what stands behind the speaker. Runs only when the fit or a choice changes."""
        choices = self._applied
        saved = self.preferred = placement.profile if placement else self.preferred
        clip = choices.clip(saved)
        if not self._backdrop or self._backdrop.clip is not clip:
            self._backdrop = Backdrop(clip, size) if clip else None
        blur = 1 if choices.hidden else choices.blur
        if blur is None:
            blur = saved.blur if saved else 0
        self._blurred = Blur(blur or 1.0) if blur or not placement else None
        edits_only = placement is not None and not self._backdrop and not self._blurred
        self._wanted = placement.painted if placement and edits_only else EVERYWHERE
        self.matte.interest = widened(self._wanted, 12)
        self.placement, self._arranged = placement, True

    def _process(self, frame: Frame, seconds: float) -> Frame:
        if frame.size != self._size:
            self._start(frame.size)
        if (choices := self.choices) is not self._applied:
            self._adopt(choices)
        if not self._arranged:  # A blur that starts with this frame needs all of this frame's matte.
            self.matte.interest = EVERYWHERE
        thumb, matte = thumbnail(frame), self.matte
        self._tracker.follow(frame, thumb, seconds)
        placement = self._tracker.placement
        if placement is not self.placement or not self._arranged:
            self._arrange(placement, frame.size)

        def sharp() -> Frame:
            return placement.edited(frame, self._grain) if placement else frame

        if self._backdrop:
            room = self._backdrop(seconds)
        elif self._blurred:
            room = self._blurred(sharp, thumb, matte, seconds)
        else:
            self._grain.measure(frame.y, matte.clear)
            room = sharp()
        paste_speaker(
            frame, room, thumb, matte, placement.detail if placement else self._no_detail, self._wanted
        )
        self._report("matched" if placement else "unmatched")
        return room

    def _report(self, state: State) -> None:
        if state == self.state:
            return
        choices = self._applied
        if state == "unmatched" and (choices.profiles or not (choices.blur or choices.background)):
            log.warning("No profile fits this view, so the room is hidden. Run `declutter-cam calibrate`.")
        elif state == "matched" and self.state != "starting":
            log.info("The profile fits the view again.")
        self.state = state
