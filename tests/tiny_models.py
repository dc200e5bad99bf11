"""Stable Diffusion folders with random weights, small enough to build in a second."""

import torch
from diffusers import AutoencoderKL

from benchmarks.gazefusion.small_model import untrained


def build_tiny_model(folder, halvings=2, **unet_options):
    torch.manual_seed(0)
    vae = AutoencoderKL(
        block_out_channels=(8,) + (16,) * halvings,
        down_block_types=("DownEncoderBlock2D",) * (halvings + 1),
        up_block_types=("UpDecoderBlock2D",) * (halvings + 1),
        norm_num_groups=4,
    )
    untrained(vae, **unet_options).save_pretrained(folder)
    return folder
