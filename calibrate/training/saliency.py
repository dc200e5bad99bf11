"""Train a saliency model: `python -m calibrate.training.saliency guide|referee OSIE_FOLDER`."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import cv2
import torch
import typer
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional as F

from calibrate.saliency.guide import Guide
from calibrate.saliency.model import to_density
from calibrate.saliency.referee import Referee
from calibrate.tensors import WEIGHTS, device, save_weights, to_tensor
from calibrate.training.osie import TRAINING, Osie
from declutter_cam.arrays import Array, Size

BATCH = 8


def gaze_loss(logits: Tensor, target: Tensor) -> Tensor:
    """KL divergence minus correlation."""
    p = to_density(logits).flatten(1)
    q = F.interpolate(target, logits.shape[2:], mode="area").flatten(1)
    q = q / q.sum(1, keepdim=True)
    divergence = (q * ((q + 1e-9) / (p + 1e-9)).log()).sum(1)
    return (divergence - F.cosine_similarity(p - 1 / p.shape[1], q - 1 / q.shape[1], eps=1e-12)).mean()


def fit(
    module: nn.Module,
    rates: dict[nn.Module, float],
    batch: Callable[[Tensor], tuple[Tensor, Tensor]],
    count: int,
    epochs: int,
) -> None:
    """Train the parts of `module` named in `rates`; `batch` turns indices into inputs and targets."""
    module.requires_grad_(False).train()
    groups = [{"params": part.requires_grad_(True).parameters()} for part in rates]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05)
    order = torch.cat([torch.randperm(count) for _ in range(epochs)]).split(BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, list(rates.values()), len(order), pct_start=0.1)
    for indices in track(order, "Training"):
        inputs, targets = batch(indices)
        optimiser.zero_grad()
        gaze_loss(module(inputs), targets).backward()
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    module.eval()


def stacked(load: Callable[[int], Array], numbers: range, size: Size) -> Tensor:
    return torch.cat([to_tensor(cv2.resize(load(n), size, interpolation=cv2.INTER_AREA)) for n in numbers])


def train_referee(data: Osie, numbers: range, epochs: int) -> Referee:
    """The backbone is frozen, so each photo and its mirror image go through it once."""
    model = Referee().to(device())
    images = stacked(data.image, numbers, model.input_size((800, 600)))
    targets = stacked(data.target, numbers, (96, 72))
    images, targets = torch.cat([images, images.flip(3)]), torch.cat([targets, targets.flip(3)])
    features = torch.cat([model.features(part).half() for part in track(images.split(4), "Features")])
    fit(model.head, {model.head: 2e-3}, lambda i: (features[i].float(), targets[i]), len(targets), epochs)
    return model


def train_guide(data: Osie, numbers: range, epochs: int) -> Guide:
    """Random crops, mirrors and exposure keep the fine-tuned blocks from learning the photos by heart."""
    model = Guide()
    model.start_from_imagenet()
    model.to(device())
    width, height = model.input_size((800, 600))
    pairs = torch.cat([stacked(load, numbers, (336, 252)) for load in (data.image, data.target)], 1)

    def batch(indices: Tensor) -> tuple[Tensor, Tensor]:
        count = len(indices)
        zoom = 0.8 + 0.2 * torch.rand(count, 2)
        shift = (1 - zoom) * (2 * torch.rand(count, 2) - 1)
        zoom[:, 0] *= torch.randn(count).sign()
        matrix = torch.cat([zoom.diag_embed(), shift[:, :, None]], 2).to(device())
        grid = F.affine_grid(matrix, [count, 1, height, width], align_corners=False)
        crops = F.grid_sample(pairs[indices], grid, padding_mode="border", align_corners=False)
        gain = 0.7 + 0.4 * torch.rand(count, 1, 1, 1) + 0.04 * torch.randn(count, 3, 1, 1)
        return (crops[:, :3] * gain.to(device())).clamp(0, 1), crops[:, 3:]

    rates = {model.stages[3:]: 1.5e-4, model.taps: 2e-3, model.coarse: 2e-3, model.fine: 2e-3}
    fit(model, rates, batch, len(pairs), epochs)
    return model


def main(model: Literal["guide", "referee"], osie: Path, epochs: int = 12, output: Path = WEIGHTS) -> None:
    torch.manual_seed(0)
    data = Osie(osie)
    trained = (train_guide if model == "guide" else train_referee)(data, TRAINING, epochs)
    save_weights(trained.head if isinstance(trained, Referee) else trained, output / f"{model}.safetensors")
    print(data.evaluate(trained))


if __name__ == "__main__":
    typer.run(main)
