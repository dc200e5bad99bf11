"""The referee: a small head on frozen DINOv2 features. The more accurate model; gives no gradients."""

from functools import cache

import torch
from kornia.filters import gaussian_blur2d
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import Dinov2Model
from transformers.utils import logging as transformers_logging

from calibrate import hub
from calibrate.saliency.model import SaliencyModel
from calibrate.tensors import device, imagenet_scaled, load_weights

BLOCKS = (2, 5, 8, 11)


class Head(nn.Module):
    """DINOv2 tokens to log density at four times their resolution."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout2d(0.2),
            nn.Conv2d(384 * len(BLOCKS), 96, 1),
            nn.GELU(),
            nn.Conv2d(96, 48, 3, padding=1),
            nn.GELU(),
            nn.Upsample(scale_factor=2, mode="bilinear"),
            nn.Conv2d(48, 16, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(16, 1, 3, padding=1),
            nn.Upsample(scale_factor=2, mode="bilinear"),
        )

    def forward(self, features: Tensor) -> Tensor:
        # Blurring the density, not its logarithm, spreads each peak as fixations are spread.
        logits = self.layers(features)
        density = (logits - logits.amax((2, 3), keepdim=True)).exp()
        return (gaussian_blur2d(density, 11, (1.8, 1.8)) + 1e-7).log()


class Referee(SaliencyModel):
    pixels = 252 * 336
    stride = 14

    def __init__(self) -> None:
        super().__init__()
        transformers_logging.disable_progress_bar()
        self.backbone = Dinov2Model.from_pretrained(hub.DINO.folder()).requires_grad_(False)
        self.head = Head()

    @torch.no_grad()
    def tokens(self, rgb: Tensor, depths: int = len(BLOCKS)) -> list[Tensor]:
        """(N, patches, 384), standardised, after each of the first `depths` of `BLOCKS`."""
        states, found = self.backbone.embeddings(imagenet_scaled(rgb)), []
        for index, block in enumerate(self.backbone.encoder.layer[: BLOCKS[depths - 1] + 1]):
            states = block(states)
            if index in BLOCKS:
                found.append(F.layer_norm(states[:, 1:], (384,)))
        return found

    def features(self, rgb: Tensor) -> Tensor:
        """(N, 1536, H / 14, W / 14): the tokens of all four blocks."""
        tokens = torch.cat(self.tokens(rgb), 2)
        return tokens.transpose(1, 2).reshape(len(rgb), tokens.shape[2], rgb.shape[2] // self.stride, -1)

    def forward(self, rgb: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(rgb))
        return logits


@cache
def load_referee() -> Referee:
    model = Referee()
    load_weights(model.head, "referee")
    return model.requires_grad_(False).eval().to(device())
