"""Attention maps from a reference video (section 3.2).

People watching a video look at what moves, which a model of still pictures cannot know. The paper uses
TASED-Net; here the referee's map is mixed with the motion that stands out from the camera's own.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from calibrate.gazefusion.maps import peaked
from calibrate.saliency.referee import load_referee
from calibrate.tensors import to_bytes
from declutter_cam.arrays import Array, Size
from declutter_cam.media.video import Clip

FLOW_SIZE = (256, 144)
FLOW_ERROR = 0.15
NOTICED_SPEED = 0.03
"""In picture widths a second: the speed at which motion gets half of the most that it can get."""
MOST_MOTION = 0.75
"""The share of gaze that fast motion takes from the still picture's map."""


def optical_flow(first: Array, second: Array) -> Array:
    """Where each pixel of one grey picture has gone in the next."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow: Array = finder.calc(first, second, np.zeros((*first.shape, 2), np.float32))
    return flow


def _changed(first: Array, second: Array, camera: Array) -> Array:
    undo = np.column_stack([np.eye(2), -camera])
    steadied = cv2.warpAffine(first, undo, FLOW_SIZE, dst=second.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    return cv2.dilate(cv2.absdiff(steadied, second), np.ones((5, 5))) > 10


def with_motion(still: Array, before: Array, after: Array, interval: float) -> Array:
    """The map `still` of RGB `after`, as seen `interval` seconds after `before`."""
    first, second = (
        cv2.cvtColor(cv2.resize(rgb, FLOW_SIZE, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY)
        for rgb in (before, after)
    )
    flow = optical_flow(second, first)
    # Flow is only measured on edges. Over plain surfaces it is a guess, and nothing is seen to move.
    edges = cv2.morphologyEx(second, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 10
    guesses = [np.zeros(2), *([np.median(flow[edges], 0)] if edges.any() else [])]
    # A moving thing can hold most of the edges. The camera's true motion leaves change in the fewest places.
    camera, changed = min(
        ((guess, _changed(first, second, guess)) for guess in guesses),
        key=lambda each: each[1].any(0).mean() + each[1].any(1).mean(),
    )
    speed = (
        np.maximum(np.linalg.norm(flow - camera, axis=2) - FLOW_ERROR, 0)
        * changed
        / (FLOW_SIZE[0] * interval)
    )
    speed = cv2.resize(cv2.GaussianBlur(speed, (0, 0), 6), still.shape[::-1], interpolation=cv2.INTER_AREA)
    share = MOST_MOTION * speed.max() / (speed.max() + NOTICED_SPEED)
    moving = speed * (0.25 + still)
    return peaked(((1 - share) * still / still.sum() + share * moving / (moving.sum() + 1e-9)) * still.size)


def map_shifts(maps: list[Array]) -> list[Array]:
    """For each map, where its spots were in the first: (H, W, 2) offsets, in shares of the picture."""
    greys = [cv2.resize(to_bytes(np.sqrt(each)), (96, 96)) for each in maps]
    return [cv2.GaussianBlur(optical_flow(each, greys[0]), (0, 0), 3) / 96 for each in greys]


def from_video(clip: Clip, moments: Array, size: Size) -> Iterator[Array]:
    """The map at each of the rising `moments`, in seconds. A short clip repeats."""
    frames = clip.looped()
    before, after = next(frames), next(frames)
    for moment in moments:
        while after[0] < moment:
            before, after = after, next(frames)
        earlier, later = (frame.to_rgb() for _, frame in (before, after))
        yield with_motion(load_referee().predict(later, size), earlier, later, after[0] - before[0])
