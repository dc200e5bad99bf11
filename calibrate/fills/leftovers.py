"""What a first fill shows to have been part of the object: a stalk, a cord's end, a scrap of hard shadow."""

import math

import cv2
import numpy as np

from calibrate import masks
from calibrate.site import Site
from calibrate.tensors import to_bytes
from declutter_cam.arrays import Array, grow, window

FAINTEST = 5
"""In levels of 255, on a surface with no grain."""


def leftovers(site: Site, filled: Array) -> Array:
    """The marks at the hole's rim that now lead nowhere, with a margin. Both are at the working size."""
    unit, room = site.unit / site.scale, site.hole | site.source
    reach = min(0.5 * math.sqrt(site.mask.sum()) + 24 * unit, 66 * unit)
    crop = window(grow(site.focus, int(reach) + 4, site.size))
    hole, shown = site.hole[crop], room[crop]
    pixels = cv2.GaussianBlur(to_bytes(filled[crop])[masks.nearest(shown)], (0, 0), 0.8)
    odd = cv2.absdiff(pixels, cv2.medianBlur(pixels, min(2 * round(17 * unit) + 7, 99))).max(2)
    far = ~masks.widened(hole, reach)
    rim = masks.widened(hole, 3 * unit + 1) & ~hole
    found = np.zeros_like(hole)
    # A strong mark may be tied to the room by a faint one, so each strength has its turn.
    for least in (FAINTEST, 2.2 * FAINTEST, 5 * FAINTEST):
        marks = masks.closed((odd > least) & shown, 1.5)
        for part in masks.parts(masks.touching(marks, rim) & ~masks.touching(marks, far | found), 6, 12):
            near = masks.widened(part, 2)
            around = masks.widened(part, 6) & ~near & shown
            if part.sum() > 0.25 * hole.sum() or not around.any():
                continue
            calm = np.percentile(odd[around], 85) < 0.3 * np.percentile(odd[part], 80)
            # The corner of a table stands out too, but two surfaces meet around it.
            bare = np.ptp(np.percentile(pixels[around], (8, 92), 0), 0).max() < 24 + 0.2 * odd[part].max()
            if calm and bare and not site.kept[crop][part].all():
                found |= masks.widened(part, 3 * unit + 1.5)
    result = np.zeros_like(room)
    result[crop] = masks.closed(found | hole, 3) & masks.widened(found, 4) & shown & ~hole
    return result
