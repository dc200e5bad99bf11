"""Chromium drives the page as a person would, and the frames that the call gets must change to match."""

import os
import re
import shutil
from fractions import Fraction
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from declutter_cam import Clip, video_writer
from declutter_cam.arrays import window
from declutter_cam.profile import store
from tests.conftest import cli, eventually
from tests.page_rig import calling, chromium
from tests.test_loop import PICTURE
from tests.test_page import is_green, picture_file
from tests.tiny_models import build_tiny_model

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
expect.set_options(timeout=60_000)
JOB_MS = 900_000
SIZE = (640, 360)
AUDIT = """
import sys

def note(event, arguments):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and isinstance(arguments[1], tuple)):
        with open(__file__ + ".log", "a") as log:
            print(sys.argv, arguments, file=log)

sys.addaudithook(note)
"""


@pytest.fixture
def page():
    with chromium() as browser:
        page, faults, requests = browser.new_page(viewport={"width": 1100, "height": 760}), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda request: requests.append(request.url))
        page.set_default_timeout(60_000)
        yield page
    assert not faults and all(url.startswith("http://127.0.0.1:") for url in requests)


@pytest.fixture
def no_connections(tmp_path, monkeypatch):
    """With the models on disk, no child process may look up a host or connect to one."""
    cli("fetch")
    (tmp_path / "sitecustomize.py").write_text(AUDIT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    yield
    assert [log.read_text() for log in tmp_path.glob("*.log")] == []


def button(page, name):
    return page.get_by_role("button", name=re.compile(f"^{name}"))


def finish_job(page):
    expect(page.locator("#job")).to_be_visible()
    expect(page.locator("#job")).to_be_hidden(timeout=JOB_MS)
    expect(page.locator("#toast .failed")).to_have_count(0)


def click_picture(page, x, y):
    box = page.locator("#stage").bounding_box()
    page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])


def sharpness(frame):
    """The strongest edges in the left fifth, where the speaker is not."""
    return np.percentile(cv2.morphologyEx(frame.y, cv2.MORPH_GRADIENT, np.ones((3, 3)))[:, :128], 99.5)


@pytest.fixture
def footage(still, tmp_path):
    """A real clip if there is one, made cheap to play, which leaves the cores to calibration."""
    data = os.environ.get("DECLUTTER_CAM_DATA")
    clip = Clip(Path(data) / "clips" / "plants_720p.mp4" if data else still)
    with video_writer(tmp_path / "footage.y4m", SIZE, Fraction(10)) as write:
        for seconds, frame in islice(clip.once(), 0, 240, 3):
            write(frame.fitted(SIZE), seconds)
    return tmp_path / "footage.y4m"


def test_the_first_run(page, footage, no_connections):
    with calling(footage, lambda frame: frame.y.std()) as call:
        page.goto(call.address)
        expect(page.locator("#headline")).to_have_text("Blurred until you calibrate")
        hidden = sharpness(call.latest)
        button(page, "Calibrate").click()
        expect(page.locator("#job-doing")).to_contain_text("Fitting", timeout=JOB_MS)
        start = len(call.frames)
        finish_job(page)
        expect(page.locator("#headline")).to_have_text("Decluttering")
        call.sees(lambda frame: sharpness(frame) > 1.5 * hidden)
        button(page, "Done").click()

        # The edit that changes its object most is the easiest to see coming and going.
        profile = store.load_profile("default")
        view = cv2.resize(profile.view, SIZE, interpolation=cv2.INTER_AREA).astype(int)
        insides = []
        for region in profile.regions:
            mask = np.zeros(profile.size[::-1], np.uint8)
            mask[window(region.box)] = region.mask
            insides.append(cv2.resize(mask & ~profile.speaker, SIZE) > 127)

        def change(frame, inside):
            return np.abs(frame.to_rgb() - view)[inside].mean()

        inside = max(insides, key=lambda each: change(call.latest, each))
        full = change(call.latest, inside)
        assert full > 12
        y, x = np.unravel_index(
            cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 3).argmax(), inside.shape
        )
        click_picture(page, x / SIZE[0], y / SIZE[1])
        button(page, "Keep").click()
        call.sees(lambda frame: change(frame, inside) < 0.3 * full)
        page.keyboard.press("Control+z")
        call.sees(lambda frame: change(frame, inside) > 0.8 * full)
        page.get_by_role("slider", name="Strength").fill("0.5")
        call.sees(lambda frame: 0.35 * full < change(frame, inside) < 0.7 * full)

        expect(page.locator("#gaze")).not_to_have_class(re.compile("stale"), timeout=JOB_MS)
        page.keyboard.press("a")
        expect(page.locator("#heat-after")).to_be_visible()
        assert all(0.3 < share <= 1 for share in call.state()["gaze"]["shares"].values())

        sharp = sharpness(call.latest)
        page.get_by_role("tab", name="Background").click()
        page.get_by_role("slider", name="Blur").fill("0.6")
        call.sees(lambda frame: sharpness(frame) < 0.6 * sharp)
        eventually(lambda: store.load_profile("default").blur == 0.6)

        store.save(profile.replace(regions=()), store.locate("plain"))
        store.save(profile.replace(plate=np.roll(profile.plate[::-1], 99, 1)), store.locate("elsewhere"))
        page.get_by_role("tab", name="Profiles").click()
        button(page, "elsewhere").click()
        expect(page.locator("#headline")).to_have_text("The room has changed")
        call.sees(lambda frame: sharpness(frame) < 0.6 * sharp)
        button(page, "plain").click()
        call.sees(lambda frame: change(frame, inside) < 0.3 * full and sharpness(frame) > 0.8 * sharp)
        page.keyboard.press("h")
        call.sees(lambda frame: sharpness(frame) < 0.6 * sharp)
        placeholder = call.frames[0]
        assert placeholder not in call.frames[start:]
        page.keyboard.press("p")
        call.sees(placeholder)
        expect(page.locator("#veil")).to_contain_text("Paused")


@pytest.mark.usefixtures("no_predictions")
def test_the_preview_shows_both_sides_and_fits_a_phone(page, still, example, tmp_path):
    store.save(example, store.locate("a & 'b' #1"))
    poster = "(id) => [...document.getElementById(id).getContext('2d').getImageData(712, 78, 1, 1).data]"
    with calling(still) as call:
        call.do("finish_guide")
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(call.address)
        page.get_by_role("tab", name="Background").click()
        upload = {"name": "<img src=x>.png", "mimeType": "", "buffer": picture_file(tmp_path, (0, 200, 0))}
        page.locator("#file").set_input_files(upload)
        expect(page.locator("#toast")).to_contain_text("<img src=x>.png is now behind you")
        eventually(lambda: np.allclose(page.evaluate(poster, "after")[:3], (0, 200, 0), atol=4))
        assert np.allclose(page.evaluate(poster, "before")[:3], PICTURE[78, 712], atol=4)
        for _ in range(4):
            page.get_by_role("tab", selected=True).press("ArrowRight")
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            loaded = "[...document.querySelectorAll('aside img')].every((each) => each.naturalWidth)"
            eventually(lambda: page.evaluate(loaded))  # noqa: B023
    expect(page.locator("#headline")).to_have_text("Stopped")


@pytest.mark.usefixtures("no_predictions")
def test_hiding_an_object_and_generating_a_background_by_keyboard(
    page, still, example, tmp_path, monkeypatch
):
    monkeypatch.setenv("DECLUTTER_CAM_DIFFUSION_MODEL", str(build_tiny_model(tmp_path / "model")))
    store.save(example.replace(regions=()), store.locate("study"))
    cat = np.s_[80:150, 70:170]
    with calling(still, size="640x360") as call:
        call.do("finish_guide")
        page.goto(call.address)
        expect(button(page, "Hide another")).to_be_enabled()
        before = call.latest.y[cat].std()
        button(page, "Hide another").press("Enter")
        for key in ("ArrowLeft", "ArrowLeft", "ArrowLeft", "Enter"):
            page.keyboard.press(key)
        finish_job(page)
        call.sees(lambda frame: frame.y[cat].std() < 0.7 * before)

        call.http.post("/upload", content=picture_file(tmp_path, (0, 200, 0)))
        page.get_by_role("tab", name="Objects").press("ArrowRight")
        button(page, "From a prompt").press("Enter")
        page.keyboard.type("--a calm study, perhaps")
        button(page, "Add a spot").press("Enter")
        page.keyboard.press("ArrowUp")
        button(page, "Suggest a correction").press("Enter")
        expect(button(page, "Use them")).to_be_visible(timeout=JOB_MS)
        suggested = call.state()["job"]["result"]["spots"]
        button(page, "Use them").press("Enter")
        with page.expect_request(re.compile("do/generate")) as request:
            page.keyboard.press("Enter")
        for sent, spot in zip(request.value.post_data_json["spots"]["spots"], suggested, strict=True):
            assert np.allclose(sent["covariance"], spot["covariance"]) and sent["mean"] == spot["mean"]
        finish_job(page)
        call.sees(lambda frame: not is_green(frame.fitted((960, 540))))
        assert store.load_profile("study").background.name == "--a calm study, perhaps.jpg"
