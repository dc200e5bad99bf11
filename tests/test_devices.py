"""Real V4L2 devices: the kernel's test webcam in, v4l2loopback out, and ffmpeg as the call app.

DECLUTTER_CAM_V4L2_VM names a program that runs a command in a virtual machine with those devices.
"""

import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

from tests.conftest import ROOT, from_environment


def in_guest(scenario, tmp_path_factory):
    machine, cache = from_environment("DECLUTTER_CAM_V4L2_VM"), tmp_path_factory.mktemp("numba")
    # Compiling under emulation takes minutes, so do it here, for a processor that any guest has.
    settings = f"NUMBA_CACHE_DIR={shlex.quote(str(cache))} NUMBA_CPU_NAME=generic"
    python = f"cd {shlex.quote(str(ROOT))} && {settings} {shlex.quote(sys.executable)}"
    subprocess.run(f"{python} -m tests.guest.warm_up", shell=True, check=True)
    shares = [part for folder in (sys.base_prefix, ROOT, sys.prefix) for part in ("--share", folder)]
    done = subprocess.run(
        [machine, *shares, "--out", cache, f"{python} -m tests.guest.{scenario}"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return in_guest("scenario", tmp_path_factory)


def test_filtered_frames_reach_the_call_and_bare_ones_never_do(seen):
    assert "Declutter Cam" in seen["ready"]
    assert (seen["source"], seen["kinds"]) == ("bare", ["blurred", "placeholder"])
    assert np.abs(np.subtract(*seen["bars"])).max() <= 8, seen["bars"]


def test_a_busy_camera_stops_calibration_with_the_remedy(seen):
    code, message = seen["busy message"]
    assert code == 1 and "Close the program" in message and "Traceback" not in message


@pytest.mark.parametrize(
    "step",
    [
        "placeholder while busy",
        "recovers once free",
        "pause releases",
        "resumes",
        "idles",
        "wakes",
        "placeholder when unplugged",
        "recovers when replugged",
    ],
)
def test_it_looks_after_itself(seen, step):
    assert seen[step], seen["log"]


def test_sigterm_leaves_cleanly(seen):
    assert seen["exit"] == 0 and "Traceback" not in seen["log"]


def test_chromium_receives_our_frames_as_meet_would(tmp_path_factory, monkeypatch):
    from_environment("DECLUTTER_CAM_SLOW")
    monkeypatch.setenv("V4L2_VM_SECONDS", "1800")
    seen = in_guest("meet", tmp_path_factory)
    print(seen)
    assert "Declutter Cam" in seen["label"] and seen["viewed"] and seen["dark at login"] and seen["exit"] == 0
    assert seen["frames"]["blurred"] >= 10 and "bare" not in seen["frames"]
    assert [camera["name"] for camera in seen["cameras"]] == ["vivid-000-vid-cap"]
    found = {finding["topic"]: finding for finding in seen["doctor"] if finding["level"] == "ok"}
    assert set(found) == {"Camera", "Virtual camera", "exclusive_caps"}
    assert "YUYV 320x180@" in found["Camera"]["text"]
