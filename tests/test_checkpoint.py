"""Checkpoints in the original ControlNet layout.

The layout is built here from the numbers in cldm_v21.yaml, without diffusers' own key tables.
"""

import itertools
import os
import sys
import types

import pytest
import torch
from diffusers import UNet2DConditionModel

from calibrate.gazefusion.checkpoint import load_checkpoint, read_checkpoint
from calibrate.gazefusion.diffusion import Diffusion
from declutter_cam import DeclutterError
from tests.test_generation import LEFT, draw
from tests.tiny_models import build_tiny_model

CLDM_V21 = {"width": 320, "multipliers": (1, 2, 4, 4), "blocks": 2, "attended": (0, 1, 2), "context": 1024}
HINT_WIDTHS = (3, 16, 16, 32, 32, 96, 96, 256)


def original_layout(width, multipliers, blocks, attended, context):
    """The name and shape of each tensor in a ControlLDM's ControlNet and UNet."""
    shapes = {}

    def layer(name, *shape, bias=True):
        shapes[f"{name}.weight"] = shape
        if bias:
            shapes[f"{name}.bias"] = shape[:1]

    def residual(name, inputs, outputs):
        layer(f"{name}.in_layers.0", inputs)
        layer(f"{name}.in_layers.2", outputs, inputs, 3, 3)
        layer(f"{name}.emb_layers.1", outputs, 4 * width)
        layer(f"{name}.out_layers.0", outputs)
        layer(f"{name}.out_layers.3", outputs, outputs, 3, 3)
        if inputs != outputs:
            layer(f"{name}.skip_connection", outputs, inputs, 1, 1)

    def transformer(name, size):
        inner = f"{name}.transformer_blocks.0"
        for norm in (f"{name}.norm", f"{inner}.norm1", f"{inner}.norm2", f"{inner}.norm3"):
            layer(norm, size)
        for linear in (
            f"{name}.proj_in",
            f"{name}.proj_out",
            f"{inner}.attn1.to_out.0",
            f"{inner}.attn2.to_out.0",
        ):
            layer(linear, size, size)
        for number, part in itertools.product((1, 2), "qkv"):
            layer(
                f"{inner}.attn{number}.to_{part}",
                size,
                context if number == 2 and part != "q" else size,
                bias=False,
            )
        layer(f"{inner}.ff.net.0.proj", 8 * size, size)
        layer(f"{inner}.ff.net.2", size, 4 * size)

    def encoder(root):
        layer(f"{root}.time_embed.0", 4 * width, width)
        layer(f"{root}.time_embed.2", 4 * width, 4 * width)
        layer(f"{root}.input_blocks.0.0", width, 4, 3, 3)
        sizes = [width]
        for level, multiplier in enumerate(multipliers):
            for _ in range(blocks):
                residual(f"{root}.input_blocks.{len(sizes)}.0", sizes[-1], width * multiplier)
                if level in attended:
                    transformer(f"{root}.input_blocks.{len(sizes)}.1", width * multiplier)
                sizes.append(width * multiplier)
            if level < len(multipliers) - 1:
                layer(f"{root}.input_blocks.{len(sizes)}.0.op", sizes[-1], sizes[-1], 3, 3)
                sizes.append(sizes[-1])
        residual(f"{root}.middle_block.0", sizes[-1], sizes[-1])
        transformer(f"{root}.middle_block.1", sizes[-1])
        residual(f"{root}.middle_block.2", sizes[-1], sizes[-1])
        return sizes

    sizes = encoder("control_model")
    for index, size in enumerate(sizes):
        layer(f"control_model.zero_convs.{index}.0", size, size, 1, 1)
    layer("control_model.middle_block_out.0", sizes[-1], sizes[-1], 1, 1)
    for index, (inputs, outputs) in enumerate(itertools.pairwise((*HINT_WIDTHS, width))):
        layer(f"control_model.input_hint_block.{2 * index}", outputs, inputs, 3, 3)

    root = "model.diffusion_model"
    size = encoder(root)[-1]
    for index, (level, block) in enumerate(
        itertools.product(range(len(multipliers))[::-1], range(blocks + 1))
    ):
        residual(f"{root}.output_blocks.{index}.0", size + sizes.pop(), size := width * multipliers[level])
        if level in attended:
            transformer(f"{root}.output_blocks.{index}.1", size)
        if level and block == blocks:
            layer(f"{root}.output_blocks.{index}.{1 + (level in attended)}.conv", size, size, 3, 3)
    layer(f"{root}.out.0", width)
    layer(f"{root}.out.2", 4, width, 3, 3)
    return shapes


def like_sd21(width, context, heads):
    return {
        "block_out_channels": tuple(width * each for each in CLDM_V21["multipliers"]),
        "layers_per_block": 2,
        "cross_attention_dim": context,
        "attention_head_dim": heads,
        "use_linear_projection": True,
        "down_block_types": ("CrossAttnDownBlock2D",) * 3 + ("DownBlock2D",),
        "up_block_types": ("UpBlock2D",) + ("CrossAttnUpBlock2D",) * 3,
    }


@pytest.mark.filterwarnings("ignore:.*meta parameter")
def test_the_authors_configuration_fills_every_full_size_tensor():
    model = Diffusion.__new__(Diffusion)
    with torch.device("meta"):
        model.unet, model.scale = UNet2DConditionModel(**like_sd21(320, 1024, (5, 10, 20, 20))), 8
        network = model.new_controlnet()
        weights = {name: torch.empty(shape) for name, shape in original_layout(**CLDM_V21).items()}
    load_checkpoint(weights, network, model.unet)
    counts = [sum(each.numel() for each in part.parameters()) for part in (model.unet, network)]
    assert counts[0] == 865_910_724
    assert sum(counts) == sum(each.numel() for each in weights.values())


def test_a_lightning_checkpoint_loads_and_steers(tmp_path, monkeypatch):
    folder = build_tiny_model(tmp_path / "model", halvings=3, **like_sd21(16, 32, 2))
    torch.manual_seed(0)
    shapes = original_layout(**CLDM_V21 | {"width": 16, "context": 32})
    weights = {name: 0.1 * torch.randn(shape) for name, shape in shapes.items()}
    callback = type("ModelCheckpoint", (), {"__module__": "pytorch_lightning.callbacks"})
    with monkeypatch.context() as patch:
        for name in ("pytorch_lightning", "pytorch_lightning.callbacks"):
            patch.setitem(sys.modules, name, types.SimpleNamespace(ModelCheckpoint=callback))
        torch.save({"state_dict": weights, "epoch": 3, "callbacks": {callback: {}}}, tmp_path / "gaze.CKPT")
    model = Diffusion(str(folder), str(tmp_path / "gaze.CKPT"))
    loaded = model.controlnet.state_dict() | {
        f"unet.{name}": each for name, each in model.unet.state_dict().items()
    }
    assert sorted(float(each.sum()) for each in loaded.values()) == sorted(
        float(each.sum()) for each in weights.values()
    )
    for ours, theirs in {
        "controlnet_cond_embedding.blocks.3": "control_model.input_hint_block.8",
        "controlnet_down_blocks.10": "control_model.zero_convs.10.0",
        "down_blocks.3.resnets.1.conv2": "control_model.input_blocks.11.0.out_layers.3",
        "unet.up_blocks.1.upsamplers.0.conv": "model.diffusion_model.output_blocks.5.2.conv",
    }.items():
        assert torch.equal(loaded[f"{ours}.weight"], weights[f"{theirs}.weight"])
    assert (draw(model, [LEFT], steering=0)[0] != draw(model, [1 - LEFT], steering=0)[0]).any()
    with pytest.raises(DeclutterError, match="does not fit"):
        Diffusion(str(build_tiny_model(tmp_path / "other")), str(tmp_path / "gaze.CKPT"))


def test_a_checkpoint_never_runs_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": {}, "extra": Payload()}, tmp_path / "a.ckpt")
    with pytest.raises(DeclutterError, match="holds code"):
        read_checkpoint(tmp_path / "a.ckpt")
    assert not (tmp_path / "ran").exists()


def test_other_files_are_refused(tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "other.ckpt")
    (tmp_path / "cut.ckpt").write_bytes((tmp_path / "other.ckpt").read_bytes()[:200])
    for name, words in (("other", "no ControlNet"), ("cut", "damaged"), ("absent", "does not exist")):
        with pytest.raises(DeclutterError, match=words):
            read_checkpoint(tmp_path / f"{name}.ckpt")
