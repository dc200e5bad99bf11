"""Whether a repainted object would pass unnoticed. Saliency cannot say: a smear draws very little gaze.

Each measure is scaled so that 1 is the limit. Pictures are float32 RGB at the site's working size.
Fills have a check of their own, in `critic.py`.
"""

import cv2
import numpy as np
from scipy.spatial import KDTree

from calibrate import masks
from calibrate.contours import crookedness, gradients, is_leaf_green, strength, to_lab, top
from calibrate.site import Site
from calibrate.vectors import lengths
from declutter_cam.arrays import Array, grow, window


def _local_mean(values: Array, mask: Array) -> Array:
    """Of the nearby pixels that lie well inside `mask`."""
    weight = masks.narrowed(mask, 2).astype(np.float32) + np.float32(1e-6)
    total, weights = (cv2.GaussianBlur(each, (0, 0), 3) for each in (values * weight[..., None], weight))
    return total / weights[..., None]


def change_flaws(site: Site, result: Array, palette: Array) -> dict[str, float]:
    """For an edit that leaves the object in place. `palette` is the room's colours, (N, 3) in Lab."""
    crop = window(grow(site.focus, 12, site.size))
    body, ring, unseen = site.mask[crop] >= site.mask.max() / 2, site.ring[crop], site.unseen[crop]
    before, after = to_lab(site.image[crop]), to_lab(result[crop])
    old, new = gradients(before, 0.7), gradients(after, 0.7)
    old_strength, new_strength = strength(*old), strength(*new)
    core = masks.narrowed(body, 3)
    border = masks.widened(body, 1) & ~masks.narrowed(body, 1) & ~masks.widened(unseen, 2)

    # A colour is at home if the room has it, or if it is the pixel's own colour, faded.
    stride = body.sum() // 1500 + 1
    tint, own = after[body][::stride, 1:], before[body][::stride, 1:]
    faded = own * np.clip((tint * own).sum(1) / ((own**2).sum(1) + 1e-6), 0, 1)[:, None]
    foreign = np.minimum(KDTree(palette[:, 1:]).query(tint)[0], np.linalg.norm(tint - faded, axis=1))
    leafy = is_leaf_green(own) & (old_strength[body][::stride] > 1.5)
    added = np.maximum(new_strength - 1.2 * cv2.dilate(old_strength, np.ones((3, 3))), 0)
    bent = np.maximum(crookedness(*new) - 1.1 * crookedness(*old), 0)
    # Paint can darken anything, but shadows that lift and contrast that drains look like fog or clay. Only a
    # plain shape on a bare surface gets away with that, as a faded print does.
    bare = top(old_strength[ring], 0.1) < 3
    printed = bare and body.sum() > 0.88 * masks.hull(body).sum()
    (old_dark, old_light), (new_dark, new_light) = (
        np.percentile(lab[body][:, 0], (8, 92)) for lab in (before, after)
    )
    relief = (new_light - new_dark + 3) / (new_light + 16) / ((old_light - old_dark + 3) / (old_light + 16))
    # Where the outline crossed no edge, a change cuts something in two.
    change = lengths(after - before)[masks.nearest(core if core.any() else body)]
    cut = (change > 12) & (cv2.dilate(old_strength, np.ones((5, 5))) < 0.1 * change)
    # So does draining a strong colour that carries on past the outline, as on half of a tiled wall.
    within, without, now = (
        _local_mean(lab[..., 1:], mask)[border]
        for lab, mask in ((before, body), (before, ~body), (after, body))
    )
    carries_on = np.linalg.norm(within - without, axis=1) < 0.35 * np.linalg.norm(within - now, axis=1) - 2
    had, has = (top(each[core], 0.3) for each in (old_strength, new_strength))
    return {
        "a plant that is not green": top(leafy & (tint[:, 0] > 0.5 * own[:, 0]), 1) / 0.08,
        "a colour foreign to the room": top(foreign, 0.2) / 6,
        "a seam": top(added[border], 0.12) / (1.3 + 0.2 * top(old_strength[border], 0.5)),
        "an object cut in two": max(top(cut[border], 1) / 0.2, top(carries_on, 1) / 0.05),
        "noise": top(added[core], 0.15) / 1.5,
        "bent lines": top(bent[body], 0.15) / 0.8,
        "a haze": 0.0 if printed else float(max((new_dark - old_dark) / 9, 0.5 / relief)),
        "a smear": min(0.13 * had, 0.8) / (has + 0.05),
    }


def blank_flaws(site: Site, result: Array, palette: Array) -> dict[str, float]:
    """For a simple shape painted plain. It is meant to lose its detail, but must end where the object did."""
    flaws = change_flaws(site, result, palette)
    return {name: flaws[name] for name in ("a colour foreign to the room", "an object cut in two")}


def palette_of(rgb: Array, room: Array) -> Array:
    """The Lab colours that cover a fair part of `room`, a mask on the uint8 picture `rgb`."""
    stride = max(len(rgb) // 120, 1)
    pixels = rgb[::stride, ::stride]
    lab = to_lab(pixels / np.float32(255))[room[::stride, ::stride]]
    bins, counts = np.unique(np.rint(lab / (20, 3, 3)), axis=0, return_counts=True)
    return np.vstack([bins[counts > 0.002 * len(lab)] * (20, 3, 3), [50, 0, 0]]).astype(np.float32)


def worst(flaws: dict[str, float]) -> str | None:
    """The most glaring flaw past its limit, if any is."""
    name = max(flaws, key=flaws.__getitem__)
    return name if flaws[name] > 1 else None
