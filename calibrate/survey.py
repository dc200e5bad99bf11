"""Finding a room's distractors, and the order in which they can be taken away."""

from typing import NamedTuple

import cv2
import numpy as np

from calibrate import critic, heaps, masks
from calibrate.attention import distraction, empty_room_peak
from calibrate.contest import Progress
from calibrate.fills.choices import Fills
from calibrate.regions import ObjectFinder
from calibrate.sites import Cutter, in_parallel
from declutter_cam.arrays import Array
from declutter_cam.profile.model import Profile

TRIALS = (18, 9, 5)
"""How many heaps each round may try a fill on."""
MOST_GOING, MOST_STAYING = 9, 3
RUNNERS_UP = 0.65
"""The share of the threshold that counts at the second look, when less is left to compete with the face."""


class Survey(NamedTuple):
    room: Profile
    """With its saliency scale set."""
    objects: list[Array]
    """Each region's mask, in the order in which they are painted."""
    fills: list[Fills]


def survey(room: Profile, threshold: float, progress: Progress, *, photo: bool = False) -> Survey:
    progress("Predicting where eyes go", 0)
    if not room.speaker.any():
        room = room.replace(peak=empty_room_peak(room.view))
    finder = ObjectFinder(room, photo=photo)
    progress("Outlining objects", 0.05)
    saliency = distraction(room, room.view, finder.size)
    distractors = finder.salient(saliency, threshold, prompts=22)
    if not distractors:
        return Survey(room, [], [])
    # With the strongest distractors gone, the eye moves on. A rough fill is enough to see where to.
    progress("Looking again", 0.35)
    small = cv2.resize(room.view, finder.size, interpolation=cv2.INTER_AREA)
    gone = masks.coverage(masks.widened(np.any(distractors, 0), room.size[1] / 100), finder.size) > 0
    cleared = cv2.inpaint(small, gone.astype(np.uint8), 3, cv2.INPAINT_TELEA)
    room_now = room if room.speaker.any() else room.replace(peak=empty_room_peak(cleared))
    afterwards = distraction(room_now, cleared, finder.size)
    distractors += finder.salient(afterwards, threshold, prompts=8)
    # An edit at a speaker's outline is the likeliest to show, so a faint distractor is not worth one.
    beside = masks.widened(room.speaker > 0, room.size[1] / 20)
    faint = finder.salient(afterwards, RUNNERS_UP * threshold, prompts=6)
    distractors += [mask for mask in faint if not (mask & beside).any()]
    scraps, bystanders = finder.neighbours(saliency, prompts=10)
    room = finder.uncovered(distractors + scraps)

    progress("Continuing the room behind each object", 0.55)
    cutter = Cutter(room, distractors + scraps + bystanders)
    weights = cv2.resize(saliency, room.size) ** 2
    finds = [heaps.Find(mask, float(weights[mask].sum() ** 0.75)) for mask in distractors]
    finds += [heaps.Find(mask, 0) for mask in scraps]
    objects: list[Array] = []
    fills: list[Fills] = []
    # What could not go while its neighbour stood there often can once that has gone.
    for trials in TRIALS:
        going = heaps.removable(finds, cutter, trials)[: MOST_GOING - len(objects)]
        for heap, each in zip(going, in_parallel(cutter.thorough, map(heaps.union, going)), strict=True):
            if each.doubt < critic.LIMIT:
                objects.append(heaps.union(heap))
                fills.append(each)
                cutter.take_away(objects[-1], each.ranked[0])
                finds = [find for find in finds if find not in heap and not find.inside(objects[-1])]
        if not going:
            break
    staying = heaps.repaintable(finds, room.plate)[:MOST_STAYING]
    return Survey(room, objects + staying, fills + in_parallel(cutter.thorough, staying))
