"""A Stable Diffusion model (1, 2 or XL) with an optional ControlNet, as the few operations that we need."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import diffusers
import psutil
import torch
import transformers
from diffusers import AutoencoderKL, AutoencoderTiny, ControlNetModel, DDPMScheduler, UNet2DConditionModel
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional as F
from transformers import CLIPTextModel, CLIPTextModelWithProjection, CLIPTokenizer

from calibrate.gazefusion import checkpoint, models
from calibrate.tensors import device
from declutter_cam.arrays import Size
from declutter_cam.errors import DeclutterError

WEIGHT_FILES = ("*.safetensors", "*.bin")
WORKING_MEMORY = 1.6
"""Peak memory while sampling, as a multiple of the weights in single precision."""


def _weights(folder: Path) -> Path:
    """The weights file that is loaded from a network's folder: the plain one, or else the half-precision."""
    files = [
        file for pattern in WEIGHT_FILES for file in sorted(folder.glob(pattern), key=lambda f: len(f.name))
    ]
    if not files:
        raise FileNotFoundError(f"{folder.name} holds no weights")
    return files[0]


def _network(kind: Any, folder: Path) -> Any:
    variant = "fp16" if ".fp16." in _weights(folder).name else None
    network, report = kind.from_pretrained(
        folder, variant=variant, local_files_only=True, output_loading_info=True
    )
    if report["missing_keys"]:
        raise ValueError(f"{folder.name} lacks some weights")
    return network.float().requires_grad_(False).eval()


def _check_memory(name: str, folders: list[Path]) -> None:
    files = [_weights(folder) for folder in folders if folder.is_dir()]
    needed = WORKING_MEMORY * sum(file.stat().st_size * (2 if ".fp16." in file.name else 1) for file in files)
    free = psutil.virtual_memory().available
    if needed > free:
        raise DeclutterError(
            f"{name} needs about {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free. "
            "Close other programs, or give a smaller --model."
        )


@contextmanager
def _reading(name: object, what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise DeclutterError(
            f"{name} is not a whole {what} in diffusers' layout ({cause}). "
            "Check the folder, or download it again."
        ) from error


class Diffusion:
    """`model` is a folder or a hub id. `controlnet` may also be a checkpoint in the original layout."""

    def __init__(self, model: str | None = None, controlnet: str | None = None) -> None:
        for library in (diffusers, transformers):
            library.logging.set_verbosity_error()
            library.logging.disable_progress_bar()
        if model and not controlnet and model.lower().endswith(checkpoint.SUFFIXES):
            model, controlnet = None, model
        single = controlnet and controlnet.lower().endswith(checkpoint.SUFFIXES)
        weights = checkpoint.read_checkpoint(Path(controlnet).expanduser()) if controlnet and single else None
        control_folder = models.locate(controlnet, models.CONTROLNET) if controlnet and not single else None
        self.name = model or (models.SD21 if single else models.DEFAULT)
        self.controlnet: Any = None
        self._load(models.locate(self.name, models.DIFFUSION))
        if weights:
            self.controlnet = self.new_controlnet().requires_grad_(False).eval()
            checkpoint.load_checkpoint(weights, self.controlnet, self.unet)
        elif control_folder:
            with _reading(controlnet, "ControlNet"):
                self.controlnet = _network(ControlNetModel, control_folder)
            shared = ("block_out_channels", "cross_attention_dim", "layers_per_block", "in_channels")
            if any(self.controlnet.config[key] != self.unet.config[key] for key in shared):
                raise DeclutterError(
                    f"{controlnet} does not fit {self.name}. Give its own base model as --model."
                )
        for network in (self.unet, self.vae, self.controlnet):
            if network is not None:
                network.to(device())

    def _load(self, folder: Path) -> None:
        with _reading(self.name, "Stable Diffusion model"):
            _check_memory(
                self.name, [folder / name for name in (*models.DIFFUSION.networks, "text_encoder_2")]
            )
            self.unet = _network(UNet2DConditionModel, folder / "unet")
            tiny = (
                json.loads((folder / "vae/config.json").read_bytes()).get("_class_name") == "AutoencoderTiny"
            )
            self.vae = _network(AutoencoderTiny if tiny else AutoencoderKL, folder / "vae")
            kinds = {"": CLIPTextModel, "_2": CLIPTextModelWithProjection}
            self._readers = [
                (
                    CLIPTokenizer.from_pretrained(folder / f"tokenizer{tag}"),
                    _network(kind, folder / f"text_encoder{tag}"),
                )
                for tag, kind in kinds.items()
                if not tag or (folder / f"text_encoder{tag}").is_dir()
            ]
            schedule = json.loads((folder / "scheduler/scheduler_config.json").read_bytes())
            self.scheduler = DDPMScheduler.from_config(schedule)
            if self.unet.config.in_channels != self.vae.config.latent_channels:
                raise ValueError("it needs a picture as well as a prompt")
        self.scale: int = 2 ** (len(self.vae.config.block_out_channels) - 1)
        """Pixels along one latent cell."""
        self.distilled = bool(
            self.unet.config.time_cond_proj_dim
            or schedule.get("_class_name") == "LCMScheduler"
            or "turbo" in Path(self.name).name.lower()
        )
        """Whether it draws in a few steps, with classifier-free guidance built in."""

    def new_controlnet(self) -> Any:
        """A copy of the UNet's encoder behind zero convolutions, so that it starts by changing nothing."""
        stages = (16, 32, 96, 256, 256, 256)[: self.scale.bit_length()]
        return ControlNetModel.from_unet(self.unet, conditioning_embedding_out_channels=stages)

    def canvas(self, size: Size) -> Size:
        """The size in pixels that has the shape of `size` and the area at which the model was trained."""
        unit = 2 ** (len(self.unet.config.block_out_channels) - 1)
        side = math.sqrt(torch.tensor(self.unet.config.sample_size or 64).expand(2).prod())
        stretch = math.sqrt(min(max(size[0] / size[1], 1 / 4), 4))
        width, height = (max(round(cells / unit), 1) * unit for cells in (side * stretch, side / stretch))
        return width * self.scale, height * self.scale

    @torch.no_grad()
    def read(self, prompts: list[str], size: Size) -> dict[str, Any]:
        """The prompts as the networks' keyword arguments. Words past the text encoder's limit are dropped."""
        outputs = []
        for tokenizer, encoder in self._readers:
            length = min(tokenizer.model_max_length, encoder.config.max_position_embeddings)
            tokens = tokenizer(
                prompts, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
            )
            outputs.append(encoder(tokens.input_ids, output_hidden_states=True))
        if len(outputs) == 1:
            return {"encoder_hidden_states": outputs[0].last_hidden_state.to(device())}
        uncropped = torch.tensor([[*size[::-1], 0, 0, *size[::-1]]] * len(prompts), device=device())
        return {
            "encoder_hidden_states": torch.cat([each.hidden_states[-2] for each in outputs], 2).to(device()),
            "added_cond_kwargs": {"text_embeds": outputs[1].text_embeds.to(device()), "time_ids": uncropped},
        }

    def predict(
        self, noisy: Tensor, times: Tensor, words: dict[str, Any], maps: Tensor, **extra: Any
    ) -> Tensor:
        """The UNet's output. `maps` is (N, 1, h, w) attention in 0..1, which only a ControlNet looks at."""
        if self.controlnet is not None:
            pixels = [side * self.scale for side in noisy.shape[2:]]
            hint = F.interpolate(maps, pixels, mode="bilinear").expand(len(noisy), 3, -1, -1)
            down, middle = self.controlnet(noisy, times, controlnet_cond=hint, return_dict=False, **words)
            extra |= {"down_block_additional_residuals": down, "mid_block_additional_residual": middle}
        output: Tensor = self.unet(noisy, times, **words, **extra).sample
        return output

    @torch.no_grad()
    def encode(self, rgb: Tensor) -> Tensor:
        coded = self.vae.encode(rgb * 2 - 1)
        latents: Tensor = coded.latents if "latents" in coded else coded.latent_dist.mode()
        return latents * float(self.vae.config.scaling_factor)

    def decode(self, latents: Tensor) -> Tensor:
        """RGB, roughly in 0..1."""
        rgb: Tensor = self.vae.decode(latents / self.vae.config.scaling_factor).sample / 2 + 0.5
        return rgb
