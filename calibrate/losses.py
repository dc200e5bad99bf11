"""What a fill takes from the room along with its object. The fill may be flawless and the room still wrong.

Each measure is scaled so that 1 is the limit. `result` is float32 RGB at the site's working size.
"""

import cv2
import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial import KDTree

from calibrate import masks
from calibrate.contours import to_lab
from calibrate.site import Site
from calibrate.tensors import to_bytes
from calibrate.vectors import lengths
from declutter_cam.arrays import Array, grow, window


def losses(site: Site, result: Array) -> dict[str, float]:
    return {
        "furniture cut short": _moved_surface(site, result),
        "a stand left in the air": _stub(site, result),
    }


def _moved_surface(site: Site, result: Array) -> float:
    """The hole's margin showed the room, shadows aside. How much of it is now a different surface?"""
    crop, unit = window(grow(site.focus, 8, site.size)), site.unit / site.scale
    body, hole = site.mask[crop] > 0, site.hole[crop]
    before, after = site.image[crop] + 0.03, np.clip(result[crop], 0, 1) + 0.03
    ratio = np.log(before / after)
    shade = ratio.mean(2)
    other = np.ptp(ratio, axis=2) > 0.1 + 0.35 * np.abs(shade)
    other &= lengths(to_lab(before) - to_lab(after)) > 18
    moved = masks.narrowed(other & hole & ~masks.widened(body, 3 * unit + 1) & ~site.unseen[crop], 1.5)
    around = to_lab(before)[site.source[crop]]
    if not (moved.any() and len(around)):
        return 0.0
    # A colour that the room lacks was a part of the object, or its reflection.
    gaps = KDTree(around).query(to_lab(before)[moved], [len(around) // 300 + 1], distance_upper_bound=10)[0]
    return float(np.isfinite(gaps).sum() / (0.02 * body.sum() + 40 * unit**2))


def _stub(site: Site, result: Array) -> float:
    """The contrast of an upright pole, leg or stalk that met the object and now ends at the hole."""
    unit = site.unit / site.scale
    run, side = round(7 * unit) + 3, 2 * round(9 * unit) + 5
    crop = window(grow(site.focus, 2 * run, site.size))
    hole, source = site.hole[crop], site.source[crop]
    shown, tall = masks.nearest(hole | source), np.ones((2 * run + 1, 1))

    def upright(image: Array) -> Array:
        grey = cv2.cvtColor(to_bytes(image[crop])[shown], cv2.COLOR_RGB2GRAY)
        thin = cv2.absdiff(grey, median_filter(grey, (1, side))).astype(np.float32)
        return cv2.dilate(thin, np.ones((1, 3)))

    now, was = upright(result), upright(site.image)
    alone = now - 2.5 * median_filter(now, (1, 2 * side + 1))
    poles = cv2.morphologyEx(np.maximum(alone, 0) * source, cv2.MORPH_OPEN, tall)
    rim, strongest = masks.widened(hole, 1.5) & source, 0.0
    # It may stop short at the rim, or fade out further in.
    for depth in (3, 2 * run):
        deep = cv2.erode(hole.astype(np.uint8), np.ones((2 * depth + 1, 3)))
        carried, met = (cv2.dilate(each * deep, np.ones((2 * depth + 7, 9))) for each in (now, was))
        strongest = max(strongest, float((np.minimum(poles, met) - 1.5 * carried)[rim].max(initial=0)))
    return strongest / 30
