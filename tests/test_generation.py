"""The real generation pipelines, on tiny models."""

import json
import shutil
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
from diffusers import LatentConsistencyModelPipeline, LCMScheduler
from PIL import Image
from transformers import CLIPTextModelWithProjection

from benchmarks.gazefusion.scenes import scene
from calibrate.gazefusion import backgrounds, diffusion, maps, sampler
from calibrate.gazefusion.backgrounds import Wish
from calibrate.gazefusion.diffusion import Diffusion
from calibrate.gazefusion.sampler import Request
from calibrate.saliency.guide import load_guide
from calibrate.training import controlnet, triples
from declutter_cam import Clip, DeclutterError, Filter
from declutter_cam.profile import store
from declutter_cam.spots import Spot, Spots
from tests.conftest import EXAMPLE, cli
from tests.tiny_models import build_tiny_model

SIZE = (64, 64)
LEFT = Spots(spots=(Spot(mean=(0.2, 0.5)),)).render(SIZE)


def silent(*_):
    pass


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_tiny_model(tmp_path_factory.mktemp("modèle"))


@pytest.fixture(scope="module")
def model(folder):
    return Diffusion(str(folder))


def draw(model, attention, **options):
    return backgrounds.draw(model, Request("a blue room", SIZE, attention, **{"steps": 4} | options), silent)


def test_one_seed_gives_one_result(model):
    first, again, other = (draw(model, [LEFT], seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_mirrored_maps_move_the_saliency_to_their_sides(model):
    """Random weights amplify rounding, so any one picture differs with the processor and its threads."""
    for attention, side in ((LEFT, np.s_[:, :32]), (LEFT[:, ::-1].copy(), np.s_[:, 32:])):
        saliencies = [load_guide().predict(draw(model, [attention], steps=12, seed=n)[0]) for n in range(8)]
        assert np.mean([each[side].sum() / each.sum() for each in saliencies]) > 0.6


def test_frames_attend_to_the_first(model):
    attention = [LEFT, LEFT[::-1, ::-1].copy()]
    joined, apart = (draw(model, attention, cross_frame=each) for each in (True, False))
    assert np.array_equal(joined[0], apart[0])
    assert not np.array_equal(joined[1], apart[1])


def test_a_default_loop_moves_only_at_its_points_of_interest(model):
    wish = Wish("a blue room", SIZE)
    request = Request(wish.prompt, SIZE, wish.key_maps(4), wish.quiet(), steps=4)
    first, *others = sampler.Sampler(model, request).run(silent)
    moved = torch.stack(others).sub(first).abs().amax((0, 1, 2))
    assert moved[:, 5:11].max() == 0 < moved[6:10, 1:4].min()


def test_a_consistency_model_is_sampled_as_its_own_pipeline_does(tmp_path):
    """The default model is of this kind: its guidance weight is an input, and each step draws new noise."""
    build_tiny_model(tmp_path, time_cond_proj_dim=32)
    scheduler = LCMScheduler()
    scheduler.save_pretrained(tmp_path / "scheduler")
    pipeline = LatentConsistencyModelPipeline.from_pretrained(tmp_path, scheduler=scheduler)
    ours = sampler.Sampler(
        Diffusion(str(tmp_path)), Request("a blue room", SIZE, [LEFT], steps=4, steering=0)
    )
    theirs = pipeline(
        "a blue room",
        num_inference_steps=None,
        timesteps=ours.times,
        guidance_scale=8,
        generator=torch.Generator().manual_seed(0),
        output_type="latent",
    ).images
    assert torch.allclose(ours.run(silent)[0], theirs, rtol=1e-3, atol=1e-2)


def test_a_wide_picture_is_steered_at_stable_diffusions_own_latent_size(tmp_path):
    model = Diffusion(str(build_tiny_model(tmp_path, halvings=1, sample_size=64)))
    wish = Wish("a blue room", (1280, 720))
    (picture,) = backgrounds.draw(model, Request(wish.prompt, wish.size, wish.key_maps(0), steps=1), silent)
    assert picture.shape == (96, 172, 3)


def test_an_xl_model_in_half_precision_works(tmp_path):
    options = {"addition_time_embed_dim": 4, "projection_class_embeddings_input_dim": 512 + 24}
    build_tiny_model(tmp_path, cross_attention_dim=64, addition_embed_type="text_time", **options)
    CLIPTextModelWithProjection.from_pretrained(tmp_path / "text_encoder").half().save_pretrained(
        tmp_path / "text_encoder_2", variant="fp16"
    )
    shutil.copytree(tmp_path / "tokenizer", tmp_path / "tokenizer_2")
    assert draw(Diffusion(str(tmp_path)), [LEFT])[0].std() > 1


def test_a_loop_is_seamless_remembered_and_played(folder, tmp_path):
    profile, video = shutil.copy(EXAMPLE, tmp_path / "room.dcam"), tmp_path / "Büro.MP4"
    options = ["--seconds", 2, "--size", "322x180", "--steps", 4, "--profile", profile, "--remember"]
    cli("generate", "a calm study", "--model", folder, *options, "--output", video)
    frames = [frame for _, frame in Clip(video).once()]
    assert (len(frames), frames[0].size) == (60, (322, 180))
    steps = [cv2.absdiff(a.y, b.y).mean() for a, b in zip(frames, frames[1:] + frames[:1], strict=True)]
    assert 0 < steps[-1] <= max(steps[:-1])
    saved = store.load(profile)
    shown = cv2.resize(Filter(saved).process_array(saved.view), (322, 180), interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(shown, frames[0].to_rgb())[:, :60].mean() < 6


def test_cancelling_leaves_no_file(folder, tmp_path):
    command = ["generate", "a study", "--model", folder, "--steps", "400", "--output", tmp_path / "a.mp4"]
    with subprocess.Popen(
        [sys.executable, "-m", "declutter_cam", *command], stderr=subprocess.PIPE, text=True
    ) as job:
        next(line for line in job.stderr if "Drawing" in line)
        job.send_signal(signal.SIGTERM)
        assert "Traceback" not in job.stderr.read()
    assert job.returncode != 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--seconds", 2], "cannot loop"),
        (["--suppress", "10,20,30,40"], "shares from 0 to 1"),
        (["--size", "7000x7000"], "past the limit"),
        (["--attention", "absent.png"], "does not exist"),
        (["--remember"], "no profile"),
    ],
)
def test_bad_options_are_refused_before_any_model_loads(tmp_path, arguments, words):
    cli("generate", "a study", "--output", tmp_path / "a.png", *arguments, fails=words)


def test_a_missing_broken_or_oversized_model_is_explained(folder, tmp_path, monkeypatch):
    with pytest.raises(DeclutterError, match="no model folder"):
        Diffusion(str(tmp_path / "absent"))
    with pytest.raises(DeclutterError, match="holds no weights"):
        Diffusion(str(tmp_path))
    broken = shutil.copytree(folder, tmp_path / "broken")
    weights = broken / "unet" / controlnet.WEIGHTS
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(DeclutterError, match="not a whole Stable Diffusion model"):
        Diffusion(str(broken))
    monkeypatch.setattr(diffusion, "WORKING_MEMORY", 1e9)
    with pytest.raises(DeclutterError, match="GB of memory"):
        Diffusion(str(folder))


@pytest.fixture
def captioned(tmp_path):
    (tmp_path / "photos").mkdir()
    for seed, (name, encoding) in enumerate((("é.PNG", "utf-8-sig"), ("b.jpg", "utf-16"), ("c.webp", None))):
        Image.fromarray(scene(seed)[0]).resize((90, 70)).save(tmp_path / "photos" / name)
        if encoding:
            (tmp_path / "photos" / name).with_suffix(".TXT").write_text("a café\r\n", encoding)
    (tmp_path / "photos" / "metadata.jsonl").write_text(json.dumps({"file_name": "c.webp", "text": "a café"}))
    return tmp_path / "photos"


def test_captions_are_read_however_they_were_saved(captioned):
    assert list(triples.captions(captioned).values()) == ["a café"] * 3


def test_an_interrupted_training_ends_as_an_unbroken_one(folder, model, captioned, tmp_path):
    def interrupt(doing, share):
        if doing == "Training" and share > 0.7:
            raise KeyboardInterrupt

    plan = controlnet.Plan(steps=6, batch=2, rate=0.1, seed=0, save_every=3)
    controlnet.train(captioned, str(folder), tmp_path / "whole", plan, silent)
    with pytest.raises(KeyboardInterrupt):
        controlnet.train(captioned, str(folder), tmp_path / "broken", plan, interrupt)
    shares = []
    controlnet.train(captioned, str(folder), tmp_path / "broken", plan, lambda *each: shares.append(each[0]))
    assert shares.count("Training") == 3
    whole, resumed = (Diffusion(str(folder), str(tmp_path / name)) for name in ("whole", "broken"))
    assert torch.equal(
        *(torch.cat([p.flatten() for p in each.controlnet.parameters()]) for each in (whole, resumed))
    )
    left, right = (draw(whole, [each], steering=0)[0] for each in (LEFT, maps.peaked(1 - LEFT)))
    assert not np.array_equal(left, right)
    with pytest.raises(DeclutterError, match="already holds a model"):
        controlnet.train(captioned, str(folder), folder, plan, silent)
