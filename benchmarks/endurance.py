"""Start-up, idling, waking, 4K and memory: `python -m benchmarks.endurance [FRAMES]`. Linux only."""
# ruff: noqa: E402

import itertools
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

sys.modules.setdefault("scipy", None)  # As `declutter-cam run` does.

import cv2
import numpy as np

from benchmarks import footage, speed
from declutter_cam import Clip, Filter
from declutter_cam.devices import feeds
from declutter_cam.devices.control import Control
from declutter_cam.devices.discovery import CameraId
from declutter_cam.devices.loop import Loop
from declutter_cam.devices.viewers import Viewers
from declutter_cam.live.placeholder import placeholder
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
        feed, watched = feeds.ClipFeed(Clip(folder / "in.jpg")), Viewers(str(folder / "device")).present
        start, end = time.process_time(), time.monotonic() + seconds
        Loop(feed, Filter(), sink, ProfileWatch(PROFILE), control, watched).run(
            lambda: time.monotonic() > end
        )
    print(f"Idle: {(time.process_time() - start) / seconds:.2%} of a core")


@contextmanager
def filtering(folder, size, blur):
    """The real loop, camera thread and viewer count. A camera that opens at once sends MJPEG at 30 fps.

    Gives the file that stands in for the virtual camera, and the times at which filtered frames were sent.
    """
    inputs, sent, done = [jpeg for _, jpeg in speed.buffers("doorway", size, 30)], [], threading.Event()

    def read():
        time.sleep(-time.monotonic() % (1 / 30))
        return (inputs + inputs[::-1])[int(time.monotonic() * 30) % 60]

    def send(frame):
        if frame.y[0, 0] != placeholder(size).y[0, 0]:
            sent.append(time.monotonic())

    camera = CameraId(0, "stand-in", "")
    with (
        patch.object(feeds, "Capture", lambda *_: SimpleNamespace(size=size, read=read, close=lambda: None)),
        patch.object(feeds, "cameras", lambda: [camera]),
        closing(Control("")) as control,
    ):
        watch, sink = ProfileWatch(PROFILE), SimpleNamespace(size=size, send=send)
        parts = (feeds.CameraFeed(camera, size), Filter(watch.profiles, blur=blur), sink, watch, control)
        loop = threading.Thread(
            target=Loop(*parts, Viewers(str(folder / "device")).present).run, args=(done.is_set,)
        )
        loop.start()
        try:
            yield folder / "device", sent
        finally:
            done.set()
            loop.join()


def waking(folder):
    delays = []
    with filtering(folder, (1280, 720), 0.5) as (device, sent):
        for _ in range(6):
            sent.clear()
            with device.open():
                start = time.monotonic()
                time.sleep(1.5)
            delays.append(sent[0] - start)
            time.sleep(3)
    print(f"From a viewer's opening to a filtered frame: at most {max(delays[1:]):.2f} s")


def four_k(folder, seconds=8):
    for blur in (0, 0.1, 0.5):
        with filtering(folder, (3840, 2160), blur) as (device, sent), device.open():
            time.sleep(seconds + 3)
        print(f"4K at blur {blur}: {sum(each > sent[-1] - seconds for each in sent) / seconds:.1f} fps")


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
        waking(Path(scratch))
        four_k(Path(scratch))
