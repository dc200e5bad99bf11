"""Drawing one picture, or a video's key frames, under attention maps."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from diffusers.models.embeddings import get_timestep_embedding
from torch import Tensor
from torch.nn import functional as F

from calibrate.gazefusion.cross_frame import FirstFrame
from calibrate.gazefusion.diffusion import Diffusion
from calibrate.gazefusion.motion import map_shifts
from calibrate.gazefusion.steering import Steering
from calibrate.tensors import device, to_tensor
from declutter_cam.arrays import Array, Size

FEW_STEPS, MANY_STEPS = 6, 24
FORK = 0.5
"""Frames that share a map also share this first part of the steps, which settles the layout."""
SWAY = 0.004
"""How far the points of interest move in a loop, as a share of the picture's width."""
BESIDE_CONTROLNET = 0.4
"""The share of steering that is used where a ControlNet does most of the work."""
FOLLOWED, FOLLOWING = 0.5, 0.4
"""Under changing maps: for this part of the steps, frames take this share from the first frame, moved."""
STEERED = 0.55
"""The first part of the steps, which is steered. The rest heal what steering bent."""


@dataclass(frozen=True)
class Request:
    prompt: str
    size: Size
    maps: list[Array]
    """One for each frame. The same array throughout asks for a still scene with slight motion."""
    quiet: Array = field(default_factory=lambda: np.zeros((1, 1), np.float32))
    """1 where attention is suppressed."""
    seed: int = 0
    steps: int | None = None
    prompt_weight: float | None = None
    steering: float = 1.0
    cross_frame: bool = True


class Sampler:
    def __init__(self, model: Diffusion, request: Request) -> None:
        self.model, self.request = model, request
        canvas = model.canvas(request.size)
        self._shape = (1, model.unet.config.in_channels, canvas[1] // model.scale, canvas[0] // model.scale)
        self._random = torch.Generator().manual_seed(
            request.seed
        )  # On the CPU: the same noise on any device.
        last = len(model.scheduler.alphas_cumprod) - 1
        steps = min(request.steps or (FEW_STEPS if model.distilled else MANY_STEPS), last)
        self.times = [round(last * (1 - step / steps)) for step in range(steps)]
        self._extra: dict[str, Any] = {}
        embedded = model.unet.config.time_cond_proj_dim
        self._weight = request.prompt_weight or usual_weight(model)
        if embedded:
            weight = torch.tensor([1000.0 * (self._weight - 1)], device=device())
            self._extra["timestep_cond"], self._weight = get_timestep_embedding(weight, embedded), 1
        self._words = model.read([request.prompt] if self._weight == 1 else ["", request.prompt], canvas)
        strength = request.steering * (1 if model.controlnet is None else BESIDE_CONTROLNET)
        self._frames = [
            Steering(model, to_tensor(each), to_tensor(request.quiet), strength) for each in request.maps
        ]

    def _noise(self) -> Tensor:
        return torch.randn(self._shape, generator=self._random).to(device())

    def _levels(self, step: int) -> tuple[float, float]:
        """How much of the latents is picture and how much is noise."""
        signal = float(self.model.scheduler.alphas_cumprod[self.times[step]]) if step < len(self.times) else 1
        return math.sqrt(signal), math.sqrt(1 - signal)

    def _denoise(self, latents: Tensor, step: int, wanted: Tensor) -> tuple[Tensor, Tensor]:
        """The clean picture and the noise that the model sees in `latents`."""
        batch = latents.expand(len(self._words["encoder_hidden_states"]), -1, -1, -1)
        time = torch.tensor(self.times[step], device=device())
        outputs = self.model.predict(batch, time, self._words, wanted, **self._extra)
        output = outputs[:1].lerp(outputs[-1:], self._weight)
        signal, spread = self._levels(step)
        match self.model.scheduler.config.prediction_type:
            case "v_prediction":
                clean = signal * latents - spread * output
            case "sample":
                clean = output
            case _:
                clean = (latents - spread * output) / max(signal, 1e-2)
        return clean, (latents - signal * clean) / spread

    def _renewed(self, step: int) -> float:
        """The share of the next step's noise that is new: all for a distilled model, else as in DDPM."""
        (signal, spread), (next_signal, next_spread) = self._levels(step), self._levels(step + 1)
        kept = 0 if self.model.distilled else signal * next_spread / (next_signal * spread)
        return math.sqrt(1 - kept**2)

    def _swayed(self, clean: Tensor, frame: int) -> Tensor:
        """The latents with the points of interest moved along a closed path, and the rest still."""
        phase = torch.linspace(-2, 2, clean.shape[3], device=device()).expand(1, 1, *clean.shape[2:])
        across = SWAY * ((phase + 2 * math.pi * frame / len(self._frames)).sin() - phase.sin())
        return clean.lerp(_moved(clean, torch.cat([across, 0 * across], 1)), self._frames[0].lively(clean))

    @torch.no_grad()
    def run(self, progress: Callable[[float], None]) -> list[Tensor]:
        """The clean latents of each frame. All frames share their noise."""
        steps, count = len(self.times), len(self._frames)
        still = all(each is self.request.maps[0] for each in self.request.maps)
        fork = min(math.ceil(FORK * steps), steps - 1) if still else 0
        shares = iter(np.linspace(0, 1, fork + (steps - fork) * count))
        offsets = [] if still else [to_tensor(each) for each in map_shifts(self.request.maps)]
        first_frame, latents = FirstFrame(), [self._noise()] * count
        anchor = latents[0], latents[0]  # The first frame's clean picture and noise, in the current step.
        with first_frame.installed(
            *((self.model.unet, self.model.controlnet) if self.request.cross_frame else ())
        ):
            for step in range(steps):
                fresh, renewed, (signal, spread) = self._noise(), self._renewed(step), self._levels(step + 1)
                for frame, steering in enumerate(self._frames if step >= fork else self._frames[:1]):
                    first_frame.recording, new = frame == 0, fresh
                    if frame == 0 or not still:
                        clean, noise = self._denoise(latents[frame], step, steering.wanted)
                        if frame and step < FOLLOWED * steps:
                            clean = clean.lerp(_moved(anchor[0], offsets[frame]), FOLLOWING)
                            new = _moved(fresh, offsets[frame], "nearest")
                        anchor = anchor if frame else (clean, noise)
                        if steering.strength and step < STEERED * steps:
                            clean, new = clean + steering.shift(clean, steps), steering.seeded(new)
                    elif step == fork:
                        clean, noise = self._swayed(anchor[0], frame), anchor[1]
                    else:
                        own = self._denoise(latents[frame], step, steering.wanted)
                        clean, noise = (
                            a.lerp(b, steering.lively(a)) for a, b in zip(anchor, own, strict=True)
                        )
                    latents[frame] = signal * clean + spread * (
                        math.sqrt(1 - renewed**2) * noise + renewed * new
                    )
                    progress(next(shares))
        return latents


def _moved(latents: Tensor, offsets: Tensor, mode: str = "bicubic") -> Tensor:
    """Each cell taken from where (1, 2, h, w) `offsets`, in shares of the picture, point.

    On the CPU, as MPS lacks these modes.
    """
    grid = F.affine_grid(torch.eye(2, 3)[None], list(latents.shape), align_corners=False)
    grid += 2 * F.interpolate(offsets.cpu(), latents.shape[2:], mode="bilinear").permute(0, 2, 3, 1)
    return F.grid_sample(latents.cpu(), grid, mode, "border", align_corners=False).to(latents.device)


def usual_weight(model: Diffusion) -> float:
    """The classifier-free guidance that the model is normally run with."""
    if model.distilled:
        return 8.0 if model.unet.config.time_cond_proj_dim else 1.0
    usual = 7.5 if model.controlnet is None else 9.0
    # A model far smaller than Stable Diffusion burns out under such weights.
    return usual if model.unet.config.block_out_channels[0] >= 256 else 2.0
