"""Whether an edit would pass unnoticed. Saliency cannot say: a smear draws very little gaze.

Each measure is scaled so that 1 is the limit. Pictures are float32 RGB at the site's working size.
"""

import cv2
import numpy as np
from scipy.spatial import KDTree

from calibrate import masks
from calibrate.site import Site
from calibrate.strangeness import tolerance
from declutter_cam.arrays import Array, grow, window

ADDING_UP = ("a smear", "bent lines", "broken lines", "an outline left behind")


def _lab(image: Array) -> Array:
    return cv2.cvtColor(np.clip(image, 0, 1), cv2.COLOR_RGB2Lab)


def _gradients(lab: Array, width: float) -> tuple[Array, Array]:
    soft = cv2.GaussianBlur(lab, (0, 0), width)
    return cv2.Sobel(soft, -1, 1, 0, scale=1 / 8), cv2.Sobel(soft, -1, 0, 1, scale=1 / 8)


def _strength(across: Array, down: Array) -> Array:
    strength: Array = np.sqrt((across**2 + down**2).sum(2))
    return strength


def _top(values: Array, share: float) -> float:
    """The mean of the largest `share` of `values`: the eye goes to the worst spot, not the average."""
    return float(np.sort(values)[-max(round(share * len(values)), 1) :].mean()) if len(values) else 0.0


def _local_mean(values: Array, mask: Array) -> Array:
    """Of the nearby pixels that lie well inside `mask`."""
    weight = masks.narrowed(mask, 2).astype(np.float32) + np.float32(1e-6)
    total, weights = (cv2.GaussianBlur(each, (0, 0), 3) for each in (values * weight[..., None], weight))
    return total / weights[..., None]


def _crookedness(across: Array, down: Array) -> Array:
    """The edge strength that does not run in its neighbourhood's main direction: 0 on a straight line."""
    xx, yy, xy = (
        cv2.GaussianBlur((a * b).sum(2), (0, 0), 4)
        for a, b in ((across, across), (down, down), (across, down))
    )
    crooked: Array = np.sqrt(np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0))
    return crooked


def fill_flaws(site: Site, result: Array) -> dict[str, float]:
    """For an edit that takes the object away. More is forgiven in a fill that looks like its surroundings."""
    allowed = tolerance(site, result)
    return {
        name: value / (1 if name in ("a seam", "a neighbour cut open") else allowed)
        for name, value in edge_flaws(site, result).items()
    }


def edge_flaws(site: Site, result: Array) -> dict[str, float]:
    """The same by edges alone, which is quick."""
    visible = site.hole & ~site.unseen
    if not site.ring.any() or not visible.any():
        return {"nothing around it to continue": 9.0}
    # Whatever is neither room nor fill is painted out, so that its outline is not blamed on the edit.
    lab = _lab(result)[masks.nearest(site.hole | site.source)]
    across, down = _gradients(lab, 0.7)
    fine, broad = _strength(across, down), _strength(*_gradients(lab, 3))
    inside, ring = visible & masks.narrowed(site.hole | site.source, 3), site.ring

    # A real edge is far steeper close up than from afar. A smear is as steep both ways.
    sharpness = cv2.dilate(fine, np.ones((9, 9))) / (broad + 0.02)
    smear = broad * np.clip((3.0 - sharpness) / 1.5, 0, 1)
    crooked = _crookedness(across, down)
    texture = float(np.median(crooked[ring]))
    stubble = 4 * max(texture - 2, 0)  # Blades of grass are neither lines to continue nor an outline.

    # An edge that reaches the hole should carry on inside it.
    depth = masks.distance_to(~site.hole)
    outward = np.dstack(_gradients(masks.distance_to(site.hole) - depth, 2)[::-1])
    outward /= np.linalg.norm(outward, axis=2, keepdims=True) + 1e-6
    meeting = np.sqrt(np.square(across * outward[..., :1] - down * outward[..., 1:]).sum(2))
    meeting = np.maximum(meeting - stubble, 0)
    rim = masks.widened(inside, 4) & site.source & ~masks.widened(site.hole, 2)
    rows, columns = np.nonzero(rim)
    grey_across, grey_down = across[rim][:, 0], down[rim][:, 0]
    along = np.stack([grey_across, -grey_down], 1) / (np.hypot(grey_across, grey_down)[:, None] + 1e-6)
    slant = (along * outward[rim]).sum(1, keepdims=True)
    travel = (masks.distance_to(site.hole)[rim][:, None] + min(6, 0.7 * depth.max())) / np.maximum(
        np.abs(slant), 0.5
    )
    ahead = np.rint(np.stack([rows, columns], 1) - np.sign(slant) * along * travel).astype(int)
    carried = cv2.dilate(fine, np.ones((5, 5)))[tuple(np.clip(ahead, 0, np.array(depth.shape) - 1).T)]
    border = masks.widened(inside, 1) & masks.widened(site.source, 1.5)
    step = np.sqrt(np.square(across * outward[..., 1:] + down * outward[..., :1]).sum(2))
    original = cv2.dilate(_strength(*_gradients(_lab(site.image), 0.7)), np.ones((3, 3)))
    surround, near = masks.widened(visible, 2) & ~site.hole, masks.widened(site.hole, 6) & site.source
    beyond = masks.widened(site.hole, 20) & site.source & ~near
    outline = np.percentile(cv2.dilate(step * near, np.ones((11, 11)))[border], 60) if border.any() else 0
    # The larger the hole, the more there is to get wrong, and the more easily it is seen.
    extent = np.sqrt(visible.sum()) * site.scale / site.unit / 720
    notice = float(np.clip((extent / 0.14) ** 0.3, 0.9, 1.15))
    flaws = {
        "a smear": notice * _top(smear[inside], 0.15) / (0.45 + 0.5 * _top(smear[ring], 0.15)),
        "bent lines": notice * _top(crooked[inside & (depth > 2)], 0.15) / (0.5 + 1.5 * texture),
        "broken lines": notice
        * _top(np.maximum(meeting[rim] - 1.5 * carried, 0), 0.08)
        / (2.6 + 0.12 * _top(fine[ring], 0.2)),
        "too much to invent": float(extent * _top(np.minimum(meeting[rim], 2.5), 0.6)) / 0.3,
        "a seam": _top(np.maximum(step - original, 0)[border], 0.25) / (1.5 + _top(fine[ring], 0.25)),
        "an outline left behind": float(outline / (0.55 + stubble + 2.5 * np.median(fine[beyond])))
        if beyond.any()
        else 0.0,
        "a neighbour cut open": _top(site.neighbours[surround & ~site.unseen], 1) / 0.1,
        "lost texture": texture / (0.6 + 2 * float(np.median(crooked[inside])) if inside.any() else 9),
    }
    # A fill that only just passes in several ways is a patch that anyone would spot.
    return flaws | {"several small faults": sum(flaws[name] for name in ADDING_UP) / 2.35}


def change_flaws(site: Site, result: Array, palette: Array) -> dict[str, float]:
    """For an edit that leaves the object in place. `palette` is the room's colours, (N, 3) in Lab."""
    crop = window(grow(site.focus, 12, site.size))
    body, ring, unseen = site.mask[crop] >= site.mask.max() / 2, site.ring[crop], site.unseen[crop]
    before, after = _lab(site.image[crop]), _lab(result[crop])
    old, new = _gradients(before, 0.7), _gradients(after, 0.7)
    old_strength, new_strength = _strength(*old), _strength(*new)
    core = masks.narrowed(body, 3)
    border = masks.widened(body, 1) & ~masks.narrowed(body, 1) & ~masks.widened(unseen, 2)

    # A colour is at home if the room has it, or if it is the pixel's own colour, faded.
    stride = body.sum() // 1500 + 1
    tint, own = after[body][::stride, 1:], before[body][::stride, 1:]
    faded = own * np.clip((tint * own).sum(1) / ((own**2).sum(1) + 1e-6), 0, 1)[:, None]
    foreign = np.minimum(KDTree(palette[:, 1:]).query(tint)[0], np.linalg.norm(tint - faded, axis=1))
    leafy = (own[:, 0] < -9) & (own[:, 1] > 9) & (old_strength[body][::stride] > 1.5)
    added = np.maximum(new_strength - 1.2 * cv2.dilate(old_strength, np.ones((3, 3))), 0)
    bent = np.maximum(_crookedness(*new) - 1.1 * _crookedness(*old), 0)
    # Paint can darken anything, but shadows that lift and contrast that drains look like fog or clay. Only a
    # plain shape on a bare surface gets away with that, as a faded print does.
    bare = _top(old_strength[ring], 0.1) < 3
    printed = bare and body.sum() > 0.88 * masks.hull(body).sum()
    (old_dark, old_light), (new_dark, new_light) = (
        np.percentile(lab[body][:, 0], (8, 92)) for lab in (before, after)
    )
    relief = (new_light - new_dark + 3) / (new_light + 16) / ((old_light - old_dark + 3) / (old_light + 16))
    # Where the outline crossed no edge, a change cuts something in two.
    change = np.linalg.norm(after - before, axis=2)[masks.nearest(core if core.any() else body)]
    cut = (change > 12) & (cv2.dilate(old_strength, np.ones((5, 5))) < 0.1 * change)
    # So does draining a strong colour that carries on past the outline, as on half of a tiled wall.
    within, without, now = (
        _local_mean(lab[..., 1:], mask)[border]
        for lab, mask in ((before, body), (before, ~body), (after, body))
    )
    carries_on = np.linalg.norm(within - without, axis=1) < 0.35 * np.linalg.norm(within - now, axis=1) - 2
    had, has = (_top(strength[core], 0.3) for strength in (old_strength, new_strength))
    return {
        "a plant that is not green": _top(leafy & (tint[:, 0] > 0.5 * own[:, 0]), 1) / 0.08,
        "a colour foreign to the room": _top(foreign, 0.2) / 6,
        "a seam": _top(added[border], 0.12) / (1.3 + 0.2 * _top(old_strength[border], 0.5)),
        "an object cut in two": max(_top(cut[border], 1) / 0.2, _top(carries_on, 1) / 0.05),
        "noise": _top(added[core], 0.15) / 1.5,
        "bent lines": _top(bent[body], 0.15) / 0.8,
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
    lab = _lab(pixels / np.float32(255))[room[::stride, ::stride]]
    bins, counts = np.unique(np.rint(lab / (20, 3, 3)), axis=0, return_counts=True)
    return np.vstack([bins[counts > 0.002 * len(lab)] * (20, 3, 3), [50, 0, 0]]).astype(np.float32)


def oddness(flaws: dict[str, float]) -> float:
    """One figure for ranking edits that may all pass, or all fail."""
    flaws = {name: value for name, value in flaws.items() if name != "several small faults"}
    return (
        0.7 * max(flaws.values())
        + 0.15 * flaws.get("a smear", 0)
        + 0.15 * float(np.mean(list(flaws.values())))
    )


def worst(flaws: dict[str, float]) -> str | None:
    """The most glaring flaw past its limit, if any is."""
    name = max(flaws, key=flaws.__getitem__)
    return name if flaws[name] > 1 else None
