"""Checkpoints in the original ControlNet layout, such as the authors' gazefusion-sd21.ckpt."""

import pickle
from pathlib import Path
from typing import Any

import torch
from diffusers.loaders.single_file_utils import convert_controlnet_checkpoint, convert_ldm_unet_checkpoint
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from declutter_cam.errors import DeclutterError

SUFFIXES = (".ckpt", ".pth", ".pt", ".safetensors")
ADVICE = "Give the authors' gazefusion-sd21.ckpt, or a folder that `declutter-cam train` wrote."


class _Inert:
    """Stands in for the classes that the training library names beside the weights."""


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """The tensors alone, mapped from disk. A file that asks for any code to be run is refused."""
    if not path.is_file():
        raise DeclutterError(f"{path} does not exist. Check the path.")
    try:
        if path.suffix.lower() == ".safetensors":
            content: Any = load_file(path)
        else:
            named = torch.serialization.get_unsafe_globals_in_checkpoint(path)
            inert: Any = [(_Inert, name) for name in named if name.startswith("pytorch_lightning.")]
            with torch.serialization.safe_globals(inert):
                content = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
        weights = {
            key: value for key, value in content.get("state_dict", content).items() if torch.is_tensor(value)
        }
    except pickle.UnpicklingError as error:
        raise DeclutterError(
            f"{path} holds code as well as weights, so it was not opened. {ADVICE}"
        ) from error
    except (OSError, RuntimeError, ValueError, AttributeError, SafetensorError) as error:
        raise DeclutterError(f"{path} is damaged or is not a checkpoint. {ADVICE}") from error
    if not any("input_hint_block" in str(key) for key in weights):
        raise DeclutterError(f"{path} holds no ControlNet in the original layout. {ADVICE}")
    return weights


def load_checkpoint(weights: dict[str, Tensor], controlnet: Any, unet: Any) -> None:
    """Fill the ControlNet, and the UNet too if the checkpoint has one: training may have changed it.

    The autoencoder and the text encoder are frozen in that code base, so the base model's stay.
    """
    try:
        controlnet.load_state_dict(convert_controlnet_checkpoint(weights, controlnet.config))
        if any(key.startswith("model.diffusion_model.") for key in weights):
            unet.load_state_dict(convert_ldm_unet_checkpoint(weights, unet.config))
    except (RuntimeError, KeyError) as error:
        raise DeclutterError(
            "The checkpoint does not fit the model. Give the model that it was trained on as --model: "
            "for the authors' checkpoint, Stable Diffusion 2.1 base."
        ) from error
