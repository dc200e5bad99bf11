"""Teach the trained guide to react to edits as the referee does: `python -m calibrate.training.distil OSIE`.

Gaze data holds no edited pictures and no calls. So the referee labels crops of the photos, some with a
speaker put in, each before and after one of its salient things is repainted.
"""

from pathlib import Path

import cv2
import numpy as np
import torch
import typer
from rich.progress import track
from torch import Tensor

from calibrate import masks
from calibrate.attention import with_stand_in
from calibrate.saliency.guide import Guide
from calibrate.saliency.referee import load_referee
from calibrate.tensors import WEIGHTS, device, load_weights, save_weights, to_bytes, to_tensor
from calibrate.training.osie import TRAINING, Osie
from calibrate.training.saliency import fit
from declutter_cam.arrays import Array

SIZE, MAP_SIZE = (336, 252), (76, 56)


def repainted(rgb: Array, saliency: Array, random: np.random.Generator) -> Array:
    """The picture with what lies at a likely fixation tinted, dimmed, flattened or smoothed away."""
    weights = saliency.ravel().astype(float) ** 2
    y, x = np.unravel_index(random.choice(weights.size, p=weights / weights.sum()), saliency.shape)
    lab = cv2.cvtColor(rgb / np.float32(255), cv2.COLOR_RGB2Lab)
    reach = int(random.integers(14, 45))
    labels = np.zeros(saliency.shape, np.uint8)
    cv2.circle(labels, (int(x), int(y)), reach + 12, (cv2.GC_PR_BGD,), -1)
    cv2.circle(labels, (int(x), int(y)), reach, (cv2.GC_PR_FGD,), -1)
    cv2.circle(labels, (int(x), int(y)), 4, (cv2.GC_FGD,), -1)
    crop = np.s_[max(y - 70, 0) : y + 70, max(x - 70, 0) : x + 70]
    cut = labels[crop].copy()
    cv2.grabCut(
        rgb[crop].copy(), cut, (0, 0, 1, 1), np.zeros((1, 65)), np.zeros((1, 65)), 1, cv2.GC_INIT_WITH_MASK
    )
    labels[crop] = cut
    thing = masks.solid(masks.closed(labels % 2 == 1, 2))
    ground, own = np.median(lab[masks.widened(thing, 10) & ~thing], 0), lab[thing].mean(0)
    tint = ground[1:] if random.random() < 0.6 else random.normal(0, 20, 2)
    lab[thing, 1:] = tint + random.uniform(0, 0.3) * lab[thing, 1:]
    if random.random() < 0.5:
        lab[thing, 0] = (
            own[0]
            + random.random() * (ground[0] - own[0])
            + random.uniform(0, 0.6) * (lab[thing, 0] - own[0])
        )
    alpha = cv2.GaussianBlur(thing.astype(np.float32), (0, 0), 0.7)
    return cv2.blendLinear(to_bytes(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)), rgb, alpha, 1 - alpha)


def labelled(data: Osie, rounds: int, random: np.random.Generator) -> tuple[list[Array], list[Array]]:
    pictures, maps = [], []
    for number in track([*TRAINING] * rounds, "Labelling"):
        width, height = (np.array([800, 600]) * random.uniform(0.6, 1, 2)).astype(int)
        x, y = random.integers(801 - width), random.integers(601 - height)
        crop = data.image(number)[y : y + height, x : x + width, :][:, :: random.choice((-1, 1))]
        rgb = cv2.resize(crop, SIZE, interpolation=cv2.INTER_AREA)
        speaker: Array = np.zeros(SIZE[::-1])
        if random.random() < 0.4:
            rgb, speaker = with_stand_in(rgb, random.uniform(0.2, 0.8), random.uniform(0.5, 0.8))
        before = load_referee().predict(rgb)
        edited = repainted(rgb, before * (1 - speaker), random)
        pictures += [rgb, edited]
        maps += [before, load_referee().predict(edited)]
    return pictures, [cv2.resize(each, MAP_SIZE, interpolation=cv2.INTER_AREA) for each in maps]


def main(osie: Path, rounds: int = 2, epochs: int = 5, output: Path = WEIGHTS) -> None:
    torch.manual_seed(0)
    data, guide = Osie(osie), Guide().to(device())
    load_weights(guide, "guide")
    pictures, maps = labelled(data, rounds, np.random.default_rng(0))
    size = guide.input_size(SIZE)

    def batch(indices: Tensor) -> tuple[Tensor, Tensor]:
        mirror = [3] if torch.rand(()) < 0.5 else []
        inputs = torch.cat(
            [to_tensor(cv2.resize(pictures[i], size, interpolation=cv2.INTER_AREA)) for i in indices]
        )
        return inputs.flip(mirror), torch.cat([to_tensor(maps[i]) for i in indices]).flip(mirror)

    rates = {guide.stages[3:]: 1.5e-4, guide.taps: 1e-3, guide.coarse: 1e-3, guide.fine: 1e-3}
    fit(guide, rates, batch, len(pictures), epochs)
    save_weights(guide, output / "guide.safetensors")
    print(data.evaluate(guide))


if __name__ == "__main__":
    typer.run(main)
