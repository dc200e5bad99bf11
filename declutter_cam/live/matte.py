"""Where the speakers are: the selfie model, corrected by a memory of the empty room."""

import cv2
import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.live import matte_kernels as kernels
from declutter_cam.live.thumbnail import CELLS, as_rgb, square
from declutter_cam.selfie import Selfie

MOVED = 14
"""The change in a cell's luma that counts as movement."""
UNEXPLAINED_CELLS = 110
"""How much movement the remembered room may leave unexplained before the model runs again."""
MOVING_INTERVAL, STILL_INTERVAL = 0.12, 0.5
HELD_SECONDS, STRAY_SECONDS = 6.0, 0.7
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
        self._inner: Array = np.zeros(CELLS, np.uint8)
        self._history: Array = np.zeros(CELLS, np.float32)
        """Seconds left for which a cell counts as held by a speaker (positive) or as stray (negative)."""
        self._previous = self._inferred_on = self.room.copy()
        self._seconds = self._inferred_at = -np.inf
        self._moved = self.known.copy()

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
        age = seconds - self._inferred_at
        if 0 <= age < STILL_INTERVAL:
            at_edge = cv2.subtract(self._moved, self._inner) & self.interest
            moved = cv2.countNonZero(at_edge)
            unexplained = moved - 0.92 * cv2.countNonZero(at_edge & self.known)
            if unexplained < UNEXPLAINED_CELLS and (age < MOVING_INTERVAL or moved < 25):
                return
        # The model does far better against a bare backdrop, so what is surely the room is wiped from its view.
        rgb = as_rgb(thumb)
        cv2.copyTo(BARE, self._plain & _above(self.known, kernels.GLIMPSED), rgb)
        fresh = cv2.convertScaleAbs(self._selfie(rgb), alpha=255)
        if 0 <= age < 2 * STILL_INTERVAL:
            # Where the picture stood still, a changed opinion is mostly the model's own noise.
            calm = ~cv2.dilate(self._moved, SQUARES[5])
            cv2.copyTo(cv2.addWeighted(fresh, 0.6, self.chance, 0.4, 0), calm, fresh)
        self.chance, self._inferred_on, self._inferred_at = fresh, thumb, seconds
        self._moved[:] = 0
        self._sure = _above(fresh, 215)
        self._deep = cv2.erode(self._sure, SQUARES[9])
        self.inferences += 1

    def resolve(self, thumb: Array, seconds: float) -> None:
        """Update `cover` and `clear` for this frame, and learn the room from what they leave."""
        # What was only glimpsed may be a part of the speaker that the model missed, so it yields to a sure model.
        room = self._plain & (_above(self.known, kernels.GLIMPSED) | ~self._sure)
        # The model's opinion is also void where things have moved since and the room now shows.
        prior = cv2.subtract(self.chance, room | cv2.subtract(self._moved & self._same, self._deep))
        person = self._speakers(_above(prior, 127), self._same)
        held, waiting = self._attached(thumb, person, min(max(seconds - self._seconds, 0.0), 1.0))
        person |= held
        self._inner = cv2.erode(person, SQUARES[5])
        outer = cv2.dilate(person, SQUARES[5])
        kernels.settle(thumb, self.room, self.known, prior | held, self._inner, outer, self.cover)
        self.cover = cv2.medianBlur(self.cover, 3) | held
        self.clear = ~cv2.dilate(_above(self.cover, 40) | person, SQUARES[5])

        learn = cv2.subtract(self.clear, waiting | _above(prior, 40))
        for live, room in zip(thumb, self.room, strict=True):
            cv2.copyTo(live, learn, room)
        # A cell that has changed since the plate was made is no longer vouched for by it.
        replaced = learn & _above(self._verdict, kernels.SHADED)
        self.known = (self.known & ~replaced) | (learn & kernels.GLIMPSED)
        self._previous, self._seconds = thumb, seconds

    def _speakers(self, person: Array, same: Array) -> Array:
        """Drop figures that float clear of the bottom edge and are small (people far behind) or part of the
        room (pictures of people)."""
        count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(person, SQUARES[7])[::2, ::2])
        grounded = stats[:, cv2.CC_STAT_TOP] + stats[:, cv2.CC_STAT_HEIGHT] == len(labels)
        if grounded[1:].all():
            return person
        areas, unchanged = (np.bincount(labels[mask[::2, ::2] > 0], minlength=count) for mask in (person, person & same))
        keep = grounded | ((areas > 0.2 * areas.max()) & (unchanged < 0.8 * areas))
        kept = cv2.resize((keep * np.uint8(255))[labels], CELLS[::-1], interpolation=cv2.INTER_NEAREST)
        return person & kept  # type: ignore[no-any-return]

    def _attached(self, thumb: Array, person: Array, elapsed: float) -> tuple[Array, Array]:
        """The change that belongs to a speaker (a hand, a held book), and the change not yet decided."""
        changed = cv2.subtract(_above(self._verdict, kernels.SHADED), person)
        changed = cv2.morphologyEx(changed, cv2.MORPH_OPEN, SQUARES[3][:2, :2], anchor=(0, 0)) & changed
        history = self._history
        history -= np.clip(history, -elapsed, elapsed)
        if not cv2.hasNonZero(changed):
            return changed, changed
        count, labels = cv2.connectedComponents(changed)
        motion = _above(cv2.absdiff(thumb[0], self._previous[0]), MOVED // 2)
        table = kernels.survey(labels, count, thumb, self.room, person, motion, history, self.hidden).T
        area = table[kernels.AREA]
        attached = (table[kernels.CONTACT] > 0) & (area < cv2.countNonZero(person))
        real = 2 * table[kernels.OUTLINED] >= table[kernels.BORDER]
        was_held = 4 * table[kernels.HELD] > area
        stray = (table[kernels.STRAY] > table[kernels.HELD]) & (8 * table[kernels.STRAY] > area)
        its_own = (table[kernels.HIDDEN] > 0.85 * area) & ~was_held
        moving = table[kernels.MOVING] > 0.03 * area
        plausible = attached & real & ~stray & ~its_own
        held = plausible & (moving | was_held)

        cells = np.flatnonzero(changed)
        label = labels.ravel()[cells]
        history.ravel()[cells[(held & moving)[label]]] = HELD_SECONDS
        history.ravel()[cells[(moving & (stray | its_own | ~attached))[label]]] = -STRAY_SECONDS
        masks = np.zeros((2, changed.size), np.uint8)
        masks[0, cells[held[label]]] = 255
        masks[1, cells[plausible[label]]] = 255
        return masks[0].reshape(CELLS), masks[1].reshape(CELLS)
