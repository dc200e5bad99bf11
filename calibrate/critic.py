"""The chance that a viewer would notice a fill.

Measures of edges cannot tell foliage from bent lines, or fog from a wall. So a logistic model weighs them
together with what DINOv2 sees in the hole, and how far that is from anything around it.
"""

from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from calibrate import masks
from calibrate.fill_marks import MARKS, fill_marks
from calibrate.losses import losses
from calibrate.naturalness import worst
from calibrate.saliency.referee import load_referee
from calibrate.site import Site
from calibrate.tensors import load_weights, to_tensor
from declutter_cam.arrays import Array, grow, size_of, window

HOLE_PIXELS, CONTEXT_PIXELS = 70, 28
"""The hole's width, and the margin around it, as the network is shown them."""
MEASURES = len(MARKS) + 6
"""How many of the features, at the end, are single measures."""
FEATURES = 3 * 384 + MEASURES
LIMIT, LIMIT_IF_ASKED = 0.3, 0.6
"""The most doubt in a fill that is used: by itself, and where the user said what is to go."""
CUT_OPEN = 1.5
"""The limit on that mark. A bite out of a neighbour is easily missed on so coarse a grid."""


def features(site: Site, result: Array, marks: dict[str, float]) -> Tensor:
    referee, width = load_referee(), np.sqrt(site.hole.sum())
    zoom = float(np.clip(HOLE_PIXELS / width, 0.5, 2))
    crop = window(grow(site.focus, int(CONTEXT_PIXELS / zoom), site.size))
    columns, rows = (max(round(side * zoom / referee.stride), 3) for side in size_of(result[crop]))
    hole, source, unseen = (
        torch.from_numpy(masks.coverage(each[crop], (columns, rows)))
        for each in (site.hole & ~site.unseen, site.source, site.unseen)
    )
    near = (F.max_pool2d(hole[None], 3, 1, 1)[0] > 0.3) * (1 - unseen) + 1e-6
    hole, source, near = hole.ravel(), source.ravel(), near.ravel()
    picture = cv2.resize(np.clip(result[crop], 0, 1), (columns * referee.stride, rows * referee.stride))
    layers = [tokens[0].cpu() for tokens in referee.tokens(to_tensor(picture), depths=2)]
    measures = [np.log(value + 0.15) for value in marks.values()]
    measures += [
        np.log(width * site.scale / site.unit / 720),
        np.log(max(result[site.hole].mean(), 0) + 0.05),
    ]
    for tokens in map(F.normalize, layers):
        # As in anomaly detection: the distance from each patch of the hole to the most alike one outside.
        gaps = 1 - (
            tokens[hole >= min(0.4, 0.8 * float(hole.max()))] @ tokens[source >= 0.95 * source.max()].T
        ).amax(1)
        measures += [gaps.mean(), gaps.topk(max(len(gaps) // 3, 1))[0].mean()]
    inside, rim, around = (
        each / each.sum() @ layers[-1] for each in (hole + 1e-6, near * (1.02 - hole), source**4 + 1e-6)
    )
    return torch.cat([inside, rim, inside - around, torch.tensor(measures).float()])


@cache
def load_critic() -> nn.Linear:
    layer = nn.Linear(FEATURES, 1)
    load_weights(layer, "critic")
    return layer.requires_grad_(False)


def verdict(site: Site, result: Array) -> tuple[str, float]:
    """The fill's clearest fault, and the chance that it shows. `result` is at the site's working size."""
    if not site.ring.any() or site.unseen[site.hole].all():
        return "nothing around it to continue", 1.0
    marks = fill_marks(site, result)
    doubt = float(load_critic()(features(site, result, marks)).sigmoid())
    lost = losses(site, result) if doubt < LIMIT_IF_ASKED and not site.exact else {}
    if flaw := worst(lost | {"a neighbour cut open": marks["a neighbour cut open"] / CUT_OPEN}):
        return flaw, 0.6 + 0.4 * doubt
    return max(marks, key=marks.__getitem__), doubt
