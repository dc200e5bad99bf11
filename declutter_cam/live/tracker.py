"""Keeping the right profile on the view as the camera, the room and the light change."""

from collections.abc import Sequence

import cv2
import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.frame import Frame
from declutter_cam.live.alignment import Landmarks, Tripwire, View, largest_shift
from declutter_cam.live.cells import above, nowhere, widened
from declutter_cam.live.matte import Matte
from declutter_cam.live.placement import Placement
from declutter_cam.profile.model import Profile

RECHECK_SECONDS, SEARCH_SECONDS, SCREEN_SECONDS, RELIGHT_SECONDS = 3.0, 1.0, 0.12, 0.45
DRIFT, DRIFT_SECONDS = 2.0, 0.05
"""The change in luma around the edits at which they are lit again, and how soon."""
NUDGE = 0.001
"""Movement below this share of the height is left uncorrected, so that edits do not shiver."""


class Tracker:
    """Follows frames of one size, and keeps `matte` supplied with what the profile knows."""

    def __init__(self, profiles: Sequence[Profile], matte: Matte) -> None:
        self._rooms = [Landmarks(profile) for profile in profiles]
        self._matte = matte
        self._tripwire: Tripwire | None = None
        self._located_at = self._lit_at = -np.inf
        self._lit_luma = self._around = nowhere()
        self._last: Array | None = None
        self.placement: Placement | None = None
        """None while no profile fits the view."""

    def use(self, profiles: Sequence[Profile]) -> None:
        """Lay other profiles over the next frame, keeping the matte and the camera's known position."""
        known = {id(room.profile): room for room in self._rooms}
        self._rooms = [known.get(id(profile)) or Landmarks(profile) for profile in profiles]
        self._located_at = -np.inf
        if not profiles:
            self.placement, self._matte.hidden = None, nowhere()

    def follow(self, frame: Frame, thumb: Array, seconds: float) -> None:
        """Bring `placement` and the matte up to date, before anything of this frame is shown."""
        matte, before = self._matte, self.placement
        disturbed = self._tripwire is None or self._tripwire.tripped(thumb[0], matte.clear)
        if disturbed:
            matte.forget()
        matte.look(thumb, seconds)
        searching = bool(self._rooms) and not 0 <= seconds - self._located_at < self._wait(thumb, disturbed)
        if searching:
            self._locate(frame, seconds)
            if self.placement and (disturbed or self.placement is not before):
                self.placement.relight(thumb, ~above(matte.chance, 40))
                self._lit_at = -np.inf  # Once more below, with this frame's matte.
                matte.memory.seed(self.placement.room(), self.placement.seen)
            matte.hidden = self.placement.hidden if self.placement else nowhere()
        matte.resolve(thumb, seconds)
        if disturbed:
            self._tripwire = Tripwire(thumb[0], matte.clear & ~matte.hidden)
        if searching:
            self._edits_tripwire = Tripwire(thumb[0], matte.clear & widened(matte.hidden, 2))
        if self.placement and self._light_is_stale(thumb[0], seconds):
            self.placement.relight(thumb, matte.clear)
            matte.memory.refresh(self.placement.room(), self.placement.seen, matte.clear)
            self._lit_at, self._lit_luma = seconds, thumb[0]
            self._around = widened(matte.hidden, 4) & ~matte.hidden & matte.clear

    def _light_is_stale(self, luma: Array, seconds: float) -> bool:
        """A camera's exposure drifts too fast for the regular check, and an edit would show as a patch."""
        age = seconds - self._lit_at
        if 0 <= age < DRIFT_SECONDS:
            return False
        around = self._around & self._matte.clear
        drift = cv2.mean(luma, around)[0] - cv2.mean(self._lit_luma, around)[0]
        return not 0 <= age < RELIGHT_SECONDS or abs(drift) > DRIFT

    def _wait(self, thumb: Array, disturbed: bool) -> float:
        """How long after the last search the next is due."""
        if not self.placement:
            return SEARCH_SECONDS / (4 if disturbed else 1)
        if disturbed:
            return 0
        # On a bare wall only the edited objects show that the camera moved. But so might a hidden screen.
        return (
            SCREEN_SECONDS if self._edits_tripwire.tripped(thumb[0], self._matte.clear) else RECHECK_SECONDS
        )

    def _locate(self, frame: Frame, seconds: float) -> None:
        view, current = View(frame, self._matte.chance), self.placement
        self._located_at, self.placement = seconds, None
        fits = []
        for index, room in enumerate(self._rooms):
            if fit := room.locate(view, None if index else self._last):
                fits.append((fit[0], -index, fit[1]))
                if current and not index:
                    break
        if not fits:
            return
        # Among profiles that fit about equally well, the first given wins: it is the newest.
        best = max(score for score, _, _ in fits)
        _, index, self._last = next(fit for fit in fits if fit[0] > best - 0.1)
        self._rooms.insert(0, self._rooms.pop(-index))
        profile = self._rooms[0].profile
        same = current is not None and current.profile is profile
        if (
            current
            and same
            and largest_shift(current.matrix, self._last, profile.size) < NUDGE * frame.size[1]
        ):
            self.placement = current
        else:
            self.placement = Placement(profile, self._last, frame.size)
