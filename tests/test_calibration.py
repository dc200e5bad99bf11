"""The main job through the real commands, with the real models."""

import json
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks import footage
from calibrate.demo import empty_room
from calibrate.room import calibrate
from calibrate.saliency.referee import load_referee
from declutter_cam import Clip, Filter
from declutter_cam.arrays import window
from declutter_cam.live.alignment import edited_area
from declutter_cam.media.pictures import read_picture
from declutter_cam.profile import store
from declutter_cam.selfie import Selfie
from tests.conftest import EXAMPLE, cli

CLIPS = [
    "ceiling",
    "doorway",
    "enter_leave",
    "map_b",
    "meeting",
    "office",
    "plants",
    "signing_again",
    "signing_book",
    "signing_walk",
]
POSTER = np.s_[70:240, 705:835]


def gaze(rgb, area):
    saliency = load_referee().predict(rgb)
    return saliency[area].sum() / saliency.sum()


def test_demo(tmp_path):
    cli("demo", "--output", tmp_path)
    before, after = np.hsplit(Clip(tmp_path / "before_after.mp4").first.to_rgb(), 2)
    assert gaze(after.copy(), POSTER) < 0.25 * gaze(before.copy(), POSTER)
    assert read_picture(tmp_path / "demo.report.png").shape[1] == 1500


def test_calibrated_on_one_take_it_quiets_the_map_in_another(data, tmp_path):
    listing = json.loads(cli("calibrate", "--source", data / "clips" / "map_a_300p.mp4", "--json").stdout)
    for region in listing["regions"]:
        scores = {name: score for name, score in region["scores"].items() if score is not None}
        assert set(region["scores"]) == {"recolor", "warp", "conv", "gan", "remove"}
        assert region["operator"] == min(scores, key=scores.get)
        assert min(scores.values()) < region["saliency_before"]
    source = data / "clips" / "map_b_300p.mp4"
    cli("run", "--source", source, "--output", tmp_path / "out.y4m")
    before, after = ([frame for _, frame in Clip(path).once()] for path in (source, tmp_path / "out.y4m"))
    assert len(after) == len(before)
    the_map = np.s_[60:190, 5:90]
    for index in (0, 300, 700):
        assert gaze(after[index].to_rgb(), the_map) < 0.25 * gaze(before[index].to_rgb(), the_map)
        assert np.array_equal(after[index].y[:, 160:], before[index].y[:, 160:])


@pytest.mark.parametrize("name", CLIPS)
def test_speaker_and_unedited_room_are_left_as_they_were(data, tmp_path, name):
    profile, selfie = footage.clip_profile(name, tmp_path), Selfie()
    live, unit = Filter(profile, blur=0), profile.size[1] // 40
    untouched = cv2.dilate(edited_area(profile), np.ones((2 * unit, 2 * unit))) == 0
    for index, (seconds, frame) in enumerate(Clip(next((data / "clips").glob(f"{name}*"))).once()):
        result = live.process(frame, seconds)
        assert live.state == "matched", index
        if index % 10 == 0:
            changed = cv2.absdiff(result.y, frame.y) > 2
            sure = cv2.resize(selfie(frame.to_rgb()), frame.size) > 0.95
            speaker = cv2.erode(sure.astype(np.uint8), np.ones((2 * unit, 2 * unit))) > 0
            assert not changed[untouched].any(), index
            assert changed[speaker].sum() <= 0.005 * speaker.sum(), index


@pytest.mark.parametrize("speaker", [True, False])
def test_a_bare_backdrop_gets_no_edits(data, speaker):
    wall = (
        190 + np.random.default_rng(0).normal(0, 2, (480, 640, 3)) - np.linspace(0, 30, 640)[:, None]
    ).astype(np.uint8)
    picture = footage.seated(wall, next(footage.keyed_speaker()))[0] if speaker else wall
    assert calibrate([picture]).regions == ()


def test_an_empty_room_and_hiding_what_was_not_found(tmp_path):
    Image.fromarray(empty_room()).save(tmp_path / "room.png")
    cli("calibrate", "--source", tmp_path / "room.png", "--profile", "a", "--threshold", 1)
    assert store.load_profile("a").regions == ()
    cli("adjust", "--profile", "a", "--hide", "770,150", "--hide", "60,85,235,175")
    result = Filter(store.load_profile("a")).process_array(empty_room())
    assert result[POSTER].std((0, 1)).max() < 6 and result[95:249, 70:284].std((0, 1)).max() < 6


def test_an_interrupted_calibration_leaves_the_old_profile(tmp_path, example):
    Image.fromarray(example.view).save(tmp_path / "room.png")
    (path := tmp_path / "a.dcam").write_bytes(EXAMPLE.read_bytes())
    command = [
        sys.executable,
        "-m",
        "declutter_cam",
        "calibrate",
        "--source",
        tmp_path / "room.png",
        "--profile",
        path,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Fitting" in line)
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0 and path.read_bytes() == EXAMPLE.read_bytes()


@pytest.fixture
def photo(tmp_path, example):
    Image.fromarray(example.view).save(tmp_path / "photo.png")

    def edit(*boxes, options=()):
        mask = np.zeros((540, 960), np.uint8)
        for box in boxes:
            mask[window(box)] = 255
        Image.fromarray(mask).save(tmp_path / "mask.png")
        masked = ["--mask", tmp_path / "mask.png"] if boxes else []
        done = cli("edit", tmp_path / "photo.png", *masked, *options, "--output", tmp_path / "out.png")
        return read_picture(tmp_path / "out.png"), mask, done.stdout

    return edit


def test_edit_obeys_a_mask_part_by_part(photo, example):
    result, mask, table = photo(
        (705, 70, 130, 170), (20, 409, 200, 2), (470, 200, 40, 40), options=["--operator", "remove"]
    )
    changed = (result != example.view).any(2)
    assert not changed[cv2.dilate(mask, np.ones((13, 13))) == 0].any()
    assert changed[200:240, 470:510].mean() > 0.9 and changed[409:411, 20:220].any()
    assert "705,70,130,170" in table and "470,200,40,40" in table


def test_edit_finds_its_own_regions(photo, example):
    result = photo()[0]
    assert gaze(result, POSTER) < 0.25 * gaze(example.view, POSTER)
    speaker = cv2.erode(example.speaker, np.ones((15, 15))) > 0
    assert np.array_equal(result[speaker], example.view[speaker])


def test_a_target_raises_attention(photo, example):
    books = np.s_[290:350, 850:910]
    assert gaze(photo((850, 290, 60, 60), options=["--target", 1])[0], books) > 1.3 * gaze(
        example.view, books
    )
