"""What the control page costs the filter, and how fast `--help` answers: `python -m benchmarks.page`.

Two real `run` commands filter the same 720p MJPEG stream side by side, at 30 frames a second. Only one is
asked for its page, so a change in the machine's speed hits both. Chromium's own time is not counted.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import psutil

from benchmarks import footage, speed
from declutter_cam import Filter
from declutter_cam.cli import main
from declutter_cam.devices import feeds, outlet
from declutter_cam.devices.capture import Decoder
from declutter_cam.devices.control import RunningFilter
from declutter_cam.devices.discovery import CameraId
from declutter_cam.profile import adjust, store
from tests.page_rig import chromium

SIZE, SECONDS = (1280, 720), 30


class Webcam:
    """Both devices: it sends a clip back and forth in real time, and writes its output nowhere."""

    size, name, device = SIZE, "Declutter Cam", os.devnull

    def __init__(self, clip):
        buffers = [jpeg for _, jpeg in speed.buffers(clip, SIZE, 120)]
        self._buffers, self._nowhere = (
            itertools.cycle(buffers + buffers[::-1]),
            os.open(os.devnull, os.O_WRONLY),
        )

    def read(self):
        time.sleep(-time.monotonic() % (1 / 30))
        return next(self._buffers)

    def send(self, frame):
        os.write(self._nowhere, frame.data.tobytes())

    def close(self):
        pass


def serve(clip):
    webcam, sys.argv[1:] = Webcam(clip), ["run", "--always-on"]
    with (
        patch.multiple(feeds, Capture=lambda *_: webcam, find_camera=lambda _: CameraId(0, "Webcam", "")),
        patch.multiple(outlet, VirtualCamera=lambda *_: webcam, find_device=lambda _: None),
    ):
        main()


def started(stack, clip, profile):
    os.environ["DECLUTTER_CAM_HOME"] = stack.enter_context(tempfile.TemporaryDirectory())
    store.save(profile, store.locate("room"))
    command = [sys.executable, "-m", "benchmarks.page", "serve", clip]
    process = stack.enter_context(psutil.Popen(command, stderr=subprocess.PIPE, text=True))
    stack.callback(process.terminate)
    next(line for line in process.stderr if "Ready" in line)
    return process


def used(process):
    """Seconds of CPU: the filter's own, and its children's."""
    own = process.cpu_times()
    children = sum(sum(child.cpu_times()[:2]) for child in process.children())
    return np.array([own.user + own.system, own.children_user + own.children_system + children])


def compare(label, plain, paged):
    before = used(plain), used(paged)
    time.sleep(SECONDS)
    (base, _), (own, children) = used(plain) - before[0], used(paged) - before[1]
    memory = (paged.memory_info().rss - plain.memory_info().rss) / 2**20
    shares = f"{base / SECONDS:.1%} | {own / SECONDS:.1%} | {own / base:.2f} | {(own + children) / base:.2f}"
    print(f"| {label} | {shares} | {memory:.0f} |", flush=True)


def page_cost(clip):
    profile = footage.clip_profile(clip).replace(blur=0.5)
    with ExitStack() as stack:
        plain, paged = started(stack, clip, profile), started(stack, clip, profile)
        browser = stack.enter_context(chromium())
        time.sleep(5)
        compare(f"{clip}: never opened", plain, paged)
        tab = browser.new_page()
        tab.goto(RunningFilter().ask("page").decode())
        tab.wait_for_selector("#share-after:has-text('%')", timeout=900_000)
        print(f"| {clip}: the first gaze prediction, once | {used(paged)[1]:.1f} s |")
        compare(f"{clip}: open", plain, paged)
        tab.keyboard.press("a")
        compare(f"{clip}: open, with the heat map", plain, paged)
        tab.close()
        compare(f"{clip}: closed again", plain, paged)


def change_cost(clip):
    """A feed holds one waiting frame, so a change drops none if its frame takes under 66 ms."""
    profile, decode = footage.clip_profile(clip), Decoder()
    for label in ("720p", "1080p"):
        live, costs = Filter(profile), []
        for index, (seconds, jpeg) in enumerate(speed.buffers(clip, speed.SIZES[label], 120)):
            frame = decode(jpeg)
            if index % 10 == 0:
                live.use(adjust.set_strength(profile, 1, 1 - index / 200))
            start = time.thread_time()
            live.process(frame, seconds)
            costs.append(1000 * (time.thread_time() - start))
        changed = f"{np.median(costs[10::10]):.1f}, at most {max(costs[10::10]):.1f}"
        print(f"{clip}, {label}: {np.median(costs):.1f} ms a frame; with a change {changed}")


def help_time():
    times = []
    for _ in range(11):
        start = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("declutter-cam"), "--help"], capture_output=True, check=True
        )
        times.append(time.perf_counter() - start)
    print(f"--help: {np.median(times):.2f} s")


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        serve(sys.argv[2])
    help_time()
    clips = sys.argv[1:] or ("doorway", "plants")
    cv2.setNumThreads(1)
    for name in clips:
        change_cost(name)
    print("| Page | Share of a core without | With | Ratio | Ratio with child processes | More MB |")
    for name in clips:
        page_cost(name)
