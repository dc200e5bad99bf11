"""A compact StyleGAN2-type generator (Karras et al. 2020) of quiet surfaces: walls, floors, edges, cloth."""

import math
from functools import cache
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from calibrate.tensors import device, load_weights

LATENT = 64
SIDE = 64
CHANNELS = (64, 64, 48, 24, 12)


class Scaled(nn.Module):
    """A dense layer, or a convolution if `kernel` is given, with an equalised learning rate."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 0, stride: int = 1) -> None:
        super().__init__()
        self.raw = nn.Parameter(torch.randn(outputs, inputs, *([kernel, kernel] if kernel else [])))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.stride = stride

    @property
    def weight(self) -> Tensor:
        return self.raw / math.sqrt(self.raw[0].numel())

    def forward(self, x: Tensor) -> Tensor:
        if self.raw.ndim == 2:
            return F.linear(x, self.weight, self.bias)
        return F.conv2d(x, self.weight, self.bias, self.stride, (self.raw.shape[2] - 1) // 2)


class Activation(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(x, 0.2) * math.sqrt(2)


class StyledLayer(nn.Module):
    """A modulated, demodulated convolution with noise, and its own contribution to the picture."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.style = Scaled(LATENT, inputs + outputs)
        self.conv = Scaled(inputs, outputs, 3)
        self.noise = nn.Parameter(torch.zeros(()))
        self.activation = Activation()
        self.to_rgb = Scaled(outputs, 3, 1)

    def forward(self, x: Tensor, w: Tensor, noisy: bool) -> tuple[Tensor, Tensor]:
        style, rgb_style = (1 + self.style(w))[:, :, None, None].tensor_split([x.shape[1]], 1)
        weight = self.conv.weight
        norm = (style.square().flatten(1) @ weight.square().sum((2, 3)).T + 1e-8).rsqrt()
        x = F.conv2d(F.pad(x * style, (1, 1, 1, 1), "replicate"), weight) * norm[:, :, None, None]
        if noisy:
            x = x + self.noise * torch.randn_like(x[:, :1])
        x = self.activation(x + self.conv.bias[:, None, None])
        return x, self.to_rgb(x * rgb_style)


class Generator(nn.Module):
    """Draws a patch as its difference from its own mean colour, so one latent serves any paint."""

    def __init__(self) -> None:
        super().__init__()
        self.mapping = nn.Sequential(Scaled(LATENT, LATENT), Activation(), Scaled(LATENT, LATENT))
        self.start = nn.Parameter(torch.randn(1, CHANNELS[0], 4, 4))
        self.layers = nn.ModuleList(StyledLayer(*pair) for pair in pairwise((CHANNELS[0], *CHANNELS)))

    def sample(self, count: int, random: torch.Generator | None = None) -> Tensor:
        """(count, LATENT) points of W."""
        w: Tensor = self.mapping(torch.randn(count, LATENT, generator=random).to(self.start.device))
        return w

    def forward(self, w: Tensor) -> Tensor:
        """(N, LATENT) to (N, 3, SIDE, SIDE), in units of RGB 0..1, with mean 0."""
        x, rgb = self.layers[0](self.start.expand(len(w), -1, -1, -1), w, self.training)
        for layer in self.layers[1:]:
            x, detail = layer(F.interpolate(x, scale_factor=2, mode="bilinear"), w, self.training)
            rgb = F.interpolate(rgb, scale_factor=2, mode="bilinear") + 0.5 * detail
        patch: Tensor = 0.03 * (rgb - rgb.mean((2, 3), keepdim=True))
        return patch


@cache
def load_generator() -> Generator:
    model = Generator()
    load_weights(model, "generator")
    return model.requires_grad_(False).eval().to(device())
