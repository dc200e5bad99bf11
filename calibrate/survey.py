"""Finding a room's distractors, and the order in which they can be taken away."""

from typing import NamedTuple

import cv2
import numpy as np

from calibrate import critic, heaps, masks
from calibrate.attention import distraction, empty_room_peak
from calibrate.contest import Progress
from calibrate.fills.choices import Fills
from calibrate.regions import ObjectFinder
from calibrate.segment import Segmenter
from calibrate.sites import Cutter
from calibrate.speakers import missed_limbs, with_objects_uncovered, without_false_speakers
from calibrate.threads import in_parallel
from declutter_cam.arrays import Array
from declutter_cam.profile.model import Profile

TRIALS = (14, 8, 4)
"""How many heaps each round may try a fill on."""
MOST_GOING, MOST_STAYING = 9, 3
RUNNERS_UP = 0.65
"""The share of the threshold that counts at the second look, when less is left to compete with the face."""


class Survey(NamedTuple):
    room: Profile
    """With its saliency scale set."""
    finds: list[heaps.Find]
    bystanders: list[Array]
    """Things that no fill may cut into."""
    limbs: Array | None = None

    def _cutter(self) -> Cutter:
        return Cutter(self.room, [*(find.mask for find in self.finds), *self.bystanders], limbs=self.limbs)

    def taken_in_turn(self) -> tuple[list[Array], list[Fills]]:
        """Each region's mask and fills, in the order in which they are painted.

        What could not go while its neighbour stood there often can once that has gone.
        """
        objects: list[Array] = []
        fills: list[Fills] = []
        if not (finds := self.finds):
            return objects, fills
        cutter = self._cutter()
        for trials in TRIALS:
            going = heaps.removable(finds, cutter, trials)[: MOST_GOING - len(objects)]
            for heap, each in zip(going, cutter.in_turn([*map(heaps.union, going)]), strict=True):
                if each.doubt < critic.LIMIT:
                    objects.append(heaps.union(heap))
                    fills.append(each)
                    finds = [find for find in finds if find not in heap and not find.inside(objects[-1])]
            if not going:
                break
        staying = heaps.repaintable(finds, self.room)[:MOST_STAYING]
        return objects + staying, fills + in_parallel(cutter.brief, staying)

    def taken_at_once(self) -> list[Array]:
        """Each region's mask, for fills that are yet to be made at another size."""
        if not self.finds:
            return []
        going = heaps.removable(self.finds, self._cutter(), TRIALS[1])[: MOST_GOING - MOST_STAYING]
        left = [find for find in self.finds if not any(find.inside(heaps.union(heap)) for heap in going)]
        return [*map(heaps.union, going), *heaps.repaintable(left, self.room)[:MOST_STAYING]]


def survey(room: Profile, threshold: float, progress: Progress, *, people: bool = False) -> Survey:
    segmenter = Segmenter(room.plate)
    room = without_false_speakers(room, segmenter)
    progress("Predicting where eyes go", 0)
    if not room.speaker.any():
        room = room.replace(peak=empty_room_peak(room.view))
    finder = ObjectFinder(room, segmenter, people=people)
    progress("Outlining objects", 0.1)
    saliency = distraction(room, room.view, finder.size)
    distractors = finder.salient(saliency, threshold, prompts=22)
    if not distractors:
        return Survey(room, [], [])
    # With the strongest distractors gone, the eye moves on. A rough fill is enough to see where to.
    progress("Looking again", 0.7)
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
    room, objects = with_objects_uncovered(room, distractors + scraps, finder.outlined(), segmenter)
    weights = cv2.resize(saliency, room.size) ** 2
    gazes = [float(weights[mask].sum() ** 0.75) for mask in distractors] + [0] * len(scraps)
    limbs = missed_limbs(room, np.any(objects, 0), segmenter)
    return Survey(room, list(map(heaps.Find, objects, gazes)), bystanders, limbs)
