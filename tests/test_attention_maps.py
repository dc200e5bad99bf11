"""The maps that generation follows, and the loops that it makes."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from calibrate.demo import empty_room
from calibrate.gazefusion import correction, loops, maps, motion
from calibrate.gazefusion.backgrounds import Wish
from calibrate.saliency.metrics import cc
from declutter_cam import DeclutterError
from declutter_cam.spots import Spot, Spots, read_spots
from tests.conftest import cli

SIZE = (64, 36)
PAIR = Spots(
    spots=(Spot(mean=(0.4, 0.5)), Spot(weight=0.5, mean=(0.65, 0.5), covariance=((0.002, 0), (0, 0.002))))
)


def test_the_default_map_keeps_clear_of_the_speakers_head(example):
    for shift in (0, -250):
        speaker = np.roll(example.speaker, shift, 1)
        attention = Wish("a study", example.size, profile=example.replace(speaker=speaker)).key_maps(0)[0]
        head = np.flatnonzero(speaker[: np.flatnonzero(speaker.any(1))[0] + 120].any(0))
        attention = cv2.resize(attention, example.size)
        assert attention[:, max(head[0] - 50, 0) : head[-1] + 50].max() < 0.01 < 0.9 < attention.max()


@given(st.floats(0, 0.6), st.floats(0.1, 0.4), st.floats(0, 1))
def test_suppression_scales_its_box_and_leaves_the_far_side(left, width, keep):
    quiet = maps.Quiet(left, 0.5, width, 0.5, keep)
    attention = maps.suppressed(np.ones(SIZE[::-1], np.float32), [quiet])
    assert np.allclose(attention[quiet.mask(SIZE) > 0], keep, atol=1e-5)
    assert np.allclose(attention[:8], 1)


def test_only_a_wide_display_draws_the_map_inwards():
    edges = Spots(spots=(Spot(mean=(0.1, 0.5)),)).render(SIZE)
    assert maps.for_display(edges, (1280, 720), None) is edges
    places = [
        maps.for_display(edges, size, degrees)[18].argmax() / 64
        for size, degrees in (((1280, 720), 30), ((2520, 1080), None), ((2520, 1080), 90))
    ]
    assert places == pytest.approx([0.1, 0.19, 0.33], abs=0.02)


@settings(max_examples=6)
@given(st.floats(0.35, 0.65), st.floats(0, 6.28), st.floats(0.7, 1.3), st.floats(0.7, 1.3))
def test_the_correction_recovers_a_known_transformation(x, angle, across, down):
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * (across, down)
    moved = (
        each.replace(
            mean=(matrix @ np.subtract(each.mean, 0.5) + (x, 0.5)).tolist(),
            covariance=(matrix @ each.covariance @ matrix.T).tolist(),
        )
        for each in PAIR.spots
    )
    drawn = Spots(spots=tuple(moved)).render(SIZE)
    assert cc(correction.fit(PAIR, drawn).render(SIZE), drawn) > 0.98
    assert cc(correction.as_spots(drawn).render(SIZE), drawn) > 0.98


def test_the_suggested_correction_comes_from_the_nearest_prompt(tmp_path):
    (tmp_path / "spots.JSON").write_text(PAIR.model_dump_json(), "utf-16")
    options = [
        "--attention",
        tmp_path / "spots.JSON",
        "--correct",
        "--json",
        "--output",
        tmp_path / "map.png",
    ]
    suggested = Spots.model_validate_json(cli("attention", "seaside at dusk", *options).stdout)
    assert "beach" in suggested.reference
    assert cc(suggested.render(SIZE), PAIR.render(SIZE)) > 0.7
    assert cc(np.array(Image.open(tmp_path / "map.png").resize(SIZE)), suggested.render(SIZE)) > 0.99


@pytest.mark.parametrize(
    "spot", [{"mean": [640, 360]}, {"mean": [0.5, 0.5], "covariance": [[1, 2], [2, 1]]}, {"centre": [0, 0]}]
)
def test_bad_spots_are_explained(tmp_path, spot):
    (tmp_path / "spots.json").write_text(json.dumps({"spots": [spot]}))
    with pytest.raises(DeclutterError, match="Write it like"):
        read_spots(tmp_path / "spots.json")


def test_a_moving_thing_draws_gaze_and_a_moving_camera_does_not():
    room, even = empty_room(), np.ones(SIZE[::-1], np.float32)
    nudged = room.copy()
    nudged[60:250, 700:850] = room[60:250, 694:844]
    assert (
        motion.with_motion(even, room, nudged, 1 / 30)[:20, 42:60].sum()
        > 0.5 * motion.with_motion(even, room, nudged, 1 / 30).sum()
    )
    assert motion.with_motion(even, room[:, :-8], room[:, 8:], 1 / 30).mean() > 0.5


def test_frames_between_keys_move_things_and_do_not_fade_them():
    room = cv2.resize(empty_room(), (480, 270), interpolation=cv2.INTER_AREA)
    first, halfway, second = (np.roll(room, shift, 1) for shift in (0, 3, 6))
    between = list(loops.smooth_loop([first, second], 6))
    error = min(cv2.absdiff(frame, halfway).mean() for frame in between)
    assert error < 0.5 * cv2.absdiff(cv2.addWeighted(first, 0.5, second, 0.5, 0), halfway).mean()
