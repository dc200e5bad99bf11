"""Saliency guidance: steering any model toward an attention map while its layout is still open.

The guide's gradient can move or quiet a thing, but on a bare wall it has nothing to work with. So the map
also shapes the noise that things grow from, and the contrast of the predicted clean picture.
"""

import math
from dataclasses import dataclass

import torch
from kornia.filters import gaussian_blur2d
from torch import Tensor
from torch.nn import functional as F

from calibrate.gazefusion.diffusion import Diffusion
from calibrate.saliency.guide import load_guide

MOST_CELLS = 1200
"""Latents are shrunk to this area before decoding: the guide looks at few pixels, and decoding costs most."""
QUIET_WEIGHT = 3.0
PUSH = 4.0
"""The gradient's steps add up to this root mean square if all steps are steered. Latents' own is about 1."""
STIRRED, CALMED = 1.5, 0.3
"""The share by which object-sized noise grows where the map is bright, and shrinks where it is dark."""
MOST_GAIN, GROWTH, MOST_ENERGY = 2.0, 3.0, 3.0
"""In one step: the most that local contrast changes, its aim over the present mean, and that aim's limit."""


def _blurred(values: Tensor, share: float) -> Tensor:
    width = share * math.sqrt(values[0, 0].numel())
    return gaussian_blur2d(values, 2 * math.ceil(2 * width) + 1, (width, width), "replicate")


def _fitted(attention: Tensor, like: Tensor) -> Tensor:
    """On the CPU, as MPS can only average over whole cells."""
    return F.interpolate(attention.cpu(), like.shape[2:], mode="area").to(like.device)


@dataclass(frozen=True)
class Steering:
    """Both maps are (1, 1, h, w). `quiet` marks where gaze beyond what `wanted` allows costs extra."""

    model: Diffusion
    wanted: Tensor
    quiet: Tensor
    strength: float

    def seeded(self, noise: Tensor) -> Tensor:
        gain = (STIRRED + CALMED) * (2 * _fitted(self.wanted, noise)).clamp(max=1) - CALMED
        return noise + (self.strength * gain).clamp(min=-1) * (_blurred(noise, 0.04) - _blurred(noise, 0.2))

    def shift(self, clean: Tensor, steps: int) -> Tensor:
        """What to add to the predicted clean latents in one of `steps`."""
        shift = self._contrast_moved(clean)
        with torch.enable_grad():
            moved = (clean + shift).requires_grad_()
            (slope,) = torch.autograd.grad(self._error(moved), moved)
        return shift - self.strength * PUSH / steps * slope / (slope.square().mean().sqrt() + 1e-20)

    def lively(self, latents: Tensor) -> Tensor:
        """1 where a still scene may move: around its points of interest, and never in a quiet part."""
        return (4 * _fitted(self.wanted, latents) - 0.4).clamp(0, 1) * (1 - _fitted(self.quiet, latents))

    def _contrast_moved(self, clean: Tensor) -> Tensor:
        detail, wanted = clean - _blurred(clean, 0.15), _fitted(self.wanted, clean) + 0.02
        energy = _blurred(detail.square().mean(1, keepdim=True), 0.05)
        aim = (GROWTH * energy.mean() * wanted / wanted.mean()).clamp(max=MOST_ENERGY)
        most: float = MOST_GAIN**self.strength
        gain: Tensor = (aim / (energy + 1e-12)).sqrt().clamp(1 / most, most)
        return (gain - 1) * detail

    def _error(self, clean: Tensor) -> Tensor:
        shrink = math.sqrt(MOST_CELLS / clean[0, 0].numel())
        if shrink < 1:
            clean = F.interpolate(clean, scale_factor=shrink, mode="bilinear")
        rgb, guide = self.model.decode(clean), load_guide()
        rgb = rgb + (rgb.clamp(0, 1) - rgb).detach()
        logits = guide(
            F.interpolate(rgb, guide.input_size((rgb.shape[3], rgb.shape[2]))[::-1], mode="bilinear")
        )
        wanted, quiet = (_fitted(each, logits).flatten() for each in (self.wanted, self.quiet))
        wanted, achieved = wanted / wanted.sum(), logits.flatten().log_softmax(0)
        correlation = F.cosine_similarity(achieved.exp() - 1 / len(wanted), wanted - 1 / len(wanted), 0)
        excess = ((achieved.exp() - wanted) * quiet).sum().relu()
        error: Tensor = F.kl_div(achieved, wanted, reduction="sum") - correlation + QUIET_WEIGHT * excess
        return error
