"""Evening out the light around a fill.

A soft shadow, a glow or a coloured reflection reaches far past its object, and is left behind as a stain.
Filling all of that would mean inventing the surface under it, so only its slow changes are taken out.
"""

import math

import cv2
import numpy as np

from calibrate import masks
from calibrate.fills.membrane import Membrane
from calibrate.site import Site
from calibrate.vectors import lengths
from declutter_cam.arrays import Array, grow, size_of, window

CELL = 3.0
"""The side of the grid's cells, in pixels at 720p."""
SHARP = 0.007
"""The fine detail, in RGB of 0..1, at which a mark is more an edge or a texture than a shadow."""
FAINT, MOST = 1.5 / 255, 0.13
"""A change below the first is not worth widening the edit for. One above the second is no stain."""
VEIL, BEHIND = 0.2, 16
"""How far the veil's colour may be from the surface's, and how many pixels at 720p it fades over."""
STAYING = 4e-4
"""How strongly each cell is held to its own light."""


def evened(site: Site, fill: Array) -> tuple[Array, Array]:
    """A full-size fill and its alpha, both widened over the stains around the hole.

    There they make a thin veil and not a copy, so that the live room and loose hair show through. It carries
    on a little way behind the speaker, as a shadow does.
    """
    alpha = site.hole_alpha.astype(np.float32)
    if site.exact:
        return fill, alpha
    x, y, width, height = box = grow(site.focus, int(reach_of(site)) + 2, site.size)
    crop = window((x * site.scale, y * site.scale, width * site.scale, height * site.scale))
    own, room, behind = alpha[crop], site.hole | site.source, site.unseen & ~site.hole

    def enlarged(image: Array) -> Array:
        return cv2.resize(image[window(box)], None, fx=site.scale, fy=site.scale)[: len(own), : own.shape[1]]

    filled, small = (
        cv2.blendLinear(fill[crop], site.full[crop] / np.float32(255), own, 1 - own),
        site.image.copy(),
    )
    small[window(box)] = cv2.resize(filled, box[2:], interpolation=cv2.INTER_AREA)
    change, nearest = evening(site, small), masks.nearest(room)
    fading = np.clip(1 - masks.distance_to(room) * site.scale / (BEHIND * site.unit), 0, 1)
    change[behind] = cv2.GaussianBlur(change[nearest], (0, 0), 2)[behind] * fading[behind, None]
    change *= np.clip(lengths(change) / FAINT - 0.7, 0, 1)[..., None]
    ground = cv2.GaussianBlur(small[nearest], (0, 0), 1.5)
    headroom = np.clip(np.where(change > 0, 1 - ground, ground), 0.02, VEIL)
    veil = np.minimum((np.abs(change) / headroom).max(2), 1)
    # Away from the speaker it carries the surface's own detail, which it would otherwise dim.
    clear = (~masks.widened(behind, BEHIND * site.unit / site.scale)).astype(np.float32)
    detailed = np.maximum(cv2.GaussianBlur(clear, (0, 0), 2), site.hole)
    filled *= enlarged(detailed)[..., None]
    filled += enlarged(ground * (1 - detailed[..., None]) + change / np.maximum(veil, 1e-4)[..., None])
    veil, values = enlarged(veil), fill.copy()
    values[crop] = cv2.blendLinear(fill[crop], filled, own * (1 - veil) + 1e-3, veil)
    alpha[crop] += (1 - own) * veil
    return values, alpha


def reach_of(site: Site) -> float:
    """How far from the hole the light may change, at the working size."""
    unit = site.unit / site.scale
    return 0 if site.exact else min(0.35 * math.sqrt(site.mask.sum()) + 24 * unit, 64 * unit)


def evening(site: Site, filled: Array) -> Array:
    """What to add at the working size. Each surface keeps its edges, its grain and its overall slope."""
    result = np.zeros_like(filled)
    if site.exact:
        return result
    unit, reach = site.unit / site.scale, reach_of(site)
    crop = window(grow(site.focus, int(reach), site.size))
    room = (site.hole | site.source)[crop]
    fine = cv2.GaussianBlur(filled[crop][masks.nearest(room)], (0, 0), max(1.1 * unit, 0.9))
    cell = max(CELL * unit, 1.5)
    size = (max(round(room.shape[1] / cell), 2), max(round(len(room) / cell), 2))
    sharp = lengths(fine - cv2.GaussianBlur(fine, (0, 0), max(2 * unit, 1.4)))
    small, sharp, away = (
        cv2.resize(each, size, interpolation=cv2.INTER_AREA)
        for each in (fine, sharp, masks.distance_to(site.hole[crop]) / reach)
    )
    shown = masks.coverage(room, size) > 0.5
    bare = shown / (1 + (cv2.dilate(sharp, np.ones((3, 3))) / SHARP) ** 4)
    slopes, links = [], []
    for axis in (1, 0):
        both = np.minimum(bare, np.roll(bare, -1, axis))[..., None]
        step = np.diff(small, axis=axis, append=small.take([-1], axis))
        # The surface's own slope shows best where the stain has faded.
        trust = both * (0.15 + np.minimum(away, 1) ** 2)[..., None]
        total, weight = (cv2.GaussianBlur(each, (0, 0), 0.8 * reach / cell) for each in (step * trust, trust))
        slopes.append(
            (total / (weight[..., None] + 1e-4) - step) * both * np.clip(3 - 3 * away, 0, 1)[..., None]
        )
        links.append(1 / (1 + (lengths(step * (1 - both)) / 0.01) ** 2) ** 2 + 1e-4)
    held = (away >= 1) | (masks.coverage(site.kept[crop], size) > 0)
    if not (free := shown & ~held).any():
        return result
    change = Membrane(free, held, (links[0], links[1]), STAYING)(0 * small, (slopes[0], slopes[1]))
    change = cv2.GaussianBlur(change[masks.nearest(free | held)], (0, 0), 0.8)
    change = change / np.maximum(np.abs(change).max(2, keepdims=True) / MOST, 1)
    result[crop] = cv2.resize(change, size_of(room)) * room[..., None]
    return result
