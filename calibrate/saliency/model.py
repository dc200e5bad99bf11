"""The interface that both saliency models share."""

import math
from abc import ABC, abstractmethod

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from calibrate.tensors import to_array, to_tensor
from declutter_cam.arrays import Array, Size, size_of


class SaliencyModel(nn.Module, ABC):
    """Predicts gaze for pictures of any shape."""

    pixels: int
    """The picture area at which the model was trained."""
    stride: int
    """Input sides are multiples of this."""

    @abstractmethod
    def forward(self, rgb: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 at `input_size` to (N, 1, h, w) log gaze density, up to a constant."""

    def input_size(self, size: Size) -> Size:
        """The size nearest in shape to `size` that has the model's own area."""
        aspect = min(max(size[0] / size[1], 1 / 6), 6)
        height = math.sqrt(self.pixels / aspect) / self.stride
        return round(height * aspect) * self.stride, round(height) * self.stride

    @torch.no_grad()
    def predict(self, rgb: Array, size: Size | None = None) -> Array:
        """An (H, W, 3) picture to a float32 map with peak 1, at `size` or else the picture's size."""
        small = cv2.resize(rgb, self.input_size(size_of(rgb)), interpolation=cv2.INTER_AREA)
        logits = self(to_tensor(small))
        density: Array = to_array((logits - logits.max()).exp())
        density = cv2.resize(density, size or size_of(rgb), interpolation=cv2.INTER_LINEAR)
        return np.asarray(density / density.max(), np.float32)


def to_density(logits: Tensor) -> Tensor:
    """A model's output to maps that each sum to 1."""
    return logits.flatten(1).softmax(1).view_as(logits)
