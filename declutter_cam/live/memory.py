"""What the room looks like without the speaker, on the thumbnail's grid."""

import cv2
import numpy as np

from declutter_cam.arrays import Array
from declutter_cam.live import matte_kernels as kernels
from declutter_cam.live.cells import CELLS, Mask, above, nowhere, overlay, widened

STANDING_LOOKS = 4


class RoomMemory:
    """Seeded from a profile's plate when there is one, and filled in as the speaker uncovers the rest."""

    def __init__(self) -> None:
        self.room = np.zeros((3, *CELLS), np.uint8)
        self.known = nowhere()
        """0, `GLIMPSED` or `TRUSTED`."""
        self._verdict, self._standing = nowhere(), nowhere()

    @property
    def trusted(self) -> Mask:
        return above(self.known, kernels.GLIMPSED)

    def seed(self, plate: Array, seen: Mask) -> None:
        """Take a profile's plate, in today's light, as the truth wherever it was `seen`."""
        overlay(plate, seen, self.room)
        self.known |= seen

    def refresh(self, plate: Array, seen: Mask, clear: Mask) -> None:
        """Follow the light behind the speaker, and trust again what has gone back to how the plate has it."""
        luma, blue, red = (cv2.absdiff(*pair) for pair in zip(plate, self.room, strict=True))
        self.known |= seen & ~above(cv2.add(luma, cv2.add(blue, red)), 10)
        overlay(plate, seen & self.trusted & ~clear, self.room)

    def drop(self, thumb: Array, cells: Mask) -> None:
        """Forget some cells, and that they ever matched the plate."""
        overlay(thumb, cells, self.room)
        self.known &= ~cells

    def compare(self, thumb: Array) -> tuple[Mask, Mask, Mask]:
        """Three masks: the same as the room; in a patch that matches cell for cell; and different."""
        kernels.compare(thumb, self.room, self.known, self._verdict)
        same = above(self._verdict, kernels.UNKNOWN) & ~above(self._verdict, kernels.SAME)
        confirmed = same & ~above(self._verdict, kernels.CONFIRMED)
        plain = widened(above(cv2.blur(confirmed, (5, 5)), 170), 2) & same
        return same, plain, above(self._verdict, kernels.SHADED)

    def learn(self, thumb: Array, room: Mask, moving: Mask) -> None:
        """Take in the cells of the compared frame that are `room`.

        A change joins the memory once it has stood still for a while, so that a missed hand leaves no mark.
        """
        differs = above(self._verdict, kernels.SAME)
        self._standing = (self._standing + np.uint8(1)) & differs & room & ~moving
        taken = room & (~differs | above(self._standing, STANDING_LOOKS))
        overlay(thumb, taken, self.room)
        replaced = taken & above(self._verdict, kernels.SHADED)
        self.known = (self.known & ~replaced) | (taken & np.uint8(kernels.GLIMPSED))
