"""What an outline is around: a loose thing, a person, a part of a thing, or the room and its furniture.

SAM outlines a table's leg or the gap under it as readily as a cup. A linear classifier on DINOv2's view of
the outline, and on SAM's own, tells them apart.
"""

from functools import cache

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from calibrate import masks
from calibrate.saliency.referee import load_referee
from calibrate.segment import Outline
from calibrate.tensors import load_weights, to_tensor
from declutter_cam.arrays import Array, grow, size_of, window

KINDS = ("thing", "person", "part", "room")
PATCHES = 7
"""The side of the crop that DINOv2 is shown."""
MEASURES = 6
"""How many of the features, at the end, are single measures."""
FEATURES = 3 * 384 + 256 + MEASURES


def features(rgb: Array, mask: Array, outline: Outline) -> Tensor:
    """`mask` is the outline drawn at any size, in the uint8 picture's shape."""
    referee, box = load_referee(), masks.bounds(mask)
    around = grow(box, round(0.35 * (box[2] * box[3]) ** 0.5 + 0.015 * len(mask)), size_of(mask))
    x, y, width, height = (round(value * len(rgb) / len(mask)) for value in around)
    crop = rgb[y : y + height + 1, x : x + width + 1]
    method = cv2.INTER_AREA if len(crop) > PATCHES * referee.stride else cv2.INTER_CUBIC
    *_, middle, last = referee.tokens(
        to_tensor(cv2.resize(crop, (PATCHES * referee.stride,) * 2, None, 0, 0, method))
    )
    inside = torch.from_numpy(masks.coverage(mask[window(around)], (PATCHES, PATCHES)).ravel()) + 1e-4
    within, without = (each / each.sum() for each in (inside**2, (1.001 - inside) ** 2))
    middle, last = middle[0].cpu(), last[0].cpu()
    shape = [
        outline.quality,
        outline.stability,
        mask.sum() / masks.hull(mask).sum(),
        np.log(mask.mean()),
        np.log(masks.distance_to(~np.pad(mask[window(box)], 1)).max() ** 2 / mask.sum()),
        torch.cosine_similarity(within @ last, without @ last, 0),
    ]
    return torch.cat(
        [
            within @ middle,
            within @ last,
            without @ last,
            torch.from_numpy(outline.token),
            torch.tensor(shape).float(),
        ]
    )


@cache
def load_classifier() -> nn.Linear:
    layer = nn.Linear(FEATURES, len(KINDS))
    load_weights(layer, "kinds")
    return layer.requires_grad_(False)


def chances(rgb: Array, mask: Array, outline: Outline) -> dict[str, float]:
    """By kind."""
    return dict(zip(KINDS, load_classifier()(features(rgb, mask, outline)).softmax(0).tolist(), strict=True))
