"""The colour that an object casts around it. A grey bowl must not keep its orange reflection."""

import math

import cv2
import numpy as np

from calibrate import masks
from calibrate.vectors import lengths
from declutter_cam.arrays import Array

VIVID, FAINTEST = 18, 5
"""How far, in Lab chroma, the object and its cast colour must be from the surface that they lie on."""


def spilt(image: Array, body: Array, room: Array, unit: float) -> Array:
    """An alpha over the parts of `room` that have a tinge of `body`'s colour, touch it and end nearby.

    `image` is float32 RGB, and `unit` is a pixel of a 720p frame in its pixels.
    """
    chroma = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)[..., 1:], (0, 0), 0.8)
    reach = min(0.5 * math.sqrt(body.sum()) + 14 * unit, 50 * unit)
    distance, core = masks.distance_to(body), masks.narrowed(body, 2.5 * unit + 1)
    ring, alpha = room & (distance < reach), np.zeros(body.shape, np.float32)
    if not (core.any() and ring.any()):
        return alpha
    tinge = chroma - np.median(chroma[ring], 0)
    strength, hue = lengths(tinge), np.arctan2(tinge[..., 1], tinge[..., 0])
    for centre in np.arange(0, 2 * np.pi, np.pi / 6):
        alike = np.cos(hue - centre)
        own = core & (alike > 0.96) & (strength > VIVID)
        if own.sum() < 0.03 * core.sum():
            continue
        least = max(FAINTEST, 0.15 * float(np.median(strength[own])))
        near = masks.widened(own, 6 * unit + 3)
        tinged = room & (alike > 0.8) & (strength > least)
        cast = masks.touching(tinged, near) & ~masks.touching(tinged, distance >= reach)
        # A neighbour may have the same hue. A reflection is paler than its object, or else tiny.
        for part in masks.parts(cast, 3, 12):
            pale = strength[part].mean() < 0.6 * strength[own].mean()
            if part.sum() < (0.6 if pale else 0.08) * own.sum():
                alpha[masks.widened(part, 1.5) & room] = 1
    return cv2.GaussianBlur(alpha, (0, 0), max(unit, 0.7))
