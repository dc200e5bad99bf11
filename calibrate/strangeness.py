"""How unlike its surroundings a fill looks to DINOv2, as in anomaly detection by nearest patches.

Measures of edges cannot tell foliage from bent lines, or fog from a wall. These features can.
"""

import cv2
import numpy as np
import torch
from torch.nn import functional as F

from calibrate import masks
from calibrate.saliency.referee import load_referee
from calibrate.site import Site
from calibrate.tensors import to_tensor
from declutter_cam.arrays import Array, grow, size_of, window

HOLE_PIXELS, CONTEXT_PIXELS = 70, 56
"""The hole's width, and the margin around it, as the network is shown them."""
TOLERANCE = ((0.70, 0.75, 0.80, 0.86, 0.92, 1.0), (1.9, 1.7, 1.2, 1.0, 0.75, 0.6))
"""Strangeness, and the factor on the other checks' limits at that strangeness.

Set on 70 model-labelled fills.
"""


@torch.no_grad()
def strangeness(site: Site, result: Array) -> float:
    """For the oddest third of the hole: the distance to the most alike spot outside, over two depths."""
    referee, zoom = load_referee(), float(np.clip(HOLE_PIXELS / np.sqrt(site.hole.sum()), 0.6, 2))
    crop = window(grow(site.focus, int(CONTEXT_PIXELS / zoom), site.size))
    columns, rows = (max(round(side * zoom / referee.stride), 3) for side in size_of(result[crop]))
    hole, source = (
        masks.coverage(each[crop], (columns, rows)).ravel()
        for each in (site.hole & ~site.unseen, site.source)
    )
    if not hole.any() or source.max() <= 0.95:
        return 1.0
    picture = cv2.resize(result[crop], (columns * referee.stride, rows * referee.stride))
    total = 0.0
    for tokens in referee.tokens(to_tensor(picture), depths=2):
        features = F.normalize(tokens[0]).cpu().numpy()
        gaps = 1 - (features[hole > min(0.4, 0.8 * hole.max())] @ features[source > 0.95].T).max(1)
        total += float(np.sort(gaps)[-max(len(gaps) // 3, 1) :].mean())
    return total


def tolerance(site: Site, result: Array) -> float:
    return float(np.interp(strangeness(site, result), *TOLERANCE))
