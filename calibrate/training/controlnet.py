"""Training the saliency ControlNet with the paper's loss (equation 1), on whatever `accelerate` was given."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F

from calibrate.contest import Progress
from calibrate.gazefusion.diffusion import Diffusion
from calibrate.training import triples
from declutter_cam.errors import DeclutterError
from declutter_cam.files import replacing

log = logging.getLogger(__name__)

STATE, WEIGHTS = "training.safetensors", "diffusion_pytorch_model.safetensors"
UNCAPTIONED = 0.2
"""The share of prompts that are dropped, so that classifier-free guidance works with the ControlNet."""
WARM_UP = 50


@dataclass(frozen=True)
class Plan:
    steps: int
    batch: int
    """Pictures in a step, on each device."""
    rate: float
    seed: int
    save_every: int


def _save(output: Path, network: Any, optimiser: torch.optim.Optimizer, step: int, model: str) -> None:
    """All that a resumed run needs is in one file, which is replaced whole."""
    weights = {name: value.contiguous().cpu() for name, value in network.state_dict().items()}
    moments = {
        f"adam/{index}/{name}": value.contiguous().cpu()
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }
    with replacing(output / STATE) as scratch:
        save_file(weights | moments, scratch, {"step": str(step), "model": model})
    with replacing(output / WEIGHTS) as scratch:
        save_file(weights, scratch, {"format": "pt"})
    network.save_config(output)


def _resume(output: Path, network: Any, optimiser: torch.optim.Optimizer, model: str) -> int:
    if not (output / STATE).exists():
        if (output / WEIGHTS).exists() or (output / "model_index.json").exists():
            raise DeclutterError(f"{output} already holds a model. Choose another output.")
        return 0
    with safe_open(output / STATE, "pt") as file:
        notes = file.metadata()
    if notes["model"] != model:
        raise DeclutterError(
            f"{output} was trained on {notes['model']}. Give that --model, or another output."
        )
    tensors, state = load_file(output / STATE), optimiser.state_dict()
    for key in [key for key in tensors if key.startswith("adam/")]:
        _, index, name = key.split("/")
        state["state"].setdefault(int(index), {})[name] = tensors.pop(key)
    network.load_state_dict(tensors)
    optimiser.load_state_dict(state)
    log.info("Resuming after step %s.", notes["step"])
    return int(notes["step"])


def _loss(
    model: Diffusion, examples: list[tuple[Path, str]], batch: int, random: np.random.Generator
) -> Tensor:
    chosen = [examples[index] for index in random.integers(len(examples), size=batch)]
    stored = [(load_file(path), random.integers(2)) for path, _ in chosen]
    device = model.unet.device
    clean, maps = (
        torch.stack([tensors[name][side] for tensors, side in stored]).float().to(device)
        for name in ("latents", "maps")
    )
    words = model.read(
        [text if random.random() > UNCAPTIONED else "" for _, text in chosen], model.canvas((1, 1))
    )
    noise = torch.from_numpy(random.standard_normal(clean.shape, np.float32)).to(device)
    times = torch.from_numpy(random.integers(len(model.scheduler.alphas_cumprod), size=batch)).to(device)
    targets = {
        "epsilon": noise,
        "v_prediction": model.scheduler.get_velocity(clean, noise, times),
        "sample": clean,
    }
    predicted = model.predict(model.scheduler.add_noise(clean, noise, times), times, words, maps)
    return F.mse_loss(predicted.float(), targets[model.scheduler.config.prediction_type])


def train(folder: Path, name: str, output: Path, plan: Plan, progress: Progress) -> None:
    """Each step's batch depends on the seed and the step alone, so a resumed run ends as an unbroken one."""
    captions = triples.captions(folder)
    accelerator = Accelerator()
    with accelerator.main_process_first():
        model = Diffusion(name)
    torch.manual_seed(plan.seed)
    network = model.new_controlnet().to(accelerator.device)
    optimiser = torch.optim.Adam(network.parameters(), plan.rate)
    known_as = str(Path(name).resolve()) if Path(name).is_dir() else name
    done = _resume(output, network, optimiser, known_as)
    cache = output / "triples" / triples.digest(known_as)
    examples = [(triples.stored_at(picture, cache), text) for picture, text in captions.items()]
    ours = list(zip(captions, examples, strict=True))[accelerator.process_index :: accelerator.num_processes]
    for index, (picture, (target, _)) in enumerate(ours):
        progress("Predicting attention", 0.1 * index / len(ours))
        if not target.exists():
            triples.prepare(picture, model, target)
    accelerator.wait_for_everyone()
    model.controlnet, stepper = accelerator.prepare(network, optimiser)
    losses = []
    for step in range(done + 1, plan.steps + 1):
        progress("Training", 0.1 + 0.9 * step / plan.steps)
        optimiser.param_groups[0]["lr"] = plan.rate * min(step / WARM_UP, 1)
        with accelerator.autocast():
            loss = _loss(
                model,
                examples,
                plan.batch,
                np.random.default_rng([plan.seed, step, accelerator.process_index]),
            )
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(network.parameters(), 1.0)
        stepper.step()
        stepper.zero_grad()
        losses.append(loss.item())
        if accelerator.is_main_process and (step % plan.save_every == 0 or step == plan.steps):
            _save(output, network, optimiser, step, known_as)
            log.info("Saved step %d. Mean loss: %.4f.", step, np.mean(losses[-plan.save_every :]))
    accelerator.end_training()
