"""Warping: sparse control points that pull the surroundings over the object."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from calibrate import masks
from calibrate.operators.base import Operator, Task, masked_mean, total_variation
from calibrate.tensors import device, to_array
from declutter_cam.arrays import window
from declutter_cam.profile.model import Baked

SPACING = 16


class Warp(Operator):
    """Each step's result is the next step's input, as in the paper. The steps are composed into one
    `flow`, so the picture is resampled once and stays sharp.

    To hide an object, the warp starts from the most natural patch-matched source field: from the identity,
    gradient descent only makes the object wobble.
    """

    flow: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__(task, erases=task.hiding)
        self.rate = 0.05 if task.hiding else 0.3
        self.fill = min(task.fills.ranked, key=lambda fill: fill.field is None) if task.hiding else None
        self.start = self.cut(self.fill.image) if self.fill else self.image
        height, width = self.image.shape[2:]
        self.points = nn.Parameter(
            torch.zeros(1, 2, height // SPACING + 2, width // SPACING + 2, device=device())
        )
        self.register_buffer("flow", torch.zeros(1, 2, height, width, device=device()))
        self.pixels = self.cut(masks.coordinates(self.site.hole)[..., ::-1] - self.site.focus[:2])
        movable = self.site.hole if task.hiding else self.site.mask > 0
        self.freedom = self.cut(np.minimum(masks.distance_to(~movable) / 8, 1))
        edges = self.start.diff(dim=2)[..., 1:].abs() + self.start.diff(dim=3)[:, :, 1:].abs()
        self.edges = (edges.amax(1, keepdim=True) * 20).clamp(max=1)[..., 1:, 1:]

    def _sampled(self, image: Tensor, flow: Tensor) -> Tensor:
        sides = flow.new_tensor(image.shape[:1:-1])
        grid = ((self.pixels + flow).permute(0, 2, 3, 1) + 0.5) * 2 / sides - 1
        # Padding by hand, because MPS has only the zero mode.
        return F.grid_sample(image, grid.clamp(1 / sides - 1, 1 - 1 / sides), align_corners=False)

    def _composed(self) -> Tensor:
        step = self.freedom * F.interpolate(
            self.points, self.flow.shape[2:], mode="bilinear", align_corners=True
        )
        return step + self._sampled(self.flow, step)

    def forward(self) -> Tensor:
        return self._sampled(self.start, self._composed())

    def penalty(self, output: Tensor) -> Tensor:
        """Smoothness, and no bending where there are lines to bend."""
        flow = self._composed()
        bending = flow.diff(n=2, dim=2)[..., 1:-1].abs() + flow.diff(n=2, dim=3)[:, :, 1:-1].abs()
        return (1 if self.task.hiding else 0.05) * (
            total_variation(flow) + 10 * masked_mean(bending, self.edges)
        )

    def after_step(self) -> None:
        self.flow = self._composed()
        self.points.zero_()

    def bake(self) -> Baked:
        site = self.site
        flow = np.zeros((*site.hole.shape, 2), np.float32)
        flow[window(site.focus)] = to_array(self._composed()) * site.scale
        pixels = masks.coordinates(site.full_mask)[..., ::-1].astype(np.float32)
        start = self.fill.at_full_size() if self.fill else site.full / np.float32(255)
        across, down = cv2.split(pixels + site.enlarged(flow))
        return self.picture(cv2.remap(start, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))
