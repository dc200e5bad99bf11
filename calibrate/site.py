"""One object and its surroundings, cut out and scaled for the operators."""

import math
from copy import copy
from functools import cached_property
from typing import Literal

import cv2
import numpy as np
from scipy import ndimage

from calibrate import masks
from calibrate.spill import spilt
from declutter_cam.arrays import Array, Box, Size, grow, size_of, window

Margin = Literal["rim", "shadow", "wide"]
"""What a hole takes in besides the object: its fringe; its shadow and cord too; or also whatever lies close,
such as a pale border or a reflection."""
WORK_AREA = 7000
"""The most pixels that an object covers at its working size."""
WORK_CROP = 100_000
CONTACT = 8
"""An object this near to a speaker, in pixels at 720p, may carry on behind them."""


class Site:
    """A crop of `plate` around `mask`, at full size and at a working size `scale` times smaller.

    `objects` masks all that is being edited, `room` the pixels that show the room, and `unseen` those that
    a speaker hid. With `exact`, the edit keeps to the mask whatever the `margin`.
    """

    def __init__(
        self,
        plate: Array,
        mask: Array,
        objects: Array,
        room: Array,
        unseen: Array,
        *,
        exact: bool = False,
        margin: Margin = "shadow",
    ) -> None:
        self.unit = min(size_of(plate)) / 720
        """One pixel of a 720p frame, in the plate's pixels."""
        tight, area = masks.bounds(mask), np.count_nonzero(mask)
        self.box: Box = grow(tight, round(0.7 * math.sqrt(area) + 70 * self.unit), size_of(plate))
        crop = window(self.box)
        # Where two outlines nearly agree, the slivers between them belong to neither.
        others = objects[crop] & ~mask[crop]
        self._full_others = others & masks.widened(
            masks.narrowed(others, 1.5 * self.unit + 1), 3 * self.unit + 2
        )
        self.full, self.full_mask = plate[crop], mask[crop]
        self._full_room = room[crop] & ~self._full_others & ~self.full_mask
        self.scale = math.ceil(math.sqrt(max(area / WORK_AREA, self.full_mask.size / WORK_CROP, 1)) - 0.25)
        self.size: Size = (-(-self.box[2] // self.scale), -(-self.box[3] // self.scale))
        self.image = self.shrunk(self.full).astype(np.float32) / 255
        """float32 RGB in 0..1 at the working size, as are the masks below."""
        self.mask = self.shrunk(self.full_mask.astype(np.float32))
        """The share of each pixel that is the object."""
        self.exact, self.margin, self._full_unseen = exact, margin, unseen[crop]
        room = self.shrunk(self._full_room.astype(np.float32)) > 0.99
        self.unseen = self.shrunk(self._full_unseen.astype(np.float32)) > 0
        self.hole = self._hole(room, self.unseen)
        """What has to go if the object goes: its rim, cord and shadow too."""
        self.neighbours = self.shrunk(self._full_others.astype(np.float32)) > 0.5
        """Other objects, which may or may not be edited too."""
        self.source = room & ~self.hole
        """What a fill may learn from and must meet."""
        self.kept = np.zeros_like(self.hole)
        """What earlier edits paint around the hole."""

    def spare(self, mask: Array, painted: Array) -> None:
        """Keep the hole's margin off things already taken away, which the user may yet bring back."""
        spared = self.shrunk(mask[window(self.box)].astype(np.float32)) > 0.5
        spared &= self.hole & ~masks.widened(self.mask > 0, 4.5 * self.unit / self.scale + 1) & ~self.unseen
        self.hole, self.source = self.hole & ~spared, self.source | spared
        self.kept = (self.shrunk(painted[window(self.box)].astype(np.float32)) > 0) & ~self.hole

    def taking(self, more: Array) -> "Site":
        """A copy with a larger hole."""
        site = copy(self)
        site.hole, site.source = self.hole | more, self.source & ~more
        for name in ("focus", "ring", "hole_alpha"):
            vars(site).pop(name, None)
        return site

    def shrunk(self, image: Array) -> Array:
        """Full size to working size."""
        bottom, right = -len(image) % self.scale, -image.shape[1] % self.scale
        return cv2.resize(
            cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_REPLICATE),
            self.size,
            interpolation=cv2.INTER_AREA,
        )

    def enlarged(self, image: Array, method: int = cv2.INTER_LINEAR) -> Array:
        """Working size to full size."""
        large = cv2.resize(image, None, fx=self.scale, fy=self.scale, interpolation=method)
        return large[: self.box[3], : self.box[2]]

    def with_detail(self, after: Array, contrast: float) -> Array:
        """Carry a working-size change to full size, keeping `contrast` of the detail that it lacks."""
        result: Array = self.enlarged(after - contrast * self.image) + self.full * np.float32(contrast / 255)
        return result

    @cached_property
    def focus(self) -> Box:
        """The part of the working picture that an operator may change, with a little context."""
        return grow(masks.bounds(self.hole), 8, self.size)

    @cached_property
    def ring(self) -> Array:
        """The room next to the hole."""
        ring: Array = masks.widened(self.hole, max(6, 0.18 * math.sqrt(self.hole.sum()))) & self.source
        return ring

    @cached_property
    def object_alpha(self) -> Array:
        """The object's own soft outline at full size."""
        return self.soft(0.8 * self.unit)

    @cached_property
    def colour_alpha(self) -> Array:
        """The same, widened over the colour that the object casts, and that codecs smear past an edge."""
        alpha = self.soft(max(2.5 * self.unit, 2))
        if self.exact:
            return alpha
        room = self.shrunk(self._full_room.astype(np.float32)) > 0.5
        cast = spilt(self.image, self.mask > 0.5, room, self.unit / self.scale)
        return np.maximum(alpha, self.enlarged(cast))

    def soft(self, reach: float, mask: Array | None = None) -> Array:
        soft = cv2.GaussianBlur(
            masks.widened(self.full_mask if mask is None else mask, reach).astype(np.float32),
            (0, 0),
            max(0.9 * self.unit, 0.6),
        )
        alpha: Array = np.clip(1.6 * soft - 0.3, 0, 1) * (
            self.full_mask | self._full_room | self._full_unseen
        )
        return alpha

    @cached_property
    def hole_alpha(self) -> Array:
        """The hole at full size, fading out over its last few pixels, but never over the object."""
        inside = self.enlarged(self.hole.astype(np.float32)) > 0.5
        if self.exact:
            inside &= masks.widened(self.full_mask, 5 * self.unit + 1)
        depth = masks.distance_to((self._full_room | self._full_unseen) & ~inside)
        width = np.clip(0.5 * (depth + masks.distance_to(self.full_mask)) - self.unit, 1, 7 * self.unit + 1)
        alpha: Array = np.minimum(depth / width, 1) * inside
        alpha[self.full_mask] = 1
        return alpha

    def _hole(self, room: Array, unseen: Array) -> Array:
        unit, body = self.unit / self.scale, self.mask > 0
        rim = 4.5 * unit + 1
        if self.exact:
            return masks.widened(body, rim) & (room | masks.widened(body, 1))
        size = math.sqrt(body.sum())
        body = masks.solid(masks.closed(body, min(0.1 * size, 12 * unit)))
        hole = self._with_shadow(body, room, rim) if self.margin != "rim" else masks.widened(body, rim)
        if self.margin == "wide":
            reach = min(0.06 * size + 7 * unit, 16 * unit)
            lowered = ndimage.shift(body, (reach, 0), order=0)
            hole |= masks.closed(masks.widened(body, reach + 1) | masks.widened(lowered, reach), 2 * reach)
        hole = masks.solid(hole)
        if not (contact := masks.widened(body, CONTACT * unit) & unseen).any():
            # Only shadow lies beside the speaker. Follow it a little way, and guess no further.
            hole |= masks.closed(hole | unseen, 5 * unit) & masks.widened(hole, 12 * unit)
            return masks.closed(hole, 2) & (room | unseen | masks.widened(self.mask > 0, 1))
        # A sliver of bare room left between the hole and the speaker is all shadow and stray hair.
        gaps = masks.closed(hole | unseen, 16 * unit) & masks.widened(hole, 32 * unit) & room & ~hole
        for gap in masks.parts(
            masks.touching(gaps, masks.widened(unseen, 2)) & masks.touching(gaps | hole, hole)
        ):
            if np.ptp(np.percentile(self.image[gap], (10, 90), 0), 0).max() < 0.2:
                hole |= gap
        hole = masks.closed(hole | (masks.widened(hole, 20 * unit) & unseen), 2)
        hole |= masks.solid(hole) & masks.widened(unseen, 60 * unit)
        # The object probably carries on behind the speaker, who will move.
        hole |= masks.widened(contact, 0.3 * size) & unseen
        result: Array = hole & (room | unseen | masks.widened(self.mask > 0, 1))
        return result

    def _with_shadow(self, body: Array, room: Array, rim: float) -> Array:
        unit, size = self.unit / self.scale, math.sqrt(body.sum())
        smooth = cv2.GaussianBlur(self.image, (0, 0), max(1.2 * unit, 0.6))
        slope = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(2) * max(unit, 0.4)
        bare = room & (slope < 0.008 + 0.022 * smooth.max(2))
        cords = self._appendages(body, room, bare, min(0.6 * size + 16 * unit, 70 * unit))
        hole = masks.widened(body | cords, rim)
        reach = min(0.12 * size + 8 * unit, 30 * unit)
        hole = masks.touching(
            hole | _shadow(smooth, hole, room, bare, reach, self.margin == "wide") & room, hole
        )
        return hole | (cv2.GaussianBlur(hole.astype(np.float32), (0, 0), 3 * unit + 0.5) > 0.5)

    def _appendages(self, body: Array, room: Array, bare: Array, reach: float) -> Array:
        """Cords, hooks and hard shadows: marks on a bare surface that touch the object and end nearby."""
        pixels = np.rint(self.image * 255).astype(np.uint8)
        pixels = (
            pixels[masks.nearest(room & ~masks.widened(body, 3))] * ~room[..., None]
            + pixels * room[..., None]
        )
        side = min(2 * round(14 * self.unit / self.scale) + 3, 99)
        marks = (cv2.absdiff(pixels, cv2.medianBlur(pixels, side)).max(2) > 11) & room
        marks = masks.closed(marks, 1.5) & ~masks.widened(body, 2.5)
        attached = masks.touching(marks, masks.widened(body, 5.5))
        found, apart = np.zeros_like(body), ~masks.widened(body, 6)
        for part in masks.parts(attached & ~masks.touching(marks, ~masks.widened(body, reach)), 4):
            around = masks.widened(part, 7) & ~masks.widened(part, 3) & apart & room
            if part.sum() < 0.3 * body.sum() and around.any() and bare[around].mean() > 0.7:
                found |= part
        return found


def _shadow(image: Array, hole: Array, room: Array, bare: Array, reach: float, pale: bool) -> Array:
    """The pixels within `reach` that look like the bare surface beyond, or like that surface in shade.

    Taking too much bare surface does no harm, as it is easy to put back.
    """
    distance = masks.distance_to(hole)
    beyond = masks.nearest((distance > reach) & (distance < reach + 2) & room)
    surface = image[beyond] + 0.02
    ratio = (image + 0.02) / surface
    shade = ratio.mean(2)
    alike = (shade > 0.55) & (shade < 1.07) & (np.ptp(ratio, axis=2) < 0.06 + 0.4 * np.abs(1 - shade))
    alike |= pale & (np.abs(ratio - 1).max(2) < 0.22)
    open_wall = cv2.blur(bare.astype(np.float32), (5, 5))[beyond] > 0.75
    # Deep shade lies close to the object; further out, a dark patch is something else.
    near = (1 - shade) < 0.5 * (1.15 - distance / reach)
    # Only the shadow's own edge may be crossed, and that lies close by.
    crossable = bare | pale | ((distance < 0.45 * reach) & (shade < 1))
    return masks.narrowed(
        masks.widened(alike & open_wall & near & crossable & (distance <= reach) | hole, 1), 2
    )
