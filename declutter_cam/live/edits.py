"""One region's baked edit, laid out for the current view and light."""

from functools import cached_property

import cv2
import numpy as np

from declutter_cam.arrays import Array, Box, Size, size_of, window
from declutter_cam.colour_table import lattice, look_up
from declutter_cam.frame import RGB_TO_YUV, YUV_TO_RGB, Frame
from declutter_cam.live import light
from declutter_cam.live.alignment import scaling
from declutter_cam.live.grain import Grain
from declutter_cam.profile.model import TABLE_SIDE, Baked, Region
from declutter_cam.selfie import GRID

RELIGHT = 0.008
"""The change in gain, about one level, at which an edit is lit again."""
BLACK = np.float32(11)
"""The luma that light multiplies from: a little under black, like `light.FLOOR`."""


def shift(x: float, y: float) -> Array:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def warped(image: Array, matrix: Array, size: Size, border: int = cv2.BORDER_CONSTANT) -> Array:
    """`image` through a 3×3 map, shrunk first if the map would alias it."""
    x, y = np.hypot(matrix[0, :2], matrix[1, :2])
    if min(x, y) < 0.75:
        smaller = (max(round(image.shape[1] * min(x, 1)), 1), max(round(image.shape[0] * min(y, 1)), 1))
        matrix = matrix @ scaling(smaller, size_of(image))
        image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
    return cv2.warpPerspective(image, matrix, size, flags=cv2.INTER_LINEAR, borderMode=border)


class LiveEdit:
    """`matrix` maps the plate's pixels to those of a frame of `size`."""

    def __init__(self, region: Region, baked: Baked, plate: Array, matrix: Array, size: Size) -> None:
        self._baked = baked
        # An edit that reaches the plate's edge carries on past it, in case the view has moved that way.
        x, y, width, height = region.box
        far = len(plate) // 8
        pads = (
            (far * (y == 0), far * (y + height == len(plate))),
            (far * (x == 0), far * (x + width == plate.shape[1])),
        )
        alpha = np.pad(baked.alpha, pads, "edge")
        reach = cv2.boundingRect(alpha)
        corners = np.array([[[0, 0], [1, 0], [0, 1], [1, 1]]]) * reach[2:] + reach[:2] - 0.5
        from_padded = matrix @ shift(x - pads[1][0], y - pads[0][0])
        corners = cv2.perspectiveTransform(corners, from_padded)[0]
        left, top = np.clip(corners.min(0) // 2 * 2, 0, size).astype(int).tolist()
        right, bottom = np.clip(corners.max(0) // 2 * 2 + 4, 0, size).astype(int).tolist()
        self.box: Box = (left, top, right - left, bottom - top)
        self.visible = right - left > 1 and bottom - top > 1 and bool(reach[2])
        if not self.visible:
            return
        shape, into_box = self.box[2:], shift(-left, -top)
        weight = warped(alpha, into_box @ from_padded, shape) * np.float32(region.strength / 255)
        halved = cv2.resize(weight, ((shape[0] + 1) // 2, (shape[1] + 1) // 2), interpolation=cv2.INTER_AREA)
        self._weights = [(each, 1 - each) for each in (weight, halved, halved)]
        if baked.form != "table":
            pixels = warped(baked.values, into_box @ matrix @ shift(x, y), shape, cv2.BORDER_REPLICATE)
            self._halved = cv2.resize(pixels, size_of(halved), interpolation=cv2.INTER_AREA)
            self._luma, self._halved_luma = (
                cv2.transform(each, RGB_TO_YUV[:1]) - BLACK for each in (pixels, self._halved)
            )
        self._from_field = (scaling(shape, size_of(halved)) @ into_box @ scaling(light.FIELD, size))[:2]
        self._from_crop = matrix @ shift(x, y)
        self._region, self._size, self._plate = region, size, plate[window(region.box)]
        self._gain: Array | None = None
        self._gone = False
        cells = (np.array(self.box).reshape(2, 2) * light.FIELD / size).ravel()
        self._cells = window((int(cells[0]), int(cells[1]), int(cells[2]) + 2, int(cells[3]) + 2))

    def relight(self, field: Array) -> None:
        gain = field[self._cells]
        if self._gain is not None and np.abs(gain / self._gain - 1).max() < RELIGHT * (
            3 if self._is_table else 1
        ):
            return
        self._gain = gain
        if self._is_table:
            # The table was fitted in the plate's light: undo today's, look up, and put it back.
            mean = gain.mean((0, 1))
            yuv = lattice(TABLE_SIDE).reshape(TABLE_SIDE, -1, 3)
            rgb = np.clip(cv2.transform(yuv, YUV_TO_RGB) / mean, 0, 255)
            change = cv2.transform(
                (look_up(self._baked.values.astype(np.float32), rgb) - rgb) * mean, RGB_TO_YUV[:, :3]
            )
            self._change = change.reshape(TABLE_SIDE, TABLE_SIDE, TABLE_SIDE, 3)
        else:
            # Colours are lit at chroma's size; luma is then scaled by as much as it changed there.
            spread = cv2.warpAffine(
                field, self._from_field, size_of(self._halved), borderMode=cv2.BORDER_REPLICATE
            )
            luma, blue, red = cv2.split(cv2.transform(light.lit(self._halved, spread), RGB_TO_YUV))
            ratio = cv2.resize((luma - BLACK) / self._halved_luma, self.box[2:])
            self._patch = (cv2.convertScaleAbs(self._luma * ratio, beta=float(BLACK)), blue, red)

    @property
    def _is_table(self) -> bool:
        return self._baked.form == "table"

    @cached_property
    def _looks(self) -> tuple[Array, Array, Array]:
        """The object's cells on the grid, and their colours with the object there and gone."""
        to_grid = scaling(self._size, GRID) @ self._from_crop
        inside = warped(self._region.mask, to_grid, GRID) > 250
        there, gone = (warped(each, to_grid, GRID)[inside] for each in (self._plate, self._region.vacant))
        return inside, there, gone

    def check_presence(self, rgb: Array, clear: Array) -> None:
        """Stand down while the spot looks empty: a recoloured object that has gone would leave a ghost."""
        if self._baked.form == "fill" or self._gain is None:
            return
        inside, there, gone = self._looks
        showing = clear[inside] > 0
        if showing.sum() > 0.3 * len(showing):
            live = rgb[inside][showing] / self._gain.mean((0, 1))
            self._gone = np.abs(live - gone[showing]).mean() < 0.4 * np.abs(live - there[showing]).mean()

    def paint(self, frame: Frame, grain: Grain) -> None:
        if self._gone:
            return
        planes = frame.crop(self.box)
        if self._is_table:
            luma = cv2.resize(planes[0], size_of(planes[1]), interpolation=cv2.INTER_LINEAR)
            changes = cv2.split(look_up(self._change, cv2.merge([luma, planes[1], planes[2]])))
            for plane, change, (weight, _) in zip(planes, changes, self._weights, strict=True):
                cv2.add(plane, cv2.resize(change, size_of(plane)) * weight, plane, dtype=cv2.CV_8U)
        else:
            patch = (grain.added_to(self._patch[0]), *self._patch[1:])
            for plane, pixels, weights in zip(planes, patch, self._weights, strict=True):
                cv2.blendLinear(pixels, plane, *weights, plane)
