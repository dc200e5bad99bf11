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
SQUARES = {side: square(side) for side in (3, 5, 7, 9, 25)}


def _above(values: Array, level: int) -> Array:
    return cv2.threshold(values, level, 255, cv2.THRESH_BINARY)[1]


def _equal(verdict: Array, kind: int) -> Array:
    return cv2.inRange(verdict, kind, kind)  # type: ignore[call-overload, no-any-return]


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
        self._room = np.zeros((3, *CELLS), np.uint8)
        self._known: Array = np.zeros(CELLS, np.uint8)
        self._verdict = np.zeros(CELLS, np.uint8)
        self._inner: Array = np.zeros(CELLS, np.uint8)
        self._history: Array = np.zeros(CELLS, np.float32)
        """Seconds left for which a cell counts as held by a speaker (positive) or as stray (negative)."""
        self._previous = self._inferred_on = self._room.copy()
        self._seconds = self._inferred_at = -np.inf
        self._moved = self._known.copy()

    def forget(self) -> None:
        """The camera moved or the light jumped: nothing remembered holds."""
        self._known[:] = 0
        self._history[:] = 0
        self._inferred_at = -np.inf

    def remember(self, room: Array, seen: Array) -> None:
        """Take a profile's plate for the parts of the room that have not been seen live."""
        missing = (seen > 0) & (self._known == 0)
        self._room[:, missing] = room[:, missing]
        self._known[missing] = 255

    def look(self, thumb: Array, seconds: float) -> None:
        """Run the model, unless the remembered room explains whatever moved since it last ran."""
        self._moved = _above(cv2.absdiff(thumb[0], self._inferred_on[0]), MOVED)
        age = seconds - self._inferred_at
        if 0 <= age < STILL_INTERVAL:
            at_edge = cv2.subtract(self._moved, self._inner) & self.interest
            moved = cv2.countNonZero(at_edge)
            unexplained = moved - 0.8 * cv2.countNonZero(at_edge & self._known)
            if unexplained < UNEXPLAINED_CELLS and (age < MOVING_INTERVAL or moved < 25):
                return
        fresh = cv2.convertScaleAbs(self._selfie(as_rgb(thumb)), alpha=255)
        if 0 <= age < 2 * STILL_INTERVAL:
            # Where the picture stood still, a changed opinion is mostly the model's own noise.
            calm = ~cv2.dilate(self._moved, SQUARES[5])
            cv2.copyTo(cv2.addWeighted(fresh, 0.6, self.chance, 0.4, 0), calm, fresh)
        self.chance, self._inferred_on, self._inferred_at = fresh, thumb, seconds
        self._moved[:] = 0
        self.inferences += 1

    def resolve(self, thumb: Array, seconds: float) -> None:
        """Update `cover` and `clear` for this frame, and learn the room from what they leave."""
        kernels.compare(thumb, self._room, self._known, self._verdict)
        same = _equal(self._verdict, kernels.SAME)
        # The model's opinion is void where things have moved since and the room now shows.
        prior = cv2.subtract(self.chance, (self._moved & same) | self._decoys(thumb, same))
        person = self._speakers(_above(prior, 127))
        held, waiting = self._attached(thumb, person, min(max(seconds - self._seconds, 0.0), 1.0))
        person |= held
        self._inner = cv2.erode(person, SQUARES[5])
        outer = cv2.dilate(person, SQUARES[5])
        kernels.settle(thumb, self._room, self._known, prior | held, self._inner, outer, self.cover)
        self.clear = ~cv2.dilate(_above(self.cover, 40) | person, SQUARES[5])

        learn = cv2.subtract(self.clear, waiting | _above(self.chance, 40))
        for live, room in zip(thumb, self._room, strict=True):
            cv2.copyTo(live, learn, room)
        self._known |= learn
        self._previous, self._seconds = thumb, seconds

    def _decoys(self, thumb: Array, same: Array) -> Array:
        """Detail that matches the room cell for cell is the room, even if it is a face on a poster."""
        suspect = cv2.erode(same, SQUARES[5]) & _above(self.chance, 127)
        if not cv2.hasNonZero(suspect):
            return suspect
        detail = _above(cv2.morphologyEx(thumb[0], cv2.MORPH_GRADIENT, SQUARES[3]), 30)
        return cv2.dilate(suspect & detail, SQUARES[25]) & cv2.morphologyEx(same, cv2.MORPH_OPEN, SQUARES[5])

    def _speakers(self, person: Array) -> Array:
        """Drop specks, and small figures that float clear of the speakers: people far behind."""
        count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(person, SQUARES[7])[::2, ::2])
        if count <= 2:
            return person
        areas = stats[:, cv2.CC_STAT_AREA]
        grounded = stats[:, cv2.CC_STAT_TOP] + stats[:, cv2.CC_STAT_HEIGHT] == len(labels)
        keep = grounded | (areas > 0.2 * areas[1:].max())
        kept = cv2.resize((keep * np.uint8(255))[labels], CELLS[::-1], interpolation=cv2.INTER_NEAREST)
        return person & kept  # type: ignore[no-any-return]

    def _attached(self, thumb: Array, person: Array, elapsed: float) -> tuple[Array, Array]:
        """The change that belongs to a speaker (a hand, a held book), and the change not yet decided."""
        changed = cv2.subtract(_equal(self._verdict, kernels.DIFFERENT), person)
        changed = cv2.morphologyEx(changed, cv2.MORPH_OPEN, SQUARES[3][:2, :2], anchor=(0, 0)) & changed
        history = self._history
        history -= np.clip(history, -elapsed, elapsed)
        if not cv2.hasNonZero(changed):
            return changed, changed
        count, labels = cv2.connectedComponents(changed)
        motion = _above(cv2.absdiff(thumb[0], self._previous[0]), MOVED // 2)
        table = kernels.survey(labels, count, thumb, self._room, person, motion, history, self.hidden).T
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
