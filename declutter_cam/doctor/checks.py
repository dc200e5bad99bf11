"""The checks that need no calibration code. Each yields what it found."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Literal

from declutter_cam import autostart
from declutter_cam.devices import remedies
from declutter_cam.devices.capture import RATE, Capture
from declutter_cam.devices.control import RunningFilter
from declutter_cam.devices.discovery import CameraId, real_cameras
from declutter_cam.devices.feeds import USUAL_SIZE
from declutter_cam.devices.virtual import VirtualCamera, find_device
from declutter_cam.errors import DeclutterError
from declutter_cam.files import check_output, data_folder
from declutter_cam.frame import Frame
from declutter_cam.live.filter import Filter
from declutter_cam.profile import store

PROBED_SIZES = ((640, 480), (1280, 720), (1920, 1080))


@dataclass(frozen=True)
class Finding:
    """A `note` is worth knowing; a `fault` stops a call from working."""

    topic: str
    level: Literal["ok", "note", "fault"]
    text: str
    fix: tuple[str, ...] = ()

    @classmethod
    def of(cls, topic: str, error: DeclutterError) -> "Finding":
        """An error's first sentence is its cause, and the rest its remedy."""
        cause, *fix = str(error).replace(".\n", ". ", 1).replace(". ", ".\n", 1).splitlines()
        return cls(topic, "fault", cause, tuple(fix))


def _running() -> RunningFilter | None:
    with suppress(DeclutterError):
        return RunningFilter()
    return None


def _modes(camera: CameraId, ours: bool) -> str:
    if sys.platform == "linux":
        from declutter_cam.doctor import v4l2

        if not ours:
            Capture(camera, USUAL_SIZE).close()
        listed = v4l2.modes(camera.path)
        useful = {name: sizes for name, sizes in listed.items() if name in ("MJPG", "YUYV")} or listed
        return "; ".join(f"{name} {' '.join(sizes)}" for name, sizes in useful.items())
    sizes = {}
    for size in () if ours else PROBED_SIZES:
        with closing(Capture(camera, size)) as capture:
            sizes["{}x{}".format(*capture.size)] = True
    return " ".join(sizes)


def cameras() -> Iterator[Finding]:
    found, running = real_cameras(), _running()
    if not found:
        fix = "Plug one in, and check its shutter or switch." + remedies.CAMERA_PRIVACY.get(sys.platform, "")
        yield Finding("Camera", "fault", "No camera was found.", (fix,))
    for camera in found:
        ours = running is not None and running.name == camera.name
        try:
            title = f"{camera.index}: {camera.name}{', used by the running filter' * ours}"
            yield Finding("Camera", "ok", f"{title}. {_modes(camera, ours)}".strip())
        except DeclutterError as error:
            yield Finding.of("Camera", error)


def virtual_camera() -> Iterator[Finding]:
    topic = "Virtual camera"
    try:
        device = find_device(None)
        if _running():
            yield Finding(topic, "ok", "It is left alone, since a filter is running.")
        else:
            with closing(VirtualCamera(USUAL_SIZE, device)) as camera:
                yield Finding(topic, "ok", f'It opens. Choose "{camera.name}" in your call.')
    except DeclutterError as error:
        yield Finding.of(topic, error)
        return
    if sys.platform == "linux" and device and os.access(device, os.R_OK | os.W_OK):
        from declutter_cam.doctor import v4l2

        if v4l2.is_exclusive(device):
            yield Finding("exclusive_caps", "ok", f"On for {device}, so browsers list it.")
        else:
            yield Finding(
                "exclusive_caps", "fault", f"Off for {device}, so Chrome hides it.", (remedies.RELOAD,)
            )


def secure_boot() -> Iterator[Finding]:
    if sys.platform == "linux":
        on = remedies.secure_boot()
        yield Finding(
            "Secure Boot", "note" if on else "ok", "On: the driver must be signed." if on else "Off."
        )


def profiles() -> Iterator[Finding]:
    try:
        check_output(store.unused())
    except DeclutterError:
        fix = "Make it writable, or set DECLUTTER_CAM_HOME to another folder."
        yield Finding("Data folder", "fault", f"{data_folder()} cannot be written.", (fix,))
    if not store.saved():
        yield Finding(
            "Profiles", "note", "None yet, so the room is blurred.", ("Run `declutter-cam` and calibrate.",)
        )
    for path in store.saved():
        try:
            edits = sum(region.edit is not None for region in store.load(path).regions)
            yield Finding("Profile", "ok", f"{path.stem}, edits: {edits}")
        except DeclutterError as error:
            yield Finding.of("Profile", error)


def at_login() -> Iterator[Finding]:
    text = "On." if autostart.is_on() else "Off. `declutter-cam autostart on` turns it on."
    yield Finding("Start at login", "ok", text)


def frame_cost(frames: Iterable[tuple[float, Frame]]) -> Iterator[Finding]:
    """Filter `frames` at the usual size and blur. The first ten, which load and compile, are not counted."""
    live, costs = Filter(blur=0.5), []
    for seconds, frame in frames:
        frame, start = frame.fitted(USUAL_SIZE), time.thread_time()
        live.process(frame, seconds)
        costs.append(time.thread_time() - start)
    cost = sum(costs[10:]) / len(costs[10:])
    text = f"{cost * 1000:.1f} ms at 1280x720 with blur: {cost * RATE:.0%} of one core at {RATE} fps."
    if live.failure:
        yield Finding(
            "Frame cost", "fault", f"Filtering fails: {live.failure}", ("Reinstall declutter-cam.",)
        )
    elif cost * RATE > 0.7:
        yield Finding(
            "Frame cost", "note", text, ("If calls stutter, run `declutter-cam ui --size 640x360`.",)
        )
    else:
        yield Finding("Frame cost", "ok", text)
