import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from declutter_cam.profile import store

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "profiles" / "demo.dcam"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def cli(*arguments, fails=None, status=0, **environment):
    """Run the real command. With `fails`, expect a short error that holds those words."""
    command = [sys.executable, "-m", "declutter_cam", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=600)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode != 0 if fails else done.returncode == status, done.stderr
    assert (fails or "") in done.stderr
    return done


def modules_loaded(*arguments):
    lines = cli(*arguments, PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def eventually(condition, seconds=120):
    """The limit only ends a hung test; nothing here measures speed."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def from_environment(name):
    if name not in os.environ:
        pytest.skip(f"{name} is not set")
    return Path(os.environ[name])


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DECLUTTER_CAM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def data():
    return from_environment("DECLUTTER_CAM_DATA")


@pytest.fixture(scope="session")
def example():
    return store.load(EXAMPLE)


@pytest.fixture
def still(tmp_path):
    """The demo room and its speaker, as a picture file."""
    from tests.test_loop import PICTURE

    Image.fromarray(PICTURE).save(tmp_path / "room.png")
    return tmp_path / "room.png"


@pytest.fixture
def no_predictions(monkeypatch):
    """The page's gaze predictions would load torch in every test."""
    monkeypatch.setattr("declutter_cam.page.gaze.Gaze._work", lambda _: None)
