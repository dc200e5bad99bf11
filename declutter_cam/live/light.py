"""How the room's light differs from the plate's: exposure, white balance, lamps and soft shadows."""

import cv2
import numpy as np

from declutter_cam.arrays import Array

FIELD = (64, 36)
FLOOR = 6.0
"""Added to both sides of a ratio, so that noise in the dark does not decide it."""
DARK = 28
"""Black stays black in any light, so bars and deep shadows say nothing about it."""


def coarse(image: Array) -> Array:
    return cv2.resize(image, FIELD, interpolation=cv2.INTER_AREA)


def gain_field(live: Array, plate: Array, usable: Array) -> Array | None:
    """The smooth float32 RGB gain from `plate` to `live`, all three at `FIELD`. None without evidence.

    Only `usable` cells are compared; the field is continued across the others from their neighbours.
    """
    usable = usable & (plate.max(2) > DARK)
    if np.count_nonzero(usable) < 12:
        return None
    ratio = np.log((live + np.float32(FLOOR)) / (plate + np.float32(FLOOR)))
    overall = np.tile(np.median(ratio[usable][::3], 0), (*usable.shape, 1))
    # Light varies smoothly. A cell that stands out from its neighbours shows an object that has changed.
    ratio[~usable] = overall[0, 0]
    nearby = _spread(cv2.medianBlur(ratio, 5), usable.astype(np.float32), overall, (4.0,))
    red, green, blue = cv2.split(cv2.absdiff(ratio, nearby))
    weight = usable * np.exp(-np.square(cv2.max(cv2.max(red, green), blue) / 0.12))
    field = _spread(ratio, weight, overall, (5.0, 1.0))
    # Relaxing the gaps makes them run evenly from one side to the other, as light across a wall does.
    measured, evidence = field.copy(), (weight > 0.3).astype(np.uint8)
    for _ in range(10):
        field = cv2.copyTo(measured, evidence, cv2.blur(field, (5, 5)))
    gain: Array = np.exp(field)
    return gain


def _spread(values: Array, weight: Array, fallback: Array, widths: tuple[float, ...]) -> Array:
    """Weighted averages, from wide to narrow, each standing in where the next has no evidence."""
    weights = cv2.merge([weight] * 3)
    for width in widths:
        taps = (2 * int(2.5 * width) + 1,) * 2
        sums, total = (cv2.GaussianBlur(each, taps, width) for each in (values * weights, weights))
        fallback = (sums + 0.01 * fallback) / (total + 0.01)
    return fallback


def lit(rgb: Array, gain: Array) -> Array:
    """uint8 RGB under a gain of the same shape."""
    return cv2.convertScaleAbs(np.maximum((rgb + np.float32(FLOOR)) * gain, FLOOR), beta=-FLOOR)
