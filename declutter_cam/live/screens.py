"""Noticing that a hidden object is itself changing, as a screen does, and finding the speaker in front of it.

Its change stops at its own outline. That of a hand, a held book or a shadow runs across it.
"""

import cv2
import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.live import matte_kernels as kernels
from declutter_cam.live.cells import Mask, above, narrowed, nowhere, widened

CHANGED = 14
FEWEST_CELLS, INSIDE_SHARE, OUTSIDE_SHARE = 16, 0.1, 0.03
"""How much of an object's visible part must change, and how little of the room just around it may."""
STIRRED = 4
"""How much more of it must change, for each share of that room that moves."""
REACH = 4
"""How many cells a speaker may move over a screen in one frame."""
COMPARE_SECONDS, PLAYING_SECONDS = 0.25, 1.0


class Screens:
    def __init__(self, hidden: Mask, stirring: Mask) -> None:
        """`hidden` marks the edits; `stirring`, what has just moved outside the speaker."""
        self.hidden, self._around = hidden, widened(hidden, 2) & ~hidden
        count, labels = cv2.connectedComponents(hidden | self._around)
        self._labels: Array = labels
        self._until = np.full(count, -np.inf)
        self._luma, self._clear, self._taken_at = nowhere(), nowhere(), -np.inf
        self.stirring = stirring
        self._last: Array | None = None
        self.playing: Mask | None = None
        """The objects that have just changed, if any have."""
        self.showing = nowhere()
        """The part of `playing` that no speaker stands in front of."""

    def watch(self, thumb: Array, cover: Mask, clear: Mask, seconds: float) -> None:
        """`cover` and `clear` are the last frame's matte."""
        last, self._last = thumb if self._last is None else self._last, thumb
        self._clear &= clear
        step, covered = cv2.absdiff(thumb[0], last[0]), above(cover, 200)
        self.stirring = above(step, CHANGED) & ~covered
        self._notice(above(cv2.absdiff(thumb[0], self._luma), CHANGED), self._clear, seconds)
        if not 0 <= seconds - self._taken_at < COMPARE_SECONDS:
            self._luma, self._clear, self._taken_at = thumb[0], clear.copy(), seconds
        # A screen that has been taken for part of the speaker changes in ways that no movement explains.
        jumped = above(step, 2 * CHANGED) & covered & (self.hidden | self._around)
        if self.playing is None and cv2.countNonZero(jumped) > 4 * FEWEST_CELLS:
            self._notice(jumped & ~_traced(thumb, last, ~nowhere(), jumped), ~nowhere(), seconds)
        self._separate(thumb, last, narrowed(covered, 1), clear, seconds)

    def found_changed(self, thumb: Array, different: Mask, cover: Mask, clear: Mask, seconds: float) -> bool:
        """Whether an object is `different` from how it is remembered, though it was not seen to change.

        The matte in front of it cannot then be trusted, and is grown again from well inside the speaker.
        """
        if self.playing is None and self._notice(different, clear, seconds):
            self._clear, sure = clear.copy(), above(cover, 200)
            seeds = narrowed(sure, REACH) | (narrowed(sure, 1) & ~self.hidden)
            self._separate(thumb, thumb, seeds, clear, seconds)
            return True
        return False

    def switched_off(self, thumb: Array) -> Array:
        """A copy of `thumb` with what is `showing` in the colour of the room around it."""
        blank, wall = thumb.copy(), widened(self.showing, 2) & self._around & self._clear
        for plane in blank:
            plane[self.showing > 0] = cv2.mean(plane, wall)[0]
        return blank

    def _notice(self, changed: Mask, visible: Mask, seconds: float) -> bool:
        changed = changed & visible
        if cv2.countNonZero(changed & self.hidden) < FEWEST_CELLS:
            return False
        inside, area, outside, around = (
            np.bincount(self._labels[(cells & part) > 0], minlength=len(self._until))
            for part in (self.hidden, self._around)
            for cells in (changed, visible)
        )
        # Someone who sweeps across an edit outruns the matte, and they stir its surroundings as they go.
        ring = self._around > 0
        stirred = np.bincount(self._labels[ring], self.stirring[ring] > 0, len(self._until))
        share = INSIDE_SHARE + STIRRED * stirred / np.bincount(self._labels[ring], minlength=len(area)).clip(
            1
        )
        own = (inside >= np.maximum(share * area, FEWEST_CELLS)) & (outside < OUTSIDE_SHARE * around)
        self._until[own] = seconds + PLAYING_SECONDS
        return bool(own.any())

    def _separate(self, thumb: Array, last: Array, seeds: Mask, clear: Mask, seconds: float) -> None:
        """With no room to compare with, the speaker is whatever the `seeds`' last colours account for."""
        playing = (seconds < self._until) & (self._until <= seconds + PLAYING_SECONDS)
        self.playing = (playing * np.uint8(255))[self._labels] & self.hidden if playing.any() else None
        if self.playing is None:
            return
        speaker = (seeds & ~self.playing) | _traced(thumb, last, seeds, widened(seeds, REACH) & self.playing)
        # A new colour within the speaker, such as teeth, is theirs too.
        count, labels = cv2.connectedComponents(~narrowed(widened(speaker, 1), 1), connectivity=4)
        gaps: Array = labels
        open_to_the_room = np.bincount(gaps[clear > 0], minlength=count) > 0
        open_to_the_room[0] = False
        self.showing = self.playing & (open_to_the_room * np.uint8(255))[gaps]


def _traced(thumb: Array, last: Array, seeds: Mask, cells: Mask) -> Mask:
    found = nowhere()
    kernels.trace(thumb, last, seeds, np.flatnonzero(cells > 0), REACH, found)
    return found
