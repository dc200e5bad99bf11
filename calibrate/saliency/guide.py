"""The guide: MobileNetV3-Large with a small decoder. Cheap enough to differentiate at every step."""

from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_weights

from calibrate import hub
from calibrate.saliency.model import SaliencyModel
from calibrate.tensors import device, imagenet_scaled, load_weights

# Howard et al. 2019, table 1, from the second row: kernel, expanded, out and squeezed channels, stride.
STAGES = (
    ((3, 64, 24, 0, 2), (3, 72, 24, 0, 1)),
    ((5, 72, 40, 24, 2), (5, 120, 40, 32, 1), (5, 120, 40, 32, 1)),
    ((3, 240, 80, 0, 2), (3, 200, 80, 0, 1), (3, 184, 80, 0, 1), (3, 184, 80, 0, 1)),
    ((3, 480, 112, 120, 1), (3, 672, 112, 168, 1)),
    ((5, 672, 160, 168, 2), (5, 960, 160, 240, 1), (5, 960, 160, 240, 1)),
)
TAPS = {2: 40, 4: 112, 5: 160}


class Block(nn.Module):
    """An inverted residual block whose batch norms are folded into its convolutions."""

    def __init__(self, inputs: int, row: tuple[int, int, int, int, int], hard: bool) -> None:
        super().__init__()
        kernel, wide, outputs, squeezed, stride = row
        self.widen = nn.Conv2d(inputs, wide, 1) if wide != inputs else nn.Identity()
        self.spatial = nn.Conv2d(wide, wide, kernel, stride, kernel // 2, groups=wide)
        self.gate = (
            nn.Sequential(nn.Conv2d(wide, squeezed, 1), nn.ReLU(), nn.Conv2d(squeezed, wide, 1))
            if squeezed
            else None
        )
        self.narrow = nn.Conv2d(wide, outputs, 1)
        self.activation = nn.Hardswish() if hard else nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation(self.widen(x)) if isinstance(self.widen, nn.Conv2d) else x
        y = self.activation(self.spatial(y))
        if self.gate is not None:
            y = y * F.hardsigmoid(self.gate(y.mean((2, 3), keepdim=True)))
        out: Tensor = self.narrow(y)
        return out + x if out.shape == x.shape else out


class Guide(SaliencyModel):
    pixels = 224 * 304
    stride = 16

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 16, 3, 2, 1)
        self.stages = nn.ModuleList([nn.Sequential(Block(16, (3, 16, 16, 0, 1), hard=False))])
        channels = 16
        for index, rows in enumerate(STAGES):
            inputs = (channels, *(row[2] for row in rows[:-1]))
            blocks = [Block(count, row, hard=index >= 2) for count, row in zip(inputs, rows, strict=True)]
            self.stages.append(nn.Sequential(*blocks))
            channels = rows[-1][2]
        self.taps = nn.ModuleList(
            nn.Sequential(nn.GroupNorm(1, count), nn.Conv2d(count, 48, 1)) for count in TAPS.values()
        )
        self.coarse = nn.Sequential(nn.GELU(), nn.Conv2d(48, 48, 3, padding=1))
        self.fine = nn.Sequential(
            nn.GELU(), nn.Conv2d(48, 24, 3, padding=1), nn.GELU(), nn.Conv2d(24, 1, 3, padding=1)
        )

    def forward(self, rgb: Tensor) -> Tensor:
        x = F.hardswish(self.stem(imagenet_scaled(rgb).contiguous(memory_format=torch.channels_last)))
        features = []
        for index, stage in enumerate(self.stages):
            x = stage(x)
            if index in TAPS:
                features.append(x.contiguous())  # GroupNorm's backward pass crashes on channels-last input.
        eighth, sixteenth, deepest = (tap(f) for tap, f in zip(self.taps, features, strict=True))
        x = self.coarse(sixteenth + F.interpolate(deepest, sixteenth.shape[2:], mode="bilinear"))
        logits: Tensor = self.fine(eighth + F.interpolate(x, eighth.shape[2:], mode="bilinear"))
        return logits

    def start_from_imagenet(self) -> None:
        """Copy timm's classifier weights into the backbone, as the starting point for training."""
        source = load_file(hub.MOBILENET.folder() / "model.safetensors")

        def folded(conv: str, norm: str) -> tuple[Tensor, Tensor]:
            mean, variance, scale, shift = (
                source[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
            )
            return fuse_conv_bn_weights(source[f"{conv}.weight"], None, mean, variance, 1e-5, scale, shift)

        layers = {"stem": folded("conv_stem", "bn1")}
        layers["stages.0.0.spatial"] = folded("blocks.0.0.conv_dw", "blocks.0.0.bn1")
        layers["stages.0.0.narrow"] = folded("blocks.0.0.conv_pw", "blocks.0.0.bn2")
        for stage, rows in enumerate(STAGES, 1):
            for index, row in enumerate(rows):
                ours, theirs = f"stages.{stage}.{index}", f"blocks.{stage}.{index}"
                layers[f"{ours}.widen"] = folded(f"{theirs}.conv_pw", f"{theirs}.bn1")
                layers[f"{ours}.spatial"] = folded(f"{theirs}.conv_dw", f"{theirs}.bn2")
                layers[f"{ours}.narrow"] = folded(f"{theirs}.conv_pwl", f"{theirs}.bn3")
                for slot, name in ((0, "conv_reduce"), (2, "conv_expand")) if row[3] else ():
                    prefix = f"{theirs}.se.{name}"
                    layers[f"{ours}.gate.{slot}"] = source[f"{prefix}.weight"], source[f"{prefix}.bias"]
        for name, (weight, bias) in layers.items():
            self.get_submodule(name).load_state_dict({"weight": weight, "bias": bias})


@cache
def load_guide() -> Guide:
    model = Guide()
    load_weights(model, "guide")
    return model.requires_grad_(False).eval().to(device())
