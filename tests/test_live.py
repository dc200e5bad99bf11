"""The filter through a working day, on the demo room. Each kind of complaint about other filters is here."""

from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

from benchmarks import edges, footage
from calibrate.attention import with_stand_in
from calibrate.demo import empty_room
from calibrate.observe import observe
from declutter_cam import Clip, Filter, Frame
from declutter_cam.live.placeholder import placeholder
from declutter_cam.profile import adjust
from declutter_cam.profile.model import Background
from declutter_cam.profile.stills import edited

ROOM = empty_room()
OTHER_ROOM = np.ascontiguousarray(ROOM[:, ::-1])
POSTER = np.s_[70:240, 705:835]


def seated(room=ROOM, centre=0.5):
    return with_stand_in(room, centre, 0.86)[0]


def played(live, pictures, start=0):
    return [live.process_array(picture, (start + index) / 30) for index, picture in enumerate(pictures)]


def error(first, second):
    return np.abs(first.astype(int) - second).mean()


def sharpness(rgb):
    return np.abs(np.diff(rgb.astype(int), axis=1)).max()


def poster_number(profile):
    return next(
        number
        for number, region in enumerate(profile.regions, 1)
        if 600 < region.box[0] < 720 and region.box[1] < 90
    )


@pytest.fixture(scope="module")
def tidy(example):
    return edited(ROOM, example.regions)


@pytest.fixture
def green(tmp_path):
    Image.new("RGB", (64, 36), (0, 200, 0)).save(tmp_path / "green.png")
    return tmp_path / "green.png"


def moved(x=0, y=0, turn=0):
    matrix = cv2.getRotationMatrix2D((480, 270), turn, 1) + np.array([[0, 0, x], [0, 0, y]])
    return lambda rgb: cv2.warpAffine(rgb, matrix, (960, 540), borderMode=cv2.BORDER_REPLICATE)


def lamp(rgb):
    rows, columns = np.indices(rgb.shape[:2])
    return (
        rgb * (0.7 + 0.3 * np.exp(-((np.hypot(columns - 900, rows - 100) / 350) ** 2)))[..., None]
    ).astype(np.uint8)


def tilted(rgb):
    matrix = np.array([[1, 0.03, 0], [0, 1.03, 22], [0, 6e-5, 1]])
    return cv2.warpPerspective(rgb, matrix, (960, 540), borderMode=cv2.BORDER_REPLICATE)


CHANGES = {
    "dimmer and warmer": lambda rgb: (rgb * np.array([0.76, 0.7, 0.6])).astype(np.uint8),
    "a lamp": lamp,
    "knocked": moved(13, -9),
    "knocked hard": moved(-50, 25, 3),
    "lid tilted": tilted,
    "4:3 mode": lambda rgb: cv2.resize(rgb[:, 120:840], (640, 480), interpolation=cv2.INTER_AREA),
    "1080p mode": lambda rgb: cv2.resize(rgb, (1920, 1080)),
    "odd size": lambda rgb: cv2.resize(rgb, (641, 361), interpolation=cv2.INTER_AREA),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_edits_follow_the_room_from_the_first_changed_frame(example, tidy, change):
    live = Filter(example)
    results = played(live, [seated()] * 5 + [change(seated())] * 30)
    inside = cv2.absdiff(change(seated()), change(seated(tidy))).max(2) > 20
    assert live.state == "matched"
    for result in (results[5], results[-1]):
        assert error(result[inside], change(seated(tidy))[inside]) < 3


def test_a_knock_is_followed_when_the_edits_are_the_only_landmarks(example, tidy):
    room = tidy[:280].copy()
    room[POSTER] = ROOM[POSTER]
    plain = np.vstack([room, room[-1:].repeat(260, 0)])
    poster = example.regions[poster_number(example) - 1]
    live = Filter(example.replace(plate=plain, regions=(poster,)))
    result = played(live, [seated(plain)] * 9 + [moved(12, 8)(seated(plain))])[-1]
    assert live.state == "matched" and result[50:270, 690:870, 1].min() > 120


def test_a_background_that_is_deleted_stays_up(tmp_path):
    first, second = (Image.new("RGB", (32, 18), colour) for colour in ("white", "silver"))
    first.save(tmp_path / "a.gif", save_all=True, append_images=[second], duration=100)
    live = Filter(background=Clip(tmp_path / "a.gif"))
    (tmp_path / "a.gif").unlink()
    assert all(result[POSTER].min() > 180 for result in played(live, [seated()] * 9))


def test_a_speaker_who_sweeps_across_an_edit_is_not_taken_for_a_screen(example):
    live = Filter(example)
    for index, centre in enumerate([0.45] * 5 + [0.49, 0.55, 0.62, 0.69, 0.74, 0.77] + [0.78] * 8):
        picture, alpha = with_stand_in(ROOM, centre, 0.86)
        wrong = cv2.absdiff(live.process_array(picture, index / 30), picture).max(2) > 24
        assert wrong[cv2.erode(alpha, np.ones((15, 15))) > 0.99].mean() < 0.005, index


def on_screen(kind, index):
    photo = (samples.coffee, samples.chelsea, samples.rocket)[index // 12 % 3]()
    shown = {
        "noise": np.random.default_rng(index).integers(0, 256, (8, 6, 3), np.uint8),
        "film": photo[:260, 5 * (index % 12) :][:, :200],
        "slides": photo,
    }[kind]
    return cv2.resize(shown, (130, 170), interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize("kind", ["noise", "film", "slides"])
@pytest.mark.parametrize("first", [0, 3], ids=["from the start", "switched on"])
def test_a_hidden_screen_stays_hidden_behind_a_moving_head(example, tidy, kind, first):
    live, shown, lost = Filter(example), [], []
    for index in range(40):
        room, centre = ROOM.copy(), 0.68 + 0.03 * np.sin(index / 6)
        if index >= first:
            room[POSTER] = on_screen(kind, index)
        wanted, alpha = with_stand_in(tidy, centre, 0.86)
        wrong = cv2.absdiff(live.process_array(seated(room, centre), index / 30), wanted).max(2)[POSTER] > 24
        shown.append(wrong[alpha[POSTER] < 0.1].mean())
        lost.append(wrong[alpha[POSTER] > 0.9].mean())
    assert np.mean(shown) < 0.03 and max(shown[3:]) < 0.1 and max(lost) < 0.03


@pytest.mark.parametrize("operator", ["remove", "conv", "recolor"])
def test_an_object_taken_away_leaves_no_ghost(example, tidy, operator):
    live, room = Filter(adjust.use(example, poster_number(example), operator)), ROOM.copy()
    room[:280, 660:880] = tidy[:280, 660:880]
    assert error(played(live, [seated()] * 5 + [seated(room)] * 30)[-1][POSTER], room[POSTER]) < 2.5


def test_something_held_up_shows_and_something_passing_does_not(example):
    def with_card(left, top, width):
        picture = seated()
        picture[top : top + 90, left : left + width] = (20, 60, 200)
        return picture

    raised = [with_card(560, 380 - 8 * step, 240) for step in range(25)]
    held = played(Filter(example), [seated(), *raised, *raised[-1:] * 60])[-1]
    assert error(held[200:235, 715:790], (20, 60, 200)) < 4
    for result in played(
        Filter(example), [seated(), *(with_card(900 - 8 * step, 100, 50) for step in range(22))]
    ):
        assert result[POSTER][..., 0].min() > 120


def test_a_shadow_beside_the_speaker_is_room(example, green):
    pictures = []
    for step in range(20):
        shade = cv2.GaussianBlur(with_stand_in(ROOM, 0.58 + step / 300, 0.86)[1], (0, 0), 9)
        pictures.append(seated((ROOM * (1 - 0.3 * shade[..., None])).astype(np.uint8), 0.5 + step / 300))
    result, alpha = (
        played(Filter(example, background=Clip(green)), pictures)[-1],
        with_stand_in(ROOM, 0.5 + 19 / 300, 0.86)[1],
    )
    room = cv2.dilate(alpha, np.ones((17, 17))) == 0
    assert (result[room][:, 0] > 30).mean() < 0.002


def test_a_speaker_crosses_an_edit_whole_and_leaves_no_trail(example, tidy):
    centres = np.linspace(0.5, 0.82, 25)
    for centre, result in zip(
        centres, played(Filter(example), [seated(ROOM, each) for each in centres]), strict=True
    ):
        truth = Frame.from_rgb(seated(tidy, centre)).to_rgb()
        assert (cv2.absdiff(result, truth).max(2) > 24)[POSTER].mean() < 0.04


@pytest.mark.parametrize("blur", [0.15, 0.5, 1])
def test_blur_takes_no_colour_from_the_speaker(blur):
    picture, alpha = with_stand_in(np.full_like(ROOM, 128), 0.5, 0.86)
    result = Filter(blur=blur).process_array(picture)
    assert np.percentile(np.abs(result[cv2.dilate(alpha, np.ones((11, 11))) == 0] - 128.0), 99.9) <= 3
    inner = cv2.erode(alpha, np.ones((31, 31))) == 1
    assert np.array_equal(result[inner], Frame.from_rgb(picture).to_rgb()[inner])


def test_blur_is_relative_to_the_height():
    small, large = (
        Filter(blur=0.5).process_array(cv2.resize(seated(), size)) for size in ((640, 360), (1920, 1080))
    )
    assert error(small[:, :200], cv2.resize(large, (640, 360), interpolation=cv2.INTER_AREA)[:, :200]) < 1


def test_patches_have_the_cameras_grain(example):
    random = np.random.default_rng(0)
    noisy = [
        cv2.add(seated(), random.normal(0, 4, (540, 960, 1)).repeat(3, 2), dtype=cv2.CV_8U) for _ in range(40)
    ]
    flicker = np.std(played(Filter(example), noisy)[30:], 0)
    assert 0.7 < flicker[POSTER].mean() / flicker[300:400, 50:250].mean() < 1.3


def test_the_profile_that_fits_is_chosen(example):
    other = observe([OTHER_ROOM]).replace(blur=0.4)
    live = Filter([other, example])
    played(live, [seated()] * 3)
    assert live.profile is example
    played(live, [seated(OTHER_ROOM)] * 3, 3)
    assert live.profile is other


@pytest.mark.parametrize("blur", [None, 0])
def test_the_wrong_room_is_hidden_from_its_first_frame(example, blur, caplog):
    wrong = seated(OTHER_ROOM)
    for pictures in ([wrong] * 3, [seated()] * 3 + [wrong] * 3):
        for result in played(Filter(example, blur=blur), pictures)[-3:]:
            assert sharpness(result[70:240, 125:255]) < 0.1 * sharpness(wrong[70:240, 125:255])
    assert "declutter-cam calibrate" in caplog.text
    assert sharpness(Filter(blur=blur).process_array(seated())[POSTER]) < 0.1 * sharpness(ROOM[POSTER])


def test_a_saved_background_stays_in_the_wrong_room(example, green):
    profile = example.replace(background=Background(name="green.png", content=np.fromfile(green, np.uint8)))
    assert error(Filter(profile).process_array(seated(OTHER_ROOM))[:, :200], (0, 200, 0)) < 2


def test_a_video_background_loops_at_its_own_speed(tmp_path):
    first, second = (Image.new("RGB", (32, 18), colour) for colour in ("white", "black"))
    first.save(tmp_path / "a.gif", save_all=True, append_images=[second], duration=100)
    results = played(Filter(background=Clip(tmp_path / "a.gif")), [seated()] * 12)
    assert [result[0, 0, 0] > 128 for result in results] == ([True] * 3 + [False] * 3) * 2


@pytest.mark.parametrize(
    "stage",
    [
        "filter.thumbnail",
        "matte.Matte.look",
        "matte.Matte.resolve",
        "edits.LiveEdit.paint",
        "blur.blurred",
        "filter.paste_speaker",
    ],
)
def test_a_failing_stage_shows_the_placeholder_then_recovers(example, stage):
    live, frame = Filter(example, blur=0.1), Frame.from_rgb(seated())
    good = live.process(frame, 0)
    with patch(f"declutter_cam.live.{stage}", side_effect=MemoryError):
        assert np.array_equal(live.process(frame, 1).data, placeholder(frame.size).data)
    assert np.array_equal(live.process(frame, 2).data, good.data)


def test_a_missing_model_shows_the_placeholder():
    frame = Frame.from_rgb(seated())
    with patch("declutter_cam.selfie.MODEL", Path("missing.tflite")):
        assert np.array_equal(Filter(blur=0.5).process(frame).data, placeholder(frame.size).data)


@pytest.mark.parametrize("size", [(2, 2), (17, 31), (16, 900), (1000, 20)])
def test_any_size_is_filtered(example, size):
    live = Filter(example)
    assert played(live, [cv2.resize(seated(), size)] * 2)[-1].shape[1::-1] == size
    assert live.failure is None


def test_edges_have_half_the_usual_errors_and_less_flicker(data, tmp_path):
    Image.new("RGB", (128, 72), edges.BACKDROP).save(tmp_path / "plain.png")
    rows = [
        edges.errors(room, frames, tmp_path / "plain.png")[0] for _, room, frames in list(edges.scenes())[1:3]
    ]
    usual, ours = (np.mean([row[name] for row in rows], 0) for name in ("usual", "ours"))
    assert ours[0] < 0.5 * usual[0] and ours[1] < usual[1]


@pytest.mark.parametrize("name", ["signing_again", "signing_book", "signing_walk", "office"])
def test_fast_hands_and_second_speakers_survive(data, green, name):
    """Against the model run on every frame, which we skip on most."""
    pictures, _ = footage.clip_frames(name, 75)
    live, selfie = Filter(observe(pictures[::5]), background=Clip(green)), edges.UsualFilter()
    for picture, result in zip(pictures, played(live, pictures), strict=True):
        speaker = cv2.erode(selfie.alpha(picture[..., ::-1].copy()), np.ones((21, 21))) > 0.99
        assert (cv2.absdiff(result, picture).max(2)[speaker] > 60).mean() < 0.02
