"""Where the speakers are: the selfie model, corrected by a memory of the empty room."""

import cv2
import numpy as np

from declutter_cam.arrays import Array, window
from declutter_cam.live import matte_kernels as kernels
from declutter_cam.live.attachments import Attachments
from declutter_cam.live.cells import CELLS, Mask, above, narrowed, nowhere, widened
from declutter_cam.live.memory import RoomMemory
from declutter_cam.live.screens import Screens
from declutter_cam.live.thumbnail import as_rgb
from declutter_cam.selfie import GRID, Selfie

MOVED = 14
"""The change in a cell's luma that counts as movement."""
CLOSE_UP = (146, 100)
LEAP_CELLS, FAST_CELLS, UNEXPLAINED_CELLS, STILL_CELLS = 60, 700, 80, 25
FAST_SECONDS, MOVING_SECONDS, EXPLAINED_SECONDS, STILL_SECONDS = 0.05, 0.11, 0.19, 0.5


class Matte:
    """Call `look`, then `resolve`, for each frame in order. All state is on the thumbnail's grid."""

    def __init__(self) -> None:
        self._selfie = Selfie()
        self.cover = nowhere()
        """How much of each cell is speaker, 0..255."""
        self.clear = nowhere()
        """Where no speaker is near."""
        self.chance = nowhere()
        """The model's opinion, 0..255."""
        self.interest = ~nowhere()
        """Where movement matters enough to run the model."""
        self._screens, self._unchecked = Screens(nowhere(), nowhere()), False
        self._edge = self._sure = self._deep = self._previous = self._inferred_on = nowhere()
        self.forget()

    @property
    def hidden(self) -> Mask:
        """Edited objects. Change that stays inside one is the object's own, and stays hidden."""
        return self._screens.hidden

    @hidden.setter
    def hidden(self, cells: Mask) -> None:
        if not np.array_equal(cells, self.hidden):
            self._screens, self._unchecked = Screens(cells, self._screens.stirring), True

    def forget(self) -> None:
        """The camera moved or the light jumped: nothing remembered holds."""
        self.memory, self._attachments = RoomMemory(), Attachments()
        self._inferred_at = -np.inf

    def look(self, thumb: Array, seconds: float) -> None:
        """Run the model, if its last opinion is too old for how much has moved."""
        self._moved = above(cv2.absdiff(thumb[0], self._inferred_on), MOVED)
        self._change: Array = cv2.absdiff(thumb[0], self._previous)
        self._previous, age = thumb[0], seconds - self._inferred_at
        self._screens.watch(thumb, self.cover, self.clear, seconds)
        self._fresh = not 0 <= age < self._patience()
        if self._fresh:
            self._infer(thumb, seconds, recent=0 <= age < 2 * STILL_SECONDS)

    def _infer(self, thumb: Array, seconds: float, *, recent: bool) -> None:
        shown = thumb
        if self._screens.playing is not None:  # The model would take a picture beside a head for a hat.
            shown = self._screens.switched_off(thumb)
        chance: Array = cv2.convertScaleAbs(self._selfie(as_rgb(shown)), alpha=255)
        if recent:
            # Where the picture stood still, a changed opinion is mostly the model's own noise.
            cv2.copyTo(cv2.addWeighted(chance, 0.6, self.chance, 0.4, 0), ~widened(self._moved, 2), chance)
        self.chance, self._inferred_on, self._inferred_at = chance, thumb[0], seconds
        self._moved, self._sure = nowhere(), above(chance, 215)
        self._deep = narrowed(self._sure, 4)

    def _patience(self) -> float:
        """How old the model's opinion may get. In between, the edge follows the speaker by colour."""
        if self._screens.playing is not None and cv2.hasNonZero(self._screens.playing & ~self.clear):
            return 0
        at_edge = self._moved & self.interest & ~self._deep
        moved = cv2.countNonZero(at_edge)
        if moved < STILL_CELLS:
            return STILL_SECONDS
        unexplained = at_edge & ~above(self.memory.known, 0)
        if cv2.countNonZero(unexplained & self.clear & above(self._change, MOVED)) > LEAP_CELLS:
            return 0
        if cv2.countNonZero(at_edge & ~self.memory.trusted) > FAST_CELLS:
            return FAST_SECONDS
        busy = cv2.countNonZero(unexplained) + moved // 12 > UNEXPLAINED_CELLS
        return MOVING_SECONDS if busy else EXPLAINED_SECONDS

    def resolve(self, thumb: Array, seconds: float) -> None:
        """Update `cover` and `clear` for this frame, and learn the room from what they leave."""
        memory, moving = self.memory, above(self._change, MOVED // 2)
        if (playing := self._screens.playing) is not None:
            memory.drop(thumb, playing)
        same, plain, different = memory.compare(thumb)
        prior = self._prior(same, plain)
        person = above(prior, 127)
        # A spot inside the speaker may match the room by chance.
        person = _speakers(person | (narrowed(widened(person, 3), 3) & above(self.chance, 100)), same)
        held = self._attachments.update(different, person, moving, self.hidden, (thumb, memory.room), seconds)
        person |= held
        if playing is not None:
            person &= ~self._screens.showing

        inner = narrowed(person, 2)
        edge = widened(person, 2) ^ inner
        # An edge cell keeps its value until it changes or the model speaks, which also stills flicker.
        undecided = edge if self._fresh else edge & (~self._edge | above(self._change, 3) | held)
        cover, zones = (self.cover & edge) | inner, inner | (edge & np.uint8(128))
        kernels.settle(
            thumb, memory.room, memory.known, prior | held, zones, np.flatnonzero(undecided > 0), cover
        )
        cv2.copyTo(cv2.medianBlur(cover, 3), undecided & ~held, cover)
        if playing is not None:
            cover &= ~narrowed(self._screens.showing, 1)
        self.cover, self._edge = cover, edge
        self.clear = ~widened(above(cover, 40) | person, 2)
        sure, clear = self._second_opinion(thumb) if self._unchecked else (cover, self.clear)
        if self._screens.found_changed(thumb, different, sure, clear, seconds):
            self._fresh = True
            self._infer(thumb, seconds, recent=False)
            self.resolve(thumb, seconds)
        elif self._fresh:  # Between the model's runs, what looks clear may be a part of the speaker.
            memory.learn(thumb, self.clear & ~above(prior, 40), moving)

    def _second_opinion(self, thumb: Array) -> tuple[Mask, Mask]:
        """`cover` and `clear`, less what the model disowns in a close-up of where speaker and edits meet.

        A screen that shows something new from the first frame on may have passed for hair.
        """
        self._unchecked = False
        if not cv2.hasNonZero(self.cover & self.hidden):
            return self.cover, self.clear
        centre = np.argwhere(self.cover & widened(self.hidden, 20))[:, ::-1].mean(0)
        corner = np.clip(centre - np.array(CLOSE_UP) / 2, 0, np.subtract(GRID, CLOSE_UP))
        crop, sure = window((int(corner[0]), int(corner[1]), *CLOSE_UP)), self.cover.copy()
        chance = cv2.convertScaleAbs(cv2.resize(self._selfie(as_rgb(thumb)[crop]), CLOSE_UP), alpha=255)
        sure[crop] = cv2.min(sure[crop], chance)
        return sure, ~widened(above(sure, 127), 2)

    def _prior(self, same: Mask, plain: Mask) -> Mask:
        """The model's opinion, less what is known to be wrong with it."""
        prior = self.chance.copy()
        # Where things have moved since the model ran, the last frame's matte is the better guess.
        cv2.copyTo(cv2.subtract(cv2.blur(self.cover, (3, 3)), same), self._moved & ~self._deep, prior)
        # A patch that matches the room is the room: a cushion, say, or a face on a poster. But what was only
        # glimpsed may be a part of the speaker that the model once missed, so it yields to a sure model.
        room = plain & (self.memory.trusted | ~self._sure)
        return prior & ~room


def _speakers(person: Mask, same: Mask) -> Mask:
    """Drop figures that float clear of the bottom edge and are small (people far behind) or part of the
    room (pictures of people)."""
    sparse = np.s_[3::4, ::4]
    count, labels, stats, _ = cv2.connectedComponentsWithStats(widened(person, 3)[sparse].copy())
    grounded = stats[:, cv2.CC_STAT_TOP] + stats[:, cv2.CC_STAT_HEIGHT] == CELLS[0] // 4
    if grounded[1:].all():
        return person
    areas, unchanged = (
        np.bincount(labels[mask[sparse] > 0], minlength=count) for mask in (person, person & same)
    )
    keep = grounded | ((areas > 0.2 * areas.max()) & (unchanged < 0.8 * areas))
    keep[0] = True
    kept: Array = cv2.resize((keep * np.uint8(255))[labels], GRID, interpolation=cv2.INTER_NEAREST)
    return person & kept
