"""Removal: the guide chooses among the natural-looking fills, and fine-tunes the winner's shading."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from calibrate import masks
from calibrate.operators.base import Operator, Task, total_variation
from calibrate.tensors import device
from declutter_cam.profile.model import Baked

CLOSE = 0.02
"""Fills this close to the most natural one are for the guide to choose from."""
SHADING = 1.5 / 255


class Remove(Operator):
    rate = 0.1

    def __init__(self, task: Task) -> None:
        super().__init__(task, erases=True)
        ranked = task.fills.ranked
        self.fills = [fill for fill in ranked if fill.doubt <= ranked[0].doubt + CLOSE][:2]
        self.starts = len(self.fills)
        self.shading = nn.Parameter(torch.zeros(1, 1, 3, 3, device=device()))
        depth = masks.distance_to(~self.site.hole)
        self.freedom = self.cut(np.minimum(depth / depth.max(), 1))

    def begin(self, start: int) -> None:
        self.fill = self.fills[start]
        self.start = self.cut(self.fill.image)

    def forward(self) -> Tensor:
        shading = F.interpolate(
            self.shading.tanh(), self.image.shape[2:], mode="bilinear", align_corners=True
        )
        return self.start + SHADING * self.freedom * shading

    def penalty(self, output: Tensor) -> Tensor:
        return 0.01 * total_variation(self.shading)

    def verdict(self) -> tuple[str, float]:
        """The shading is too slight to change it."""
        return self.fill.verdict

    def bake(self) -> Baked:
        return self.picture(self.fill.at_full_size(self.uncut(self())))
