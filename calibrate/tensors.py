"""The bridge between arrays and tensors, and where tensors live."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from declutter_cam.arrays import Array

WEIGHTS = Path(__file__).parent / "weights"


@cache
def device() -> torch.device:
    """CUDA or MPS when present, otherwise the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def to_tensor(image: Array) -> Tensor:
    """(H, W) or (H, W, C) to float32 (1, C, H, W) on the device. uint8 is scaled to 0..1."""
    values = image.astype(np.float32) / (255 if image.dtype == np.uint8 else 1)
    return torch.from_numpy(np.atleast_3d(values)).permute(2, 0, 1)[None].to(device())


def to_array(image: Tensor) -> Array:
    """(1, C, H, W) to float32 (H, W, C), or to (H, W) when there is one channel."""
    return np.ascontiguousarray(image.detach()[0].permute(1, 2, 0).squeeze(2).cpu().numpy())


def to_bytes(image: Array) -> Array:
    """Floats in 0..1 to uint8."""
    return np.asarray(np.rint(np.clip(image, 0, 1) * 255), np.uint8)


def imagenet_scaled(rgb: Tensor) -> Tensor:
    """RGB in 0..1, standardised as all three pretrained backbones expect."""
    mean, deviation = rgb.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
    return rgb.sub(mean).div(deviation)


def load_weights(module: nn.Module, name: str) -> None:
    module.load_state_dict(load_file(WEIGHTS / f"{name}.safetensors"))


def save_weights(module: nn.Module, path: Path) -> None:
    """Half precision halves the package and changes no score."""
    save_file({name: value.half().contiguous().cpu() for name, value in module.state_dict().items()}, path)
