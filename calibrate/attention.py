"""Saliency on the scale that calibration works in, where the speaker's face is 1."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from calibrate import masks
from calibrate.saliency.guide import load_guide
from calibrate.saliency.referee import load_referee
from declutter_cam.arrays import Array, Size, size_of
from declutter_cam.profile.model import Profile

STAND_IN = Path(__file__).parent / "assets" / "speaker.webp"
SOFTENING = 0.7
"""The referee's peak on a face is so sharp that plain distractors fall under the paper's threshold.
This power of its map brings them back, and still finds nothing on a bare wall."""


def with_stand_in(rgb: Array, centre: float, height: float = 0.72) -> tuple[Array, Array]:
    """The picture with a head and shoulders at its bottom edge, and their alpha in 0..1."""
    with Image.open(STAND_IN) as person:
        rows = round(height * len(rgb))
        scaled = person.resize((round(rows * person.width / person.height), rows), Image.Resampling.LANCZOS)
    layer = Image.new("RGBA", size_of(rgb))
    layer.paste(scaled, (round(centre * rgb.shape[1] - scaled.width / 2), len(rgb) - rows))
    picture = Image.alpha_composite(Image.fromarray(rgb).convert("RGBA"), layer).convert("RGB")
    return np.array(picture), np.array(layer)[..., 3] / np.float32(255)


def empty_room_peak(rgb: Array) -> float:
    """How salient an empty room's strongest spot would be beside a speaker.

    Scaling its own peak to 1 would invent a distractor on a bare wall.
    """
    alone, ratios = load_referee().predict(rgb), []
    spot = alone > 0.5
    for centre in (0.2, 0.8):
        picture, alpha = with_stand_in(rgb, centre)
        free = ~masks.widened(alpha > 0.5, 0.06 * len(rgb))
        weight = alone * free
        beside = load_referee().predict(picture)
        ratios.append(((spot & free).sum(), float((weight * beside).sum() / ((weight * alone).sum() + 1e-9))))
    return min(max(ratios)[1], 1.0)


def distraction(room: Profile, view: Array, size: Size) -> Array:
    """The map that is thresholded: whichever model is more drawn to a spot has the say."""
    referee = (room.peak * load_referee().predict(view, size)) ** SOFTENING
    result: Array = cv2.max(referee, room.peak * load_guide().predict(view, size))
    return result


class Judge:
    """Scores edits of one picture by the referee.

    Every map is scaled to give the untouched part of the picture the gaze that it had before, so that a
    region's score holds even when the region was the picture's peak.
    """

    def __init__(self, view: Array, peak: float = 1.0) -> None:
        self.size = load_referee().input_size(size_of(view))
        self.before = peak * load_referee().predict(view, self.size)

    def area(self, mask: Array) -> Array:
        return masks.coverage(mask, self.size)

    def resized(self, values: Array) -> Array:
        return cv2.resize(values, self.size, interpolation=cv2.INTER_AREA)

    def after(self, view: Array, touched: Array) -> Array:
        """The saliency of an edited `view`. `touched` is the `area` that the edits cover."""
        saliency, anchor = load_referee().predict(view, self.size), 1.001 - touched
        scaled: Array = saliency * ((self.before * anchor).sum() / (saliency * anchor).sum())
        return scaled

    @staticmethod
    def mean(saliency: Array, area: Array) -> float:
        return float(np.average(saliency, weights=area + 1e-12))
