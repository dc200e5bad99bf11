"""Recolouring: a grid of affine maps over Lab chroma. Lightness is untouched."""

import torch
from kornia.color import lab_to_rgb, rgb_to_lab
from torch import Tensor, nn

from calibrate.operators.base import Operator, Task, total_variation
from calibrate.tensors import device, to_array, to_bytes, to_tensor
from declutter_cam.colour_table import lattice
from declutter_cam.profile.model import TABLE_SIDE, Baked

BINS = 8
CHROMA = 100.0
"""The grid spans this far from grey along both axes."""


class Recolor(Operator):
    def __init__(self, task: Task) -> None:
        super().__init__(task, erases=False)
        self.lab = rgb_to_lab(self.image)
        self.palette = torch.from_numpy(task.palette[:, 1:]).to(device())
        self.grid = nn.Parameter(torch.tensor([1.0, 0, 0, 1, 0, 0], device=device()).repeat(BINS, BINS, 1))
        self.rate, self.starts = (0.004, 4) if task.hiding else (0.03, 1)

    def begin(self, start: int) -> None:
        """The colour of either backdrop, or grey, or halfway to the first."""
        if self.task.hiding:
            first, second = (colour[1:] / CHROMA for colour in self.task.backdrops)
            kept, tint = ((0.05, first), (0.05, second), (0.05, 0 * first), (0.4, first))[start]
            self.start = self.grid.new_tensor([kept, 0, 0, kept, *((1 - kept) * tint).tolist()])
            self.grid[:] = self.start

    def mapped(self, lab: Tensor) -> Tensor:
        """Look each pixel's map up by its chroma, bilinearly, and apply it."""
        lightness, chroma = lab[0, 0], lab[0, 1:].permute(1, 2, 0) / CHROMA
        place = (chroma.clamp(-1, 1) + 1) * (BINS - 1) / 2
        along_a, along_b = (
            (1 - (place[..., None] - torch.arange(BINS, device=device())).abs()).relu().unbind(2)
        )
        maps = ((along_a @ self.grid.flatten(1)).unflatten(2, (BINS, 6)) * along_b[..., None]).sum(2)
        # Black and white have no room for a tint, so the shift fades out towards them.
        room = (torch.minimum(lightness / 30, (100 - lightness) / 25)).clamp(0, 1)[..., None]
        moved = chroma[..., :1] * maps[..., :2] + chroma[..., 1:] * maps[..., 2:4] + room * maps[..., 4:]
        return lab_to_rgb(torch.cat([lab[:, :1], CHROMA * moved.permute(2, 0, 1)[None]], 1))

    def forward(self) -> Tensor:
        return self.mapped(self.lab)

    def penalty(self, output: Tensor) -> Tensor:
        smoothness = 4 * total_variation(self.grid.permute(2, 0, 1)[None])
        if not self.task.hiding:
            return smoothness
        tints = CHROMA * self.grid[..., 4:].flatten(0, 1)
        foreign = (tints[:, None] - self.palette).square().sum(2).amin(1)
        return smoothness + 0.02 * foreign.mean()

    def after_step(self) -> None:
        if self.task.hiding:
            reach = self.grid.new_tensor([0.08, 0.02, 0.02, 0.08, 0.02, 0.02])
            self.grid.clamp_(self.start - reach, self.start + reach)

    def bake(self) -> Baked:
        colours = to_tensor(lattice(TABLE_SIDE).reshape(TABLE_SIDE, -1, 3) / 255)
        table = to_bytes(to_array(self.mapped(rgb_to_lab(colours)))).reshape(*(TABLE_SIDE,) * 3, 3)
        return Baked(form="table", values=table, alpha=to_bytes(self.site.colour_alpha))
