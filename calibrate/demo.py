"""The built-in scene, and the real calibration and filter run on it."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

from calibrate.attention import STAND_IN, with_stand_in
from calibrate.contest import Progress, within
from calibrate.room import calibrate
from declutter_cam.arrays import Array, Box, window
from declutter_cam.frame import Frame
from declutter_cam.live.filter import Filter
from declutter_cam.media.pictures import read_picture
from declutter_cam.media.sampling import sample
from declutter_cam.media.video import video_writer
from declutter_cam.profile.model import Profile

SIZE = (960, 540)
RATE, SECONDS = 25, 5


def _hang(room: Array, box: Box, pixels: Array | tuple[int, int, int]) -> None:
    """Put something flat in front of the wall, with its shadow."""
    shadow = np.zeros(room.shape[:2], np.float32)
    shadow[window((box[0] + 4, box[1] + 5, *box[2:]))] = 0.3
    room *= 1 - cv2.GaussianBlur(shadow, (0, 0), 4)[..., None]
    room[window(box)] = pixels


def empty_room() -> Array:
    """A panelled wall with a photo of a cat, a loud poster and a shelf of books."""
    room = np.full((SIZE[1], SIZE[0], 3), (206, 200, 186), np.float32)
    room[420:] = (122, 138, 132)
    for x in range(30, SIZE[0], 75):
        room[420:, x : x + 2] *= 0.88
    _hang(room, (0, 410, SIZE[0], 12), (226, 223, 214))
    _hang(room, (70, 95, 214, 154), (70, 48, 34))
    room[window((80, 105, 194, 134))] = cv2.resize(read_picture(STAND_IN.with_name("cat.jpg")), (194, 134))
    poster = np.full((170, 130, 3), (215, 30, 40), np.uint8)
    for line, word in enumerate(("BIG", "SALE", "NOW!")):
        cv2.putText(
            poster, word, (14, 52 + 46 * line), cv2.FONT_HERSHEY_DUPLEX, 1.3, (255, 225, 40), 3, cv2.LINE_AA
        )
    _hang(room, (705, 70, 130, 170), poster)
    for index, (height, tone) in enumerate(((52, 150), (58, 172), (49, 138), (55, 165))):
        _hang(room, (850 + 15 * index, 350 - height, 14, height), (tone + 12, tone + 4, tone - 10))
    _hang(room, (790, 350, 170, 9), (160, 134, 104))
    rows, columns = np.indices(room.shape[:2])
    daylight = 1.06 - 0.24 * np.hypot(columns - 330, rows - 120) / 700
    return np.asarray(np.clip(cv2.GaussianBlur(room, (0, 0), 0.6) * daylight[..., None], 0, 255), np.uint8)


def frames() -> Iterator[tuple[float, Frame]]:
    """The speaker sways far enough to pass in front of the poster. The camera has a little noise."""
    room, random = empty_room(), np.random.default_rng(0)
    for index in range(RATE * SECONDS):
        centre = 0.52 + 0.17 * np.sin(2 * np.pi * index / (RATE * SECONDS)) ** 3
        frame = Frame.from_rgb(with_stand_in(room, centre, 0.86)[0])
        cv2.add(frame.y, 1.2 * random.standard_normal(frame.y.shape, np.float32), frame.y, dtype=cv2.CV_8U)
        yield index / RATE, frame


def run_demo(video: Path, progress: Progress) -> Profile:
    """Write the scene before and after, side by side, and return its profile."""
    profile = calibrate(sample(frames(), SECONDS), progress=within(progress, 0, 0.85))
    live = Filter(profile)
    with video_writer(video, (2 * SIZE[0], SIZE[1]), Fraction(RATE)) as write:
        for seconds, before in frames():
            progress("Filtering", 0.85 + 0.15 * seconds / SECONDS)
            pairs = zip(before.planes, live.process(before, seconds).planes, strict=True)
            write(Frame.from_planes(*(np.hstack(pair) for pair in pairs)), seconds)
        if live.failure:
            raise live.failure
    return profile
