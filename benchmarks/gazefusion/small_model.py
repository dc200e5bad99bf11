"""A Stable Diffusion model in miniature, in diffusers' layout, trained from nothing on the drawn rooms."""

import numpy as np
import torch
from diffusers import AutoencoderTiny, DDIMScheduler, StableDiffusionPipeline, UNet2DConditionModel
from rich.progress import track
from torch.nn import functional as F
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

from benchmarks.gazefusion.muon import Muon
from benchmarks.gazefusion.scenes import scene


def untrained(vae=None, **unet_options):
    captions = [scene(seed)[1] for seed in range(100)]
    tokenizer = CLIPTokenizer().train_new_from_iterator(captions, 400, show_progress=False)
    tokenizer.model_max_length = 14
    words = CLIPTextConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=14,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    unet = {
        "sample_size": 16,
        "block_out_channels": (32, 64),
        "layers_per_block": 1,
        "cross_attention_dim": 32,
        "attention_head_dim": 2,
        "norm_num_groups": 8,
        "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D"),
        "up_block_types": ("CrossAttnUpBlock2D", "UpBlock2D"),
    }
    vae = vae or AutoencoderTiny(
        encoder_block_out_channels=(32,) * 3,
        decoder_block_out_channels=(32,) * 3,
        num_encoder_blocks=(0, 1, 1),
        num_decoder_blocks=(2, 1, 0),
    )
    scheduler = DDIMScheduler(
        beta_schedule="squaredcos_cap_v2", prediction_type="v_prediction", clip_sample=False, steps_offset=1
    )
    unet = UNet2DConditionModel(**unet | unet_options)
    return StableDiffusionPipeline(
        vae, CLIPTextModel(words), tokenizer, unet, scheduler, None, None, requires_safety_checker=False
    )


def _train_autoencoder(vae, pictures, steps):
    optimiser = Muon(vae.parameters(), 3e-3, steps)
    for _ in track(range(steps), "Autoencoder"):
        top, left = np.random.default_rng(torch.randint(2**31, ()).item()).integers(33, size=2)
        batch = pictures[torch.randint(len(pictures), (16,)), :, top : top + 32, left : left + 32]
        latents = vae.encode(batch).latents
        # Noise and a pull to zero keep the latents smooth, as a KL term would.
        error = vae.decode(latents + 0.03 * torch.randn_like(latents)).sample - batch
        optimiser.descend(error.abs().mean() + 4 * error.square().mean() + 0.01 * latents.square().mean())


def train(folder, steps=3000, count=20000):
    torch.manual_seed(0)
    model = untrained()
    drawn, captions = zip(*map(scene, range(count)), strict=True)
    pictures = torch.from_numpy(np.stack(drawn)).permute(0, 3, 1, 2) / 127.5 - 1
    _train_autoencoder(model.vae, pictures, steps * 2 // 3)
    with torch.no_grad():
        latents = torch.cat([model.vae.encode(batch).latents for batch in pictures.split(200)]).contiguous()
    model.vae.register_to_config(scaling_factor=1 / latents.std().item())
    latents *= model.vae.config.scaling_factor
    tokens = model.tokenizer([*captions, ""], padding="max_length", truncation=True, return_tensors="pt")
    optimiser = Muon([*model.unet.parameters(), *model.text_encoder.parameters()], 3e-3, steps)
    for _ in track(range(steps), "Denoiser"):
        chosen = torch.randint(count, (32,))
        clean, noise = latents[chosen], torch.randn_like(latents[chosen])
        times = (
            torch.rand(32) ** 0.7 * 1000
        ).long()  # Layout is decided at high noise, and is the hard part.
        words = model.text_encoder(tokens.input_ids[chosen.where(torch.rand(32) > 0.1, count)])[0]
        predicted = model.unet(model.scheduler.add_noise(clean, noise, times), times, words).sample
        optimiser.descend(F.mse_loss(predicted, model.scheduler.get_velocity(clean, noise, times)))
    model.save_pretrained(folder)
