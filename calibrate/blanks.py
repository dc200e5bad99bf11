"""An object as it would look with nothing printed on it: a blank canvas, a dark screen, a plain cushion.

Only simple shapes get away with this. Anything else would turn into a lump of clay.
"""

from typing import Literal

import cv2
import numpy as np

from calibrate import masks
from calibrate.site import Site
from declutter_cam.arrays import Array, grow, size_of, window

Shape = Literal["panel", "lump"]
SMALLEST, TINY, LARGEST_LUMP = 0.001, 0.008, 0.035
"""As shares of the picture."""


def _corners(mask: Array) -> Array:
    """Of the tightest four-sided shape around the mask."""
    outline = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))).astype(np.float32)
    return cv2.approxPolyN(outline, 4) if len(outline) > 4 else outline


def _squareness(mask: Array) -> float:
    corners = _corners(mask)
    return float(mask.sum() / (cv2.contourArea(corners) + cv2.arcLength(corners, True) / 2 + 1))


def _is_panel(mask: Array) -> bool:
    """Four sides and four real corners, which a draped cloth lacks."""
    points = np.argwhere(mask)[:, ::-1]
    gap = max(np.linalg.norm(points - corner, axis=1).min() for corner in _corners(mask).reshape(-1, 2))
    return bool(_squareness(mask) > 0.9 and gap < 0.11 * np.sqrt(mask.sum()) + 1)


def covering(site: Site, shape: Shape) -> Array:
    """The object's alpha at full size, straightened and widened until none of its own rim shows."""
    mask = site.full_mask
    if shape == "lump":
        return site.soft(max(site.unit, 1), masks.hull(mask) & masks.widened(mask, site.unit + 1))
    corners = np.rint(_corners(masks.parts(mask, most=1)[0]).reshape(-1, 2)).astype(np.int32)
    panel = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), corners, (1,)) > 0
    return site.soft(site.unit, mask | (panel & masks.widened(mask, 5 * site.unit + 2)))


def printed_shape(rgb: Array, mask: Array) -> Shape | None:
    """What kind of simple, patterned thing `mask` outlines in the uint8 picture, if it is one."""
    share, (mask, *_) = mask.mean(), masks.parts(mask, most=1)
    if mask.mean() < max(0.85 * share, SMALLEST):
        return None
    crop = window(grow(masks.bounds(mask), 2, size_of(mask)))
    shrink = min(64 / np.sqrt(mask.sum()), 1)
    size = (max(round(mask[crop].shape[1] * shrink), 1), max(round(len(mask[crop]) * shrink), 1))
    body = np.pad(masks.coverage(mask[crop], size) > 0.5, 1)
    core = masks.narrowed(body, 3)
    if core.sum() < 0.3 * body.sum() or not core.any():
        return None
    small = cv2.resize(rgb[crop], size, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(np.pad(small, ((1, 1), (1, 1), (0, 0)), "edge") / np.float32(255), cv2.COLOR_RGB2Lab)
    busy = (cv2.morphologyEx(lab, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(2)[core] > 6).mean()
    leafy = ((lab[core, 1] < -9) & (lab[core, 2] > 9)).mean()
    sides, solidity = (
        cv2.minAreaRect(cv2.findNonZero(body.astype(np.uint8)))[1],
        body.sum() / masks.hull(body).sum(),
    )
    if _is_panel(body) and busy > 0.25 and min(sides) > 0.45 * max(sides):
        return "panel"
    if busy < 0.55 or lab[core].var(0).sum() < 200 or leafy > 0.2 or share > LARGEST_LUMP:
        return None
    if share < TINY:  # A can or a jar.
        return (
            "lump"
            if solidity > 0.93 and _squareness(body) > 0.86 and len(body) > 1.6 * body.shape[1]
            else None
        )
    # A print looks the same all over. Parts, and things in a heap, do not.
    weight = core.astype(np.float32)
    broad = (
        cv2.GaussianBlur(lab * weight[..., None], (0, 0), 6)[core]
        / cv2.GaussianBlur(weight, (0, 0), 6)[core, None]
    )
    return "lump" if solidity > 0.88 and broad.var(0).sum() < 0.25 * lab[core].var(0).sum() else None


def unprinted(site: Site, shape: Shape, colour: Array) -> Array:
    """The site at its working size, in RGB, all in one Lab `colour` and shaded as the object would be."""
    body = site.shrunk(covering(site, shape)) > 0.5 if shape == "panel" else site.mask >= site.mask.max() / 2
    depth, radius = masks.distance_to(~body & ~site.unseen), float(masks.distance_to(~body).max())
    brightness = np.log(cv2.cvtColor(site.image, cv2.COLOR_RGB2Lab)[..., 0] + 16)
    weight = masks.narrowed(body, 1).astype(np.float32) + 1e-6
    total, weights = (
        cv2.GaussianBlur(each, (0, 0), 0.7 * radius + 1) for each in (brightness * weight, weight)
    )
    light = total / weights - np.average(brightness, weights=weight)
    if shape == "panel":
        frame = max(0.08 * radius, 2)
        groove = np.exp(-np.square(depth - frame - 1) / 1.5)
        shade = 0.25 * light - 0.06 * np.clip(frame + 1 - depth, 0, 1) - 0.05 * groove
    else:
        dome = cv2.GaussianBlur(
            np.sqrt(1 - np.square(1 - np.minimum(depth / radius, 1))), (0, 0), 0.15 * radius + 0.5
        )
        from_above = cv2.Sobel(dome, -1, 0, 1, scale=radius / 8)
        creases = (brightness - total / weights) * np.clip(depth / 2 - 0.5, 0, 1)
        shade = 0.5 * light + 0.3 * (dome - 0.85) + 0.08 * from_above + 0.27 * creases
    gain = np.exp(shade)[..., None]
    return cv2.cvtColor(
        np.dstack([(colour[0] + 16) * gain - 16, gain * colour[1:]]).astype(np.float32), cv2.COLOR_Lab2RGB
    )
