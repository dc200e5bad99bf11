"""Object outlines from SAM 2.1."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import torch
from transformers import Sam2Model
from transformers.utils import logging as transformers_logging

from calibrate import hub
from calibrate.tensors import device, imagenet_scaled, to_tensor
from declutter_cam.arrays import Array, Box, Size, size_of

SIDE = 1024


@cache
def load_sam() -> Sam2Model:
    transformers_logging.set_verbosity_error()  # The checkpoint also holds video layers, which go unused.
    transformers_logging.disable_progress_bar()
    model: Sam2Model = Sam2Model.from_pretrained(hub.SAM.folder())
    model.eval().to(device())
    return model


@dataclass(frozen=True)
class Outline:
    logits: Array
    """(256, 256) over the whole picture; positive inside the object."""
    quality: float
    """The model's own estimate of its overlap with a true object."""

    def mask(self, size: Size) -> Array:
        return cv2.resize(self.logits, size, interpolation=cv2.INTER_LINEAR) > 0

    @property
    def stability(self) -> float:
        """Near 1 when the outline hardly depends on the threshold."""
        return float((self.logits > 1).sum() / max((self.logits > -1).sum(), 1))


class Segmenter:
    """Encodes one picture, then answers prompts. Coordinates are shares of its width and height."""

    def __init__(self, rgb: Array) -> None:
        method = cv2.INTER_AREA if min(size_of(rgb)) > SIDE else cv2.INTER_CUBIC
        pixels = imagenet_scaled(to_tensor(cv2.resize(rgb, (SIDE, SIDE), interpolation=method)))
        self._embedding = load_sam().get_image_embeddings(pixels)

    def at(self, x: float, y: float) -> list[Outline]:
        """Three readings of the point: roughly a detail, a part and a whole."""
        return self._ask("input_points", [[[[x, y]]]])

    def within(self, box: Box, size: Size) -> list[Outline]:
        x, y, width, height = box
        return self._ask(
            "input_boxes", [[[x / size[0], y / size[1], (x + width) / size[0], (y + height) / size[1]]]]
        )

    @torch.no_grad()
    def _ask(self, kind: str, prompt: object) -> list[Outline]:
        place = torch.tensor(prompt, dtype=torch.float32, device=device()) * SIDE
        answer = load_sam()(image_embeddings=self._embedding, **{kind: place})
        logits, qualities = answer.pred_masks[0, 0].cpu().numpy(), answer.iou_scores[0, 0].tolist()
        return [
            Outline(np.ascontiguousarray(each), quality)
            for each, quality in zip(logits, qualities, strict=True)
        ]
