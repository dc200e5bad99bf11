"""An object as it would look with nothing printed on it: a blank canvas, a dark screen, a plain cushion.

Only simple shapes get away with this. Anything else would turn into a lump of clay.
"""

from typing import Literal

import cv2
import numpy as np

from calibrate import masks
from calibrate.contours import is_leaf_green, top
from calibrate.site import Site
from calibrate.vectors import dots, lengths
from declutter_cam.arrays import Array, grow, size_of, window

Shape = Literal["panel", "lump"]
SMALLEST, SMALLEST_LUMP, LARGEST_LUMP = 0.001, 0.008, 0.035
"""As shares of the picture."""
UNEVEN = 7
"""The spread of Lab colour along a panel's side at which its frame has ended and its picture begun."""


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
    return bool(_squareness(mask) > 0.935 and gap < 0.11 * np.sqrt(mask.sum()) + 1)


def covering(site: Site, shape: Shape) -> Array:
    """The object's alpha at full size, straightened and widened until none of its own rim shows."""
    mask = site.full_mask
    if shape == "lump":
        return site.soft(max(site.unit, 1), masks.hull(mask) & masks.widened(mask, site.unit + 1))
    corners = np.rint(_corners(masks.parts(mask, most=1)[0]).reshape(-1, 2)).astype(np.int32)
    panel = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), corners, (1,)) > 0
    return site.soft(site.unit, mask | (panel & masks.widened(mask, 5 * site.unit + 2)))


def printed_shape(rgb: Array, mask: Array, unseen: Array) -> Shape | None:
    """What kind of simple, patterned thing `mask` outlines in the uint8 picture, if it is one.

    One that carries on into `unseen` is none: the rest of its print would show when the speaker moves.
    """
    share, (mask, *_) = mask.mean(), masks.parts(mask, most=1)
    if mask.mean() < max(0.85 * share, SMALLEST) or unseen[masks.widened(mask, 3) & ~mask].mean() > 0.04:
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
    leafy = is_leaf_green(lab[core, 1:]).mean()
    sides, solidity = (
        cv2.minAreaRect(cv2.findNonZero(body.astype(np.uint8)))[1],
        body.sum() / masks.hull(body).sum(),
    )
    if _is_panel(body) and busy > 0.25 and min(sides) > 0.45 * max(sides):
        return "panel"
    if busy < 0.55 or lab[core].var(0).sum() < 200 or leafy > 0.2 or not SMALLEST_LUMP < share < LARGEST_LUMP:
        return None
    if len(body) > 1.3 * body.shape[1]:  # A bottle or a figure, and no cushion.
        return None
    # A print looks the same all over. Parts, and things in a heap, do not.
    weight = core.astype(np.float32)
    broad = (
        cv2.GaussianBlur(lab * weight[..., None], (0, 0), 6)[core]
        / cv2.GaussianBlur(weight, (0, 0), 6)[core, None]
    )
    return "lump" if solidity > 0.88 and broad.var(0).sum() < 0.25 * lab[core].var(0).sum() else None


def unprinted(site: Site, shape: Shape, colour: Array) -> Array:
    """The site at its working size, in RGB, all in one Lab `colour` and shaded as the object would be."""
    body, lab = site.mask >= site.mask.max() / 2, cv2.cvtColor(site.image, cv2.COLOR_RGB2Lab)
    depth, radius = masks.distance_to(~body & ~site.unseen), float(masks.distance_to(~body).max())
    brightness, weight = np.log(lab[..., 0] + 16), masks.narrowed(body, 1).astype(np.float32) + 1e-6

    def blurred(width: float) -> Array:
        total, weights = (cv2.GaussianBlur(each, (0, 0), width + 1) for each in (brightness * weight, weight))
        return np.asarray(total / weights - np.average(brightness, weights=weight))

    light = blurred(0.7 * radius)
    if shape == "panel":
        mottling = blurred(0.1 * radius) - light
        mottling *= min(0.008 / (mottling[body].std() + 1e-6), 0.3)
        shade = _in_frame(lab, body, 0.12 * light + mottling, colour[0])
    else:
        dome = cv2.GaussianBlur(
            np.sqrt(1 - np.square(1 - np.minimum(depth / radius, 1))), (0, 0), 0.15 * radius + 0.5
        )
        from_above = cv2.Sobel(dome, -1, 0, 1, scale=radius / 8)
        creases = brightness - np.average(brightness, weights=weight) - light
        shade = 0.5 * light + 0.3 * (dome - 0.85) + 0.08 * from_above
        shade += 0.27 * creases * np.clip(depth / 2 - 0.5, 0, 1)
    gain = np.exp(shade)[..., None]
    painted = np.dstack([(colour[0] + 16) * gain - 16, np.minimum(gain, 1.2) * colour[1:]])
    return cv2.cvtColor(painted.astype(np.float32), cv2.COLOR_Lab2RGB)


def _in_frame(lab: Array, body: Array, face: Array, level: float) -> Array:
    """A panel's `face`, in log brightness over `level`, inside whatever frame and mat it really has.

    They are the bands that look the same all along each side. Only their profile is kept, so no print is.
    """
    corners = _corners(masks.parts(body, most=1)[0]).reshape(-1, 2)
    along = np.roll(corners, -1, 0) - corners
    inward = along[:, ::-1] * (-1, 1) / (lengths(along)[:, None] + 1e-6)
    inward *= np.sign(dots(inward, corners.mean(0) - corners))[:, None]
    depths = dots(masks.coordinates(body)[..., None, ::-1] - corners, inward)
    side, depth = depths.argmin(2), depths.min(2)
    profiles, uneven = [], []
    for step in range(int(0.6 * depth.max()) + 3):
        bands = [lab[(side == each) & (np.abs(depth - step) < 0.7)] for each in range(len(corners))]
        if not all(map(len, bands)):
            break
        middles = np.array([np.median(band, 0) for band in bands])
        spreads = [
            np.percentile(lengths(band - middle), 60) for band, middle in zip(bands, middles, strict=True)
        ]
        uneven.append(np.median(spreads) > UNEVEN)
        profiles.append(middles)
    # A step from frame to mat is uneven too, but only briefly. With no picture, there is no frame.
    ends = [step for step in range(3, len(uneven) - 2) if all(uneven[step : step + 3])]
    profiles = profiles[: min(ends, default=3)]
    # A poster's margin is the same paper as lies behind its print.
    picture = lab[depth > len(profiles)]
    while len(profiles) > 3 and top(lengths(picture - np.median(profiles[-1], 0)) < 2 * UNEVEN, 1) > 0.3:
        profiles.pop()
    if len(profiles) < 2:
        return face
    width, tones = len(profiles) - 1, np.log((np.array(profiles)[..., 0].T + 16) / (level + 16))
    frame = np.choose(
        side, [np.interp(depth, range(width + 1), each) for each in np.minimum(0.7 * tones, 0.25)]
    )
    framed = np.clip(width + 0.5 - depth, 0, 1)
    shadow = np.exp(-np.square((depth - width - 1) / 1.5)) * np.where(inward[side, 1] > 0.5, 0.1, 0.04)
    shade: Array = framed * frame + (1 - framed) * (face - shadow * (width > 3))
    return shade
