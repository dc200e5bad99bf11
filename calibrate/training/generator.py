"""Train the GAN operator's generator: `python -m calibrate.training.generator OSIE_FOLDER ROOMS_FOLDER`."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from PIL import Image
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from calibrate.generator import SIDE, Activation, Generator, Scaled
from calibrate.saliency.guide import load_guide
from calibrate.tensors import WEIGHTS, device, save_weights, to_tensor

BATCH = 16
R1_EVERY = 8


def quiet_patches(paths: list[Path], tries: int, random: np.random.Generator) -> list[Tensor]:
    """Crops that draw little gaze and hold little fine detail, less their mean colour."""
    patches = []
    for path in track(paths, "Cutting patches"):
        rgb = np.array(Image.open(path).convert("RGB"))
        saliency = load_guide().predict(rgb)
        for _ in range(tries):
            side = int(min(rgb.shape[:2]) * random.uniform(0.12, 0.35))
            y, x = (random.integers(limit - side) for limit in rgb.shape[:2])
            patch = cv2.resize(rgb[y : y + side, x : x + side], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
            detail = np.abs(cv2.Laplacian(patch, cv2.CV_32F)).mean()
            if saliency[y : y + side, x : x + side].max() < 0.15 and 1 < detail < 14:
                tensor = to_tensor(patch)
                patches.append(tensor - tensor.mean((2, 3), keepdim=True))
    return patches


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise((3, 24, 40, 64, 64)):
            layers += [Scaled(inputs, outputs, 4, stride=2), Activation()]
        self.features = nn.Sequential(*layers, nn.Flatten())
        self.verdict = nn.Sequential(Scaled(64 * 16 + 1, 64), Activation(), Scaled(64, 1))

    def forward(self, patches: Tensor) -> Tensor:
        features = self.features(patches * 8)
        # Seeing the batch's variety lets the critic punish a generator that repeats itself.
        variety = features.std(0).mean().expand(len(features), 1)
        verdict: Tensor = self.verdict(torch.cat([features, variety], 1))
        return verdict


def train(patches: Tensor, steps: int) -> nn.Module:
    """The non-saturating loss with lazy R1. Returns the running average of the generator."""
    generator, critic = Generator().to(device()), Critic().to(device())
    average = AveragedModel(generator, multi_avg_fn=get_ema_multi_avg_fn(0.995))
    drawing = [value for name, value in generator.named_parameters() if not name.startswith("mapping")]
    generator_steps = torch.optim.Adam(drawing, 4e-3, (0.0, 0.99))
    generator_steps.add_param_group({"params": generator.mapping.parameters(), "lr": 4e-4})
    critic_steps = torch.optim.Adam(critic.parameters(), 4e-3, (0.0, 0.99))
    for step in track(range(steps), "Training"):
        fake = generator(generator.sample(BATCH))
        real = patches[torch.randint(len(patches), (BATCH,))]
        real = (real.flip(3) if step % 2 else real).requires_grad_(step % R1_EVERY == 0)
        verdict = critic(real)
        loss = F.softplus(-verdict).mean() + F.softplus(critic(fake.detach())).mean()
        if real.requires_grad:
            (slope,) = torch.autograd.grad(verdict.sum(), real, create_graph=True)
            loss = loss + 0.01 * R1_EVERY * slope.square().sum((1, 2, 3)).mean()
        critic_steps.zero_grad()
        loss.backward()
        critic_steps.step()
        generator_steps.zero_grad()
        F.softplus(-critic(fake)).mean().backward(inputs=list(generator.parameters()))
        generator_steps.step()
        average.update_parameters(generator)
    return average.module


def main(osie: Path, rooms: Path, steps: int = 6000, output: Path = WEIGHTS) -> None:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    patches = quiet_patches(sorted((osie / "images").glob("*.jpg")), 60, random)
    patches += quiet_patches(sorted(rooms.glob("*.jpg")), 600, random)
    print(f"{len(patches)} patches")
    save_weights(train(torch.cat(patches), steps), output / "generator.safetensors")


if __name__ == "__main__":
    typer.run(main)
