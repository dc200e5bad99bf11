"""Bad input gets a short message with the remedy and a non-zero exit, and nothing is lost."""

import os
import sys

import pytest
from PIL import Image

from declutter_cam.devices.discovery import cameras, loopbacks
from tests.conftest import EXAMPLE, cli, modules_loaded


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, example):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(example.view).save("room.png")
    Image.new("L", (960, 540)).save("black.png")
    Image.new("L", (100, 100), 255).save("square.png")
    os.link("room.png", "link.png")
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "cut.png").write_bytes((tmp_path / "room.png").read_bytes()[:5000])
    (tmp_path / "cut.dcam").write_bytes(EXAMPLE.read_bytes()[:5000])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    yield
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run --source missing.mp4 --output a.mp4", "does not exist"),
        ("run --source text.mp4 --output a.mp4", "Could not read"),
        ("run --source cut.png --output a.mp4", "Could not read"),
        ("run --source room.png --output link.png", "overwrite"),
        ("run --source black.png --background room.png --output room.png", "overwrite"),
        ("run --source room.png --output a.xyz", "End it with"),
        ("run --source room.png --output room.png/a.mp4", "not a writable folder"),
        ("run --source room.png --profile cut.dcam --output a.mp4", "damaged"),
        ("run --source room.png --profile nothing --output a.mp4", "declutter-cam calibrate"),
        ("run --source room.png --size big --output a.mp4", "1280x720"),
        ("run --source room.png --blur nan --output a.mp4", "blur"),
        ("run --source NoSuchCamera", "No camera or file matches"),
        ("calibrate --source 97", "No camera or file matches"),
        ("calibrate --source text.mp4", "Could not read"),
        ("edit room.png --output room.png", "overwrite"),
        ("edit room.png --mask square.png --output a.png", "same shape"),
        ("edit room.png --mask black.png --output a.png", "marks none"),
        ("saliency room.png --output .", "overwrite"),
        ("profiles import cut.dcam", "damaged"),
        ("ui --source missing.mp4", "does not exist"),
        ("ui --source NoSuchCamera", "No camera or file matches"),
        ("ui --source room.png --size 641x360", "even width"),
        ("pause", "No filter is running"),
    ],
)
def test_bad_input(command, words):
    cli(*command.split(), fails=words)


@pytest.mark.skipif(
    sys.platform != "linux" or bool(loopbacks() or cameras()), reason="needs a machine with no devices"
)
def test_no_camera_and_no_driver():
    cli("run", fails="Plug one in")
    cli("run", "--source", "room.png", fails="modprobe v4l2loopback")


def test_a_failed_download(tmp_path):
    done = cli(
        "calibrate",
        "--source",
        "room.png",
        fails="Could not download",
        HF_HOME=str(tmp_path / "hub"),
        HF_HUB_OFFLINE="1",
    )
    assert "Downloading facebook/" in done.stderr


def test_the_live_half_never_loads_torch(tmp_path):
    arguments = ["run", "--source", "room.png", "--profile", EXAMPLE, "--output", tmp_path / "out" / "a.mp4"]
    modules = modules_loaded(*arguments)
    assert "cv2" in modules and not {"torch", "calibrate", "starlette"} & modules
