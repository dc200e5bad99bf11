"""The GAN operator: the spot is inverted into the generator's W space, and `w` is then optimised."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from calibrate.fill_marks import fill_marks
from calibrate.fills.choices import Fill
from calibrate.generator import SIDE, load_generator
from calibrate.operators.base import Operator, Task
from declutter_cam.profile.model import Baked

INVERSION_STEPS = 14


@cache
def _gallery() -> tuple[Tensor, Tensor]:
    """Some points of W and their pictures, to start inversions from."""
    generator = load_generator()
    latents = generator.sample(96, torch.Generator().manual_seed(0))
    return latents, torch.cat([generator(part) for part in latents.split(16)])


class Gan(Operator):
    def __init__(self, task: Task) -> None:
        super().__init__(task, erases=task.hiding)
        wanted = F.interpolate(self.image, (SIDE, SIDE), mode="bilinear", antialias=True)
        # An object that is to go counts for next to nothing, or the inversion would draw its ghost.
        weight = F.interpolate(self.outside + (1e-4 if task.hiding else 1), (SIDE, SIDE), mode="bilinear")
        weight = weight / weight.sum()

        def misfit(patches: Tensor) -> Tensor:
            error = patches - wanted
            error = error - (error * weight).sum((2, 3), keepdim=True)
            return (error.square() * weight).sum((1, 2, 3)).add(1e-8).sqrt()

        latents, pictures = _gallery()
        self.w = nn.Parameter(latents[misfit(pictures).argmin()][None].clone())
        inversion = torch.optim.Adam([self.w], 0.08)
        for _ in range(INVERSION_STEPS):
            inversion.zero_grad()
            (
                misfit(load_generator()(self.w)).sum() + 0.005 * (self.w - latents.mean(0)).square().mean()
            ).backward()
            inversion.step()
        self.inverted = self.w.detach().clone()
        self.rate = 0.008 if task.hiding else 0.15
        self.offset = self.image - self._drawn().detach()
        self.after_step()

    def _drawn(self) -> Tensor:
        return F.interpolate(load_generator()(self.w), self.image.shape[2:], mode="bilinear")

    def forward(self) -> Tensor:
        return (self._drawn() + self.offset).clamp(0, 1)

    def penalty(self, output: Tensor) -> Tensor:
        return 0.05 * (self.w - self.inverted).square().mean()

    @torch.no_grad()
    def after_step(self) -> None:
        """Blend in the gradient domain: the drawing's error at the rim is spread smoothly inwards."""
        if self.erases:
            self.offset = self.cut(self.task.fills.membrane(self.uncut(self.image - self._drawn())))

    def flaws(self) -> dict[str, float]:
        """It draws surfaces and no edges, so it may not cut one off, however faint."""
        if not self.erases or not self.site.ring.any():
            return super().flaws()
        return super().flaws() | {
            "a line cut off": fill_marks(self.site, self.result())["broken lines"] / 0.55
        }

    def bake(self) -> Baked:
        result = self.uncut(self())
        if self.erases:
            return self.picture(Fill("gan", self.site, result).at_full_size())
        return self.picture(self.site.with_detail(result, 1.0))
