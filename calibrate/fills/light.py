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
STAYING = 4e-4
"""How strongly each cell is held to its own light."""


def evened(site: Site, fill: Array) -> tuple[Array, Array]:
    """A full-size fill and its alpha, both widened over the stains around the hole."""
    alpha = site.hole_alpha.astype(np.float32)
    if site.exact:
        return fill, alpha
    plate = site.full / np.float32(255)
    filled = cv2.blendLinear(fill, plate, alpha, 1 - alpha)
    change = evening(site, site.shrunk(filled))
    change *= np.clip(lengths(change) / FAINT - 0.7, 0, 1)[..., None]
    wider = np.maximum(alpha, site.enlarged(np.minimum(lengths(change) / FAINT, 1)))
    added = (filled + site.enlarged(change) - plate) / np.maximum(wider, 1e-3)[..., None]
    return np.where(wider[..., None] > 0, plate + added, fill), wider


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
        total, weight = (cv2.GaussianBlur(each, (0, 0), 0.6 * reach / cell) for each in (step * both, both))
        slopes.append(
            (total / (weight[..., None] + 1e-3) - step) * both * np.clip(3 - 3 * away, 0, 1)[..., None]
        )
        links.append(1 / (1 + (lengths(step * (1 - both)) / 0.01) ** 2) ** 2 + 1e-4)
    # What a speaker will uncover, and what other edits paint, keep the light that they have.
    fixed = site.kept | (masks.widened(site.unseen, 10 * unit) & ~site.hole)
    held = (away >= 1) | (masks.coverage(fixed[crop], size) > 0)
    if not (free := shown & ~held).any():
        return result
    change = Membrane(free, held, (links[0], links[1]), STAYING)(0 * small, (slopes[0], slopes[1]))
    change = cv2.GaussianBlur(change[masks.nearest(free | held)], (0, 0), 0.8)
    change /= np.maximum(np.abs(change).max(2, keepdims=True) / MOST, 1)
    result[crop] = cv2.resize(change, size_of(room)) * room[..., None]
    return result
