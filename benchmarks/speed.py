"""CPU time of the live filter beside the usual one, on one thread: `python -m benchmarks.speed`.

Both take the same MJPEG buffers and give I420. They take turns, a second of video at a time, so that a
change in the machine's speed hits both. Means include every periodic and occasional cost.
"""

import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks import footage
from benchmarks.baseline import UsualFilter
from declutter_cam import Clip, Filter, Frame
from declutter_cam.devices.capture import Decoder

SIZES = {"360p": (640, 360), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
CLIPS = {"doorway": "moving", "office": "two, moving", "meeting": "two, walking", "plants": "nearly still"}
STAGES = {
    "decode": "devices.capture.Decoder.__call__",
    "thumbnail": "live.filter.thumbnail",
    "network": "live.matte.Matte.look",
    "matte": "live.matte.Matte.resolve",
    "align": "live.tracker.Tracker._locate",
    "light": "live.placement.Placement.relight",
    "edits": "live.placement.Placement.edited",
    "blur": "live.blur.blurred",
    "composite": "live.filter.paste_speaker",
}


def buffers(name, size, count):
    clip = Clip(next((footage.data_folder() / "clips").glob(f"{name}*")))
    frames = zip(range(count), clip.once(), strict=False)
    return [(seconds, footage.as_mjpeg(frame.fitted(size).to_rgb())) for _, (seconds, frame) in frames]


def ours(profile, **settings):
    live, decode = Filter(profile, **settings), Decoder()

    def run(seconds, jpeg):
        frame = live.process(decode(jpeg), seconds)
        assert live.state == "matched"
        return frame.packed("I420")

    return run


def timed(runners, inputs):
    """Milliseconds of CPU for each frame after the first, for each runner."""
    times = {name: [] for name in runners}
    for start in range(0, len(inputs), 30):
        for name, run in runners.items():
            for item in inputs[start : start + 30]:
                before = time.process_time()
                run(*item)
                times[name].append(1000 * (time.process_time() - before))
    return {name: np.array(values[1:]) for name, values in times.items()}


def stages(profile, inputs):
    """Mean milliseconds a frame in each stage, by wrapping it in a timer."""
    spent, run = Counter(), ours(profile, blur=0.5)
    run(*inputs[0])
    with ExitStack() as stack:
        for stage, target in STAGES.items():
            patcher = patch(f"declutter_cam.{target}")
            original = patcher.get_original()[0]

            def wrapped(*arguments, stage=stage, original=original):
                before = time.process_time()
                result = original(*arguments)
                spent[stage] += 1000 * (time.process_time() - before) / len(inputs)
                return result

            stack.enter_context(patch(f"declutter_cam.{target}", wrapped))
        for item in inputs[1:]:
            run(*item)
    return ", ".join(f"{stage} {spent[stage]:.2f}" for stage in STAGES)


def against_the_usual(count=240):
    usual = UsualFilter()
    print("| Clip | Size | Usual, ms | Ours, ms | Median | 99th percentile | Cheaper by | Stages |")
    for name, kind in CLIPS.items():
        profile = footage.clip_profile(name)
        for label in ("720p", "1080p"):
            inputs = buffers(name, SIZES[label], count)
            theirs, mine = timed(
                {"usual": lambda _, jpeg: usual(jpeg), "ours": ours(profile, blur=0.5)}, inputs
            ).values()
            figures = (
                theirs.mean(),
                mine.mean(),
                *np.percentile(mine, (50, 99)),
                theirs.mean() / mine.mean(),
            )
            print(
                f"| {name} ({kind}) | {label} |",
                *(f"{x:.1f} |" for x in figures),
                stages(profile, inputs),
                "|",
            )


def every_mode(count=120):
    profile, data = footage.clip_profile("doorway"), footage.data_folder()
    for label, size in SIZES.items():
        inputs = buffers("doorway", size, count)
        runners = {
            "edits only": ours(profile),
            "blur 0.1": ours(profile, blur=0.1),
            "blur 0.5": ours(profile, blur=0.5),
            "picture": ours(profile, background=Clip(data / "rooms" / "living.jpg")),
            "video": ours(profile, background=Clip(data / "clips" / "plants_720p.mp4")),
        }
        means = {name: values.mean() for name, values in timed(runners, inputs).items()}
        live, decode = Filter(profile, blur=0.5), Decoder()
        arrays = [(Frame.to_rgb(decode(jpeg)), seconds) for seconds, jpeg in inputs[:60]]
        means["API on RGB arrays"] = timed({"": live.process_array}, arrays)[""].mean()
        print(label, "ms:", ", ".join(f"{name} {value:.1f}" for name, value in means.items()))


if __name__ == "__main__":
    Path("results").mkdir(exist_ok=True)
    for clip in CLIPS:
        footage.clip_profile(clip)
    cv2.setNumThreads(1)
    # Until glibc has freed one large block, it maps every big array afresh, which would slow the usual filter
    # by half on the first clip only.
    np.ones(30 * 2**20, np.uint8)
    against_the_usual()
    every_mode()
