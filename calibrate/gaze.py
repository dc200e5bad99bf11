"""Where eyes go in a picture, as a heat map and as the share that falls on the speaker."""

import base64
from typing import Any

import cv2
import numpy as np

from calibrate.saliency.referee import load_referee
from calibrate.tensors import to_bytes
from declutter_cam.arrays import Array, size_of
from declutter_cam.media.pictures import read_picture


def share_inside(saliency: Array, mask: Array) -> float:
    """The share of a map that a 0..255 mask of any size covers."""
    return float((saliency * cv2.resize(mask, size_of(saliency))).sum() / 255 / saliency.sum())


def heat_layer(saliency: Array) -> Array:
    """BGRA to lay over a picture: it dims what nobody looks at, and glows where eyes rest."""
    level = to_bytes(np.sqrt(saliency))
    return np.dstack([cv2.applyColorMap(level, cv2.COLORMAP_INFERNO), 130 + level // 4])


def answer(request: dict[str, str]) -> dict[str, Any]:
    """The share and heat layer of `before` and `after`, given the mask `speaker`. All are base64 PNG."""
    pictures = {name: read_picture(base64.b64decode(text)) for name, text in request.items()}
    speaker, result = pictures.pop("speaker")[..., 0], {}
    for name, rgb in pictures.items():
        saliency = load_referee().predict(rgb)
        heat = base64.b64encode(cv2.imencode(".png", heat_layer(saliency))[1].tobytes()).decode()
        result[name] = {"share": share_inside(saliency, speaker) if speaker.any() else None, "heat": heat}
    return result
