"""Which changes in the picture belong to a speaker although the model missed them: a hand, a held book."""

import cv2
import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.live import matte_kernels as kernels
from declutter_cam.live.cells import CELLS, Mask, above, square

HELD_SECONDS = 6.0
"""Something that touches a speaker and stays quite still for this long has been put down."""
STRAY_SECONDS = 0.7
"""Something that moved on its own stays part of the room for this long after it touches a speaker."""


class Attachments:
    def __init__(self) -> None:
        self._history = np.zeros(CELLS)
        """Until when, counted from `_epoch`, a cell is held (positive) or stray (negative)."""
        self._epoch = np.inf

    def update(
        self,
        changed: Mask,
        person: Mask,
        moving: Mask,
        hidden: Mask,
        thumbs: tuple[Array, Array],
        seconds: float,
    ) -> Mask:
        """The part of `changed` to show. `thumbs` are the frame and the remembered room."""
        self._epoch = min(self._epoch, seconds)
        now = seconds - self._epoch
        changed = changed & ~person
        changed = above(cv2.dilate(cv2.erode(changed, square(2), anchor=(0, 0)), square(2), anchor=(1, 1)), 0)
        if not cv2.hasNonZero(changed):
            return changed
        count, labels = cv2.connectedComponents(changed)
        cells, history = np.flatnonzero(changed > 0), self._history
        table = kernels.survey(cells, labels, count, *thumbs, person, moving, history, now, hidden).T
        area, contact, was_held = table[kernels.AREA], table[kernels.CONTACT], table[kernels.HELD]
        attached = (contact > 0) & (area < cv2.countNonZero(person))
        real = 2 * table[kernels.OUTLINED] >= table[kernels.BORDER]
        stray = (table[kernels.STRAY] > was_held) & (8 * table[kernels.STRAY] > area)
        # A speaker who leans across an edit also changes it, but in a band that hugs their outline.
        its_own = (table[kernels.HIDDEN] > 0.85 * area) & (was_held < 0.6 * area) & (contact < 0.22 * area)
        moves = table[kernels.MOVING] > 0.03 * area
        foreign = stray | its_own | ~attached
        held = real & ~foreign & (moves | (4 * was_held > area))

        label = labels.ravel()[cells]
        history.ravel()[cells[(held & moves)[label]]] = now + HELD_SECONDS
        history.ravel()[cells[(foreign & moves)[label]]] = -(now + STRAY_SECONDS)
        changed.ravel()[cells[~held[label]]] = 0
        return changed
