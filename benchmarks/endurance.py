"""Start-up, memory and idling: `python -m benchmarks.endurance [FRAMES]`. Linux only."""
# ruff: noqa: E402

import itertools
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

sys.modules.setdefault("scipy", None)  # As `declutter-cam run` does.

import cv2
import numpy as np

from benchmarks import footage, speed
from declutter_cam import Clip, Filter
from declutter_cam.devices.control import Control
from declutter_cam.devices.feeds import ClipFeed
from declutter_cam.devices.loop import Loop
from declutter_cam.devices.viewers import Viewers
from declutter_cam.media.pictures import write_picture
from declutter_cam.profile import store
from declutter_cam.profile.watch import ProfileWatch

PROFILE = Path("results/profiles/doorway_720p.dcam")


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def start_up(folder):
    """From launching the command until it has written one filtered 720p frame."""
    write_picture(folder / "in.jpg", footage.clip_frames("doorway", 1)[0][0])
    run = [
        "run",
        "--source",
        folder / "in.jpg",
        "--profile",
        PROFILE,
        "--blur",
        "0.5",
        "--output",
        folder / "out.y4m",
    ]
    times = []
    for _ in range(6):
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "declutter_cam", *run], stderr=subprocess.PIPE, text=True
        ) as process:
            next(line for line in process.stderr if "Wrote" in line)
            times.append(time.perf_counter() - start)
    print(f"First filtered frame: {np.median(times[1:]):.2f} s")


def idling(folder, seconds=20):
    """The real loop and viewer count, on a file that nobody opens in place of the device."""
    (folder / "device").touch()
    with Path(os.devnull).open("wb") as device, closing(Control("")) as control:
        sink = SimpleNamespace(size=(1920, 1080), send=lambda frame: device.write(frame.data.tobytes()))
        feed, watched = ClipFeed(Clip(folder / "in.jpg")), Viewers(str(folder / "device")).present
        start, end = time.process_time(), time.monotonic() + seconds
        Loop(feed, Filter(), sink, ProfileWatch(PROFILE), control, watched).run(
            lambda: time.monotonic() > end
        )
    print(f"Idle: {(time.process_time() - start) / seconds:.2%} of a core")


def memory(count):
    inputs = [jpeg for _, jpeg in speed.buffers("doorway", (1920, 1080), 60)]
    run = speed.ours(ProfileWatch(PROFILE).profiles, blur=0.5)
    for index, jpeg in zip(range(count + 1), itertools.cycle(inputs + inputs[::-1]), strict=False):
        run(index / 30, jpeg)
        if index and index % (count // 5) == 0:
            print(
                f"1080p, frame {index}: {megabytes('VmRSS'):.0f} MB, peak {megabytes('VmHWM'):.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    store.existing(str(PROFILE))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DECLUTTER_CAM_HOME"] = scratch
        start_up(Path(scratch))
        idling(Path(scratch))
    memory(int(sys.argv[1]) if sys.argv[1:] else 100_000)
