"""The paper's table 2 in miniature: `python -m benchmarks.gazefusion`.

Trains a small diffusion model and its ControlNet into results/gazefusion, unless they are there, then
compares the attention that was asked for with the referee's, on rooms that neither was trained on.
"""

from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from benchmarks.gazefusion import small_model
from benchmarks.gazefusion.scenes import SIDE, scene
from calibrate.gazefusion import backgrounds, maps
from calibrate.gazefusion.backgrounds import Wish
from calibrate.gazefusion.diffusion import Diffusion
from calibrate.gazefusion.sampler import Request
from calibrate.saliency import metrics
from calibrate.saliency.referee import load_referee
from calibrate.tensors import to_array, to_tensor
from calibrate.training import controlnet
from declutter_cam import Clip, Frame
from declutter_cam.media.pictures import write_picture
from declutter_cam.media.video import video_writer

RESULTS = Path("results/gazefusion")
SIZE, HELD_OUT, PICTURES, VIDEOS = (SIDE, SIDE), 2 * 10**6, 32, 4


def silent(*_):
    pass


def trained():
    """The four ways to generate, as a model and a strength of steering."""
    model, control, folder = (RESULTS / name for name in ("model", "controlnet", "captioned"))
    if not model.exists():
        small_model.train(model)
    for seed in range(0 if folder.exists() else 800):
        picture, caption = scene(seed)
        write_picture(folder / f"{seed}.png", picture)
        (folder / f"{seed}.txt").write_text(caption)
    controlnet.train(folder, str(model), control, controlnet.Plan(1200, 16, 1e-3, 0, 200), silent)
    plain, controlled = Diffusion(str(model)), Diffusion(str(model), str(control))
    return {
        "text only": (plain, 0),
        "ControlNet": (controlled, 0),
        "guidance": (plain, 1),
        "both": (controlled, 1),
    }


def seen(rgb):
    """The referee's map of a picture, and its DINOv2 features."""
    referee = load_referee()
    features = referee.features(to_tensor(cv2.resize(rgb, referee.input_size(SIZE))))
    attention = cv2.resize(to_array(referee.head(features).exp()), SIZE, interpolation=cv2.INTER_AREA)
    return attention / attention.max(), features[0, -384:].mean((1, 2)).cpu().numpy()


def kernel_distance(first, second):
    """KID (Bińkowski et al. 2018), which unlike the Fréchet distance is unbiased for few samples."""

    def kernel(a, b):
        return (np.array(a) @ np.array(b).T / len(a[0]) + 1) ** 3

    within = sum(kernel(each, each)[~np.eye(len(each), dtype=bool)].mean() for each in (first, second))
    return within - 2 * kernel(first, second).mean()


def agreement(achieved, asked):
    scores = [
        [metric(*pair) for pair in zip(achieved, asked, strict=True)]
        for metric in (metrics.cc, metrics.kl, metrics.sim)
    ]
    return "CC {:.2f}  KL {:.2f}  SIM {:.2f}".format(*np.mean(scores, 1))


def draw(way, prompt, attention, seed, **options):
    return backgrounds.draw(
        way[0], Request(prompt, SIZE, attention, seed=seed, steering=way[1], **options), silent
    )


def grey(attention):
    return np.dstack([attention * 255] * 3).astype(np.uint8)


def sheet(name, rows):
    write_picture(
        RESULTS / f"{name}.png",
        cv2.resize(np.vstack([np.hstack(row[:16]) for row in rows]), None, fx=2, fy=2),
    )


def pictures(ways):
    rooms, prompts = zip(*(scene(HELD_OUT + index) for index in range(PICTURES)), strict=True)
    asked, own = zip(*map(seen, rooms), strict=True)
    real = [seen(scene(2 * HELD_OUT + index)[0])[1] for index in range(2 * PICTURES)]
    print(f"Pictures, drawn rooms  KID {kernel_distance(own, real):.2f}")
    rows = [rooms, [grey(each) for each in asked]]
    for name, way in ways.items():
        rows.append([draw(way, prompts[seed], [asked[seed]], seed)[0] for seed in range(PICTURES)])
        achieved, features = zip(*map(seen, rows[-1]), strict=True)
        print(
            f"Pictures, {name:12} {agreement(achieved, asked)}  KID {kernel_distance(features, real):.2f}",
            flush=True,
        )
    sheet("pictures", rows)


def reference_maps(index):
    """A second and a half of a room whose things drift and come back."""
    path = RESULTS / "reference.y4m"
    with video_writer(path, SIZE, Fraction(8)) as write:
        for frame in range(12):
            shift = np.sin(np.pi * frame / 12) * 0.12 * np.array([(-1) ** index, 0.3])
            picture, prompt = scene(HELD_OUT + index, shift)
            write(Frame.from_rgb(picture), frame / 8)
    return prompt, [cv2.resize(each, SIZE) for each in Wish(prompt, SIZE, path).key_maps(1.5)]


def steps(frames):
    return np.array([cv2.absdiff(a, b).mean() for a, b in zip(frames, [*frames[1:], frames[0]], strict=True)])


def videos(ways):
    references = [reference_maps(index) for index in range(VIDEOS)]
    asked = [each for _, attention in references for each in attention]
    rows, clips = [[grey(each) for each in asked]], {}
    for name, way in ways.items():
        clips[name] = [
            draw(way, prompt, attention, seed) for seed, (prompt, attention) in enumerate(references)
        ]
        rows.append([frame for clip in clips[name] for frame in clip])
        print(f"Video, {name:12} {agreement([seen(frame)[0] for frame in rows[-1]], asked)}", flush=True)
    apart = [draw(ways["ControlNet"], *each, seed, cross_frame=False) for seed, each in enumerate(references)]
    for name, each in (("with", clips["ControlNet"]), ("without", apart)):
        print(f"Flicker {name} cross-frame attention: {np.mean([steps(clip) for clip in each]):.2f}")
    sheet("videos", [*rows, [frame for clip in apart for frame in clip]])
    still = [draw(ways["both"], prompt, Wish(prompt, SIZE).key_maps(2), 0) for prompt, _ in references]
    for name, loops in (("reference", clips["both"]), ("default", still)):
        ratios = []
        for keys in loops:
            backgrounds.write(keys, (360, 360), 2, RESULTS / f"{name}.mp4", silent)
            played = steps([frame.y for _, frame in Clip(RESULTS / f"{name}.mp4").once()])
            ratios.append(played[-1] / played[:-1].max())
        print(f"The seam's step over the largest other step, {name} loops: at most {max(ratios):.2f}")


def suppression(ways):
    """The same map with and without its right half suppressed, wholly and to a quarter."""
    both = maps.default_spots(maps.speaker_zones(None)).render(SIZE)
    for name in ("ControlNet", "guidance", "both"):
        shares = []
        for keep in (1, 0.25, 0):
            quiet = maps.Quiet(0.5, 0, 0.5, 1, keep)
            options = {"quiet": quiet.mask(SIZE)} if keep < 1 else {}
            drawn = (
                draw(
                    ways[name],
                    "a beige room with a lamp and a plant",
                    [maps.suppressed(both, [quiet])],
                    seed,
                    **options,
                )
                for seed in range(6)
            )
            shares.append(np.mean([np.average(quiet.mask(SIZE), weights=seen(each[0])[0]) for each in drawn]))
        print(
            f"Gaze in the region, {name:12}",
            "control {:.0%}  relative {:.0%}  absolute {:.0%}".format(*shares),
            flush=True,
        )


if __name__ == "__main__":
    ways = trained()
    for measure in (pictures, videos, suppression):
        measure(ways)
