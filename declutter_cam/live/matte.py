"""Where the speakers are: the selfie model, corrected by a memory of the empty room."""

import cv2
import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.live import matte_kernels as kernels
from declutter_cam.live.thumbnail import CELLS, as_rgb, square
from declutter_cam.selfie import Selfie

MOVED = 14
"""The change in a cell's luma that counts as movement."""
UNEXPLAINED_CELLS, LEAP_CELLS = 80, 60
MOVING_SECONDS, EXPLAINED_SECONDS, STILL_SECONDS = 0.11, 0.19, 0.5
HELD_SECONDS, STRAY_SECONDS = 6.0, 0.7
STANDING_FRAMES = 20
ONES = np.ones(CELLS, np.uint8)
BARE = np.full((*CELLS, 3), 170, np.uint8)
SQUARES = {side: square(side) for side in (3, 5, 7, 9, 25)}


def _above(values: Array, level: int) -> Array:
    return cv2.threshold(values, level, 255, cv2.THRESH_BINARY)[1]


def _between(values: Array, low: int, high: int) -> Array:
    return cv2.inRange(values, low, high)  # type: ignore[call-overload, no-any-return]


class Matte:
    """Call `look`, then `resolve`, for each frame in order. All state is on the thumbnail's grid."""

    def __init__(self) -> None:
        self._selfie = Selfie()
        self.cover: Array = np.zeros(CELLS, np.uint8)
        """How much of each cell is speaker, 0..255."""
        self.clear: Array = np.zeros(CELLS, np.uint8)
        """255 where no speaker is near."""
        self.chance: Array = np.zeros(CELLS, np.uint8)
        """The model's opinion, 0..255."""
        self.interest: Array = np.full(CELLS, 255, np.uint8)
        """Where movement matters enough to run the model."""
        self.hidden: Array = np.zeros(CELLS, np.uint8)
        """Edited objects. Change that stays inside one is the object's own, and stays hidden."""
        self.inferences = 0
        self.room = np.zeros((3, *CELLS), np.uint8)
        self.known: Array = np.zeros(CELLS, np.uint8)
        self._verdict = np.zeros(CELLS, np.uint8)
        self._edge: Array = np.zeros(CELLS, np.uint8)
        self._standing: Array = np.zeros(CELLS, np.uint8)
        self._deep: Array = np.zeros(CELLS, np.uint8)
        self._history: Array = np.zeros(CELLS)
        """Until when, counted from `_epoch`, a cell is held by a speaker (positive) or stray (negative)."""
        self._previous = self._inferred_on = self.room.copy()
        self._epoch, self._inferred_at = np.inf, -np.inf

    def forget(self) -> None:
        """The camera moved or the light jumped: nothing remembered holds."""
        self.known[:] = 0
        self._history[:] = 0
        self._inferred_at = -np.inf

    def remember(self, room: Array, seen: Array) -> None:
        """Take a profile's plate as the truth wherever it was `seen`. Call `look` again afterwards."""
        for plate, plane in zip(room, self.room, strict=True):
            cv2.copyTo(plate, seen, plane)
        self.known |= seen
        self._inferred_at = -np.inf

    def refresh(self, room: Array, seen: Array) -> None:
        """Follow the light behind the speaker, and trust again what has gone back to how the plate has it."""
        luma, blue, red = (cv2.absdiff(plate, plane) for plate, plane in zip(room, self.room, strict=True))
        self.known |= seen & ~_above(cv2.add(luma, cv2.add(blue, red)), 10)
        covered = cv2.subtract(seen & _above(self.known, kernels.GLIMPSED), self.clear)
        for plate, plane in zip(room, self.room, strict=True):
            cv2.copyTo(plate, covered, plane)

    def look(self, thumb: Array, seconds: float) -> None:
        """Run the model, unless the remembered room explains whatever moved since it last ran."""
        kernels.compare(thumb, self.room, self.known, self._verdict)
        self._same = _between(self._verdict, kernels.CONFIRMED, kernels.SAME)
        confirmed = _between(self._verdict, kernels.CONFIRMED, kernels.CONFIRMED)
        # Patches that match cell for cell are the room: a cushion, say, or a face on a poster.
        self._plain = cv2.dilate(_above(cv2.blur(confirmed, (5, 5)), 170), SQUARES[5]) & self._same
        self._moved = _above(cv2.absdiff(thumb[0], self._inferred_on[0]), MOVED)
        self._change = cv2.absdiff(thumb[0], self._previous[0])
        self._epoch, age = min(self._epoch, seconds), seconds - self._inferred_at
        if 0 <= age < self._patience():
            return
        # The model does far better against a bare backdrop, so what is surely the room is wiped from its view.
        rgb = as_rgb(thumb)
        cv2.copyTo(BARE, self._plain & _above(self.known, kernels.GLIMPSED), rgb)
        fresh = cv2.convertScaleAbs(self._selfie(rgb), alpha=255)
        if 0 <= age < 2 * STILL_SECONDS:
            # Where the picture stood still, a changed opinion is mostly the model's own noise.
            calm = ~cv2.dilate(self._moved, SQUARES[5])
            cv2.copyTo(cv2.addWeighted(fresh, 0.6, self.chance, 0.4, 0), calm, fresh)
        self.chance, self._inferred_on, self._inferred_at = fresh, thumb, seconds
        self._moved[:] = 0
        self._sure = _above(fresh, 215)
        self._deep = cv2.erode(self._sure, SQUARES[9])
        self._fresh = True
        self.inferences += 1

    def _patience(self) -> float:
        """How old the model's opinion may get. In between, the edge follows the speaker by colour."""
        at_edge = cv2.subtract(self._moved, self._deep) & self.interest
        moved = cv2.countNonZero(at_edge)
        if moved < 25:
            return STILL_SECONDS
        unexplained = cv2.subtract(at_edge, _above(self.known, 0))
        # Movement into a part of the room that is not known, and too fast for the edge to follow.
        if cv2.countNonZero(unexplained & self.clear & _above(self._change, MOVED)) > LEAP_CELLS:
            return 0
        return MOVING_SECONDS if cv2.countNonZero(unexplained) + moved // 12 > UNEXPLAINED_CELLS else EXPLAINED_SECONDS

    def resolve(self, thumb: Array, seconds: float) -> None:
        """Update `cover` and `clear` for this frame, and learn the room from what they leave."""
        # What was only glimpsed may be a part of the speaker that the model missed, so it yields to a sure model.
        room = self._plain & (_above(self.known, kernels.GLIMPSED) | ~self._sure)
        # Where things have moved since the model ran, the last frame's matte is the better guess.
        prior = self.chance.copy()
        cv2.copyTo(cv2.subtract(cv2.blur(self.cover, (3, 3)), self._same), cv2.subtract(self._moved, self._deep), prior)
        prior = cv2.subtract(prior, room)
        person = _above(prior, 127)
        # A spot inside the speaker may match the room by chance.
        pinholes = cv2.morphologyEx(person, cv2.MORPH_CLOSE, SQUARES[7]) & _above(self.chance, 100)
        person = self._speakers(person | pinholes, self._same)
        held = self._attached(thumb, person, seconds - self._epoch)
        person |= held
        inner, outer = cv2.erode(person, SQUARES[5]), cv2.dilate(person, SQUARES[5])
        edge = outer ^ inner
        # An edge cell keeps its value until it changes or the model speaks, which also stills flicker.
        undecided = edge if self._fresh else edge & (~self._edge | _above(self._change, 3) | held)
        cover = (self.cover & edge) | inner
        kernels.settle(thumb, self.room, self.known, prior | held, inner | (edge & 128), np.flatnonzero(undecided > 0), cover)
        cv2.copyTo(cv2.medianBlur(cover, 3), undecided & ~held, cover)
        self.cover, self._edge, self._fresh = cover, edge, False
        self.clear = ~cv2.dilate(_above(self.cover, 40) | person, SQUARES[5])

        # A change joins the room once it has stood still for a while, so that a missed hand leaves no mark.
        differs = _above(self._verdict, kernels.SAME)
        self._standing = cv2.add(self._standing, ONES) & cv2.subtract(differs & self.clear, _above(self._change, MOVED // 2))
        learn = cv2.subtract(self.clear & (~differs | _above(self._standing, STANDING_FRAMES)), _above(prior, 40))
        for live, room in zip(thumb, self.room, strict=True):
            cv2.copyTo(live, learn, room)
        # A cell that has changed since the plate was made is no longer vouched for by it.
        replaced = learn & _above(self._verdict, kernels.SHADED)
        self.known = (self.known & ~replaced) | (learn & kernels.GLIMPSED)
        self._previous = thumb

    def _speakers(self, person: Array, same: Array) -> Array:
        """Drop figures that float clear of the bottom edge and are small (people far behind) or part of the
        room (pictures of people)."""
        count, labels, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(cv2.dilate(person, SQUARES[7])[3::4, ::4]))
        grounded = stats[:, cv2.CC_STAT_TOP] + stats[:, cv2.CC_STAT_HEIGHT] == len(labels)
        if grounded[1:].all():
            return person
        areas, unchanged = (np.bincount(labels[mask[3::4, ::4] > 0], minlength=count) for mask in (person, person & same))
        keep = grounded | ((areas > 0.2 * areas.max()) & (unchanged < 0.8 * areas))
        kept = cv2.resize((keep * np.uint8(255))[labels], CELLS[::-1], interpolation=cv2.INTER_NEAREST)
        return person & kept  # type: ignore[no-any-return]

    def _attached(self, thumb: Array, person: Array, seconds: float) -> Array:
        """The change that belongs to a speaker: a hand, a held book."""
        changed = cv2.subtract(_above(self._verdict, kernels.SHADED), person)
        changed = cv2.morphologyEx(changed, cv2.MORPH_OPEN, SQUARES[3][:2, :2], anchor=(0, 0)) & changed
        if not cv2.hasNonZero(changed):
            return changed
        count, labels = cv2.connectedComponents(changed)
        motion = _above(self._change, MOVED // 2)
        cells, history = np.flatnonzero(changed > 0), self._history
        table = kernels.survey(cells, labels, count, thumb, self.room, person, motion, history, seconds, self.hidden).T
        area = table[kernels.AREA]
        attached = (table[kernels.CONTACT] > 0) & (area < cv2.countNonZero(person))
        real = 2 * table[kernels.OUTLINED] >= table[kernels.BORDER]
        was_held = 4 * table[kernels.HELD] > area
        stray = (table[kernels.STRAY] > table[kernels.HELD]) & (8 * table[kernels.STRAY] > area)
        its_own = (table[kernels.HIDDEN] > 0.85 * area) & ~was_held
        moving = table[kernels.MOVING] > 0.03 * area
        held = attached & real & ~stray & ~its_own & (moving | was_held)

        label = labels.ravel()[cells]
        history.ravel()[cells[(held & moving)[label]]] = seconds + HELD_SECONDS
        history.ravel()[cells[(moving & (stray | its_own | ~attached))[label]]] = -(seconds + STRAY_SECONDS)
        changed.ravel()[cells[~held[label]]] = 0
        return changed
