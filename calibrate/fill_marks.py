"""The marks that a fill leaves on a picture's edges. Each is scaled so that 1 is about where it shows."""

import cv2
import numpy as np

from calibrate import masks
from calibrate.contours import crookedness, gradients, strength, to_lab, top
from calibrate.site import Site
from calibrate.vectors import lengths
from declutter_cam.arrays import Array

MARKS = (
    "a smear",
    "bent lines",
    "broken lines",
    "too much to invent",
    "a seam",
    "an outline left behind",
    "a neighbour cut open",
    "lost texture",
)


def fill_marks(site: Site, result: Array) -> dict[str, float]:
    """By name, in the order of `MARKS`. `result` is float32 RGB at the site's working size."""
    visible = site.hole & ~site.unseen
    # Whatever is neither room nor fill is painted out, so that its outline is not blamed on the edit.
    lab = to_lab(result)[masks.nearest(site.hole | site.source)]
    across, down = gradients(lab, 0.7)
    fine, broad = strength(across, down), strength(*gradients(lab, 3))
    inside, ring = visible & masks.narrowed(site.hole | site.source, 3), site.ring

    # A real edge is far steeper close up than from afar. A smear is as steep both ways.
    sharpness = cv2.dilate(fine, np.ones((9, 9))) / (broad + 0.02)
    smear = broad * np.clip((3.0 - sharpness) / 1.5, 0, 1)
    crooked = crookedness(across, down)
    texture = float(np.median(crooked[ring]))
    stubble = 4 * max(texture - 2, 0)  # Blades of grass are neither lines to continue nor an outline.

    # An edge that reaches the hole should carry on inside it.
    depth = masks.distance_to(~site.hole)
    outward = np.dstack(gradients(masks.distance_to(site.hole) - depth, 2)[::-1])
    outward /= lengths(outward)[..., None] + 1e-6
    meeting = lengths(across * outward[..., :1] - down * outward[..., 1:])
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
    step = lengths(across * outward[..., 1:] + down * outward[..., :1])
    original = cv2.dilate(strength(*gradients(to_lab(site.image), 0.7)), np.ones((3, 3)))
    surround, near = masks.widened(visible, 2) & ~site.hole, masks.widened(site.hole, 6) & site.source
    beyond = masks.widened(site.hole, 20) & site.source & ~near
    outline = np.percentile(cv2.dilate(step * near, np.ones((11, 11)))[border], 60) if border.any() else 0
    # The larger the hole, the more there is to get wrong, and the more easily it is seen.
    extent = np.sqrt(visible.sum()) * site.scale / site.unit / 720
    notice = float(np.clip((extent / 0.14) ** 0.3, 0.9, 1.15))
    return {
        "a smear": notice * top(smear[inside], 0.15) / (0.45 + 0.5 * top(smear[ring], 0.15)),
        "bent lines": notice * top(crooked[inside & (depth > 2)], 0.15) / (0.5 + 1.5 * texture),
        "broken lines": notice
        * top(np.maximum(meeting[rim] - 1.5 * carried, 0), 0.08)
        / (2.6 + 0.12 * top(fine[ring], 0.2)),
        "too much to invent": float(extent * top(np.minimum(meeting[rim], 2.5), 0.6)) / 0.3,
        "a seam": top(np.maximum(step - original, 0)[border], 0.25) / (1.5 + top(fine[ring], 0.25)),
        "an outline left behind": float(outline / (0.55 + stubble + 2.5 * np.median(fine[beyond])))
        if beyond.any()
        else 0.0,
        "a neighbour cut open": top(site.neighbours[surround & ~site.unseen], 1) / 0.1,
        "lost texture": texture / (0.6 + 2 * float(np.median(crooked[inside])) if inside.any() else 9),
    }
