"""A profile laid over the current view: its plate, its edits and the light on them."""

import cv2
import numpy as np

from declutter_cam.arrays import Array, Size
from declutter_cam.frame import Frame
from declutter_cam.live import light
from declutter_cam.live.alignment import edited_area, scaling
from declutter_cam.live.cells import above, widened
from declutter_cam.live.edits import LiveEdit, warped
from declutter_cam.live.grain import Grain
from declutter_cam.live.thumbnail import as_rgb, from_rgb, thumbnail
from declutter_cam.profile.model import Profile
from declutter_cam.selfie import GRID


class Placement:
    """`matrix` maps the plate's pixels to those of a frame of `size`. Masks are on the thumbnail's grid."""

    def __init__(self, profile: Profile, matrix: Array, size: Size) -> None:
        self.profile, self.matrix = profile, matrix
        to_grid = scaling(size, GRID) @ matrix
        # The plate takes the same road to the grid as a frame does, or textured cells would not match.
        plate = Frame.from_rgb(warped(profile.plate, matrix, size, cv2.BORDER_REPLICATE))
        thumb = thumbnail(plate)
        self._plate = as_rgb(thumb)
        self.seen = above(warped(profile.seen, to_grid, GRID), 250)
        self.hidden = widened(above(warped(edited_area(profile), to_grid, GRID), 0), 1)
        edits = (
            LiveEdit(each, each.edit, profile.plate, matrix, size) for each in profile.regions if each.edit
        )
        self._edits = [edit for edit in edits if edit.visible]
        self.painted = np.zeros_like(self.seen)
        for edit in self._edits:
            x, y, width, height = (np.array(edit.box).reshape(2, 2) * GRID / size).astype(int).ravel()
            self.painted[max(y - 2, 0) : y + height + 3, max(x - 2, 0) : x + width + 3] = 255
        self.detail = cv2.addWeighted(plate.y, 1, cv2.resize(thumb[0], size), -1, 128)
        """What the grid cannot hold of the plate's luma, around 128, at the frame's size."""
        self._coarse_plate = light.coarse(self._plate)
        self._gain: Array = np.ones((*light.FIELD[::-1], 3), np.float32)

    def relight(self, thumb: Array, clear: Array) -> None:
        rgb = as_rgb(thumb)
        usable = light.coarse(self.seen & clear & ~self.hidden) > 250
        gain = light.gain_field(light.coarse(rgb), self._coarse_plate, usable)
        self._gain = self._gain if gain is None else gain
        for edit in self._edits:
            edit.relight(self._gain)
            edit.check_presence(rgb, clear)

    def room(self) -> Array:
        """The unedited plate in today's light, as a thumbnail."""
        return from_rgb(light.lit(self._plate, cv2.resize(self._gain, GRID)))

    def edited(self, frame: Frame, grain: Grain) -> Frame:
        """A copy of `frame` with every edit painted, over the speaker too."""
        room = frame.copy()
        for edit in self._edits:
            edit.paint(room, grain)
        return room
