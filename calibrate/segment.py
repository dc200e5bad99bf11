"""Object outlines from SAM 2.1."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from transformers import Sam2Model
from transformers.utils import logging as transformers_logging

from calibrate import hub
from calibrate.tensors import device, imagenet_scaled, to_tensor
from declutter_cam.arrays import Array, Box, Size, grow, size_of, window

SIDE = 1024
CELLS = 64
"""The side of the picture's encoding."""


@cache
def load_sam() -> Sam2Model:
    transformers_logging.set_verbosity_error()  # The checkpoint also holds video layers, which go unused.
    transformers_logging.disable_progress_bar()
    model: Sam2Model = Sam2Model.from_pretrained(hub.SAM.folder())
    model.eval().to(device())
    return model


@dataclass(frozen=True, eq=False)
class Outline:
    logits: Array
    """(256, 256) over the whole picture; positive inside the object."""
    quality: float
    """The model's own estimate of its overlap with a true object."""
    token: Array
    """The model's inner description of it."""

    def mask(self, size: Size) -> Array:
        return cv2.resize(self.logits, size, interpolation=cv2.INTER_LINEAR) > 0

    @property
    def stability(self) -> float:
        """Near 1 when the outline hardly depends on the threshold."""
        return float((self.logits > 1).sum() / max((self.logits > -1).sum(), 1))


class Segmenter:
    """Encodes one picture, then answers prompts. Coordinates are shares of its width and height.

    Only the part of the encoding around a prompt is decoded, which is four times quicker.
    """

    def __init__(self, rgb: Array) -> None:
        self._rgb = rgb

    @cached_property
    def _encoding(self) -> tuple[Tensor, ...]:
        """Three layers from fine to coarse, and the coarse cells' positions. A bare room never needs it."""
        method = cv2.INTER_AREA if min(size_of(self._rgb)) > SIDE else cv2.INTER_CUBIC
        pixels = imagenet_scaled(to_tensor(cv2.resize(self._rgb, (SIDE, SIDE), interpolation=method)))
        return *load_sam().get_image_embeddings(pixels), load_sam().get_image_wide_positional_embeddings()

    def at(self, x: float, y: float) -> list[Outline]:
        """Three readings of the point: roughly a detail, a part and a whole."""
        point = torch.tensor([[[[x, y]]]], dtype=torch.float32, device=device()) * SIDE
        cells = grow((int(x * CELLS), int(y * CELLS), 1, 1), 18, (CELLS, CELLS))
        return self._decoded(cells, input_points=point, input_labels=torch.ones_like(point[..., 0]).int())

    def within(self, box: Box, size: Size) -> list[Outline]:
        corner, sides = np.reshape(box, (2, 2)) / size
        corners = torch.tensor([[[*corner, *(corner + sides)]]], dtype=torch.float32, device=device()) * SIDE
        x, y, width, height = (int(share * CELLS) for share in (*corner, *sides))
        cells = grow((x, y, width + 1, height + 1), 10, (CELLS, CELLS))
        return self._decoded(cells, input_boxes=corners)

    @torch.no_grad()
    def _decoded(self, cells: Box, **prompt: Any) -> list[Outline]:
        sparse, dense = load_sam().get_prompt_embeddings(**prompt)

        def part(side: int) -> tuple[slice, slice]:
            x, y, width, height = (value * side // CELLS for value in cells)
            return window((x, y, width, height))

        *fine, coarse, places, dense = (each[:, :, *part(each.shape[2])] for each in (*self._encoding, dense))
        found, qualities, tokens, _ = load_sam().mask_decoder(coarse, places, sparse, dense, True, fine)
        logits = np.full((3, 4 * CELLS, 4 * CELLS), -20, np.float32)
        logits[:, *part(4 * CELLS)] = found[0, 0].cpu().numpy()
        return list(map(Outline, logits, qualities[0, 0].tolist(), tokens[0, 0].cpu().numpy()))
