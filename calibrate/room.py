"""Calibration from end to end: frames in, profile out."""

from collections.abc import Iterable

import cv2
import numpy as np

from calibrate import masks
from calibrate.attention import Judge, distraction, empty_room_peak
from calibrate.contest import WORTHWHILE, Contest, Progress
from calibrate.observe import observe
from calibrate.regions import ObjectFinder
from calibrate.sites import arranged, grouped
from declutter_cam.arrays import Array, Box, window
from declutter_cam.errors import DeclutterError
from declutter_cam.profile.model import MAX_REGIONS, Profile, Region
from declutter_cam.profile.stills import edited

THRESHOLD = 0.15
MOST_REGIONS = 8


def within(progress: Progress, start: float, end: float) -> Progress:
    return lambda doing, share: progress(doing, start + share * (end - start))


def calibrate(
    frames: Iterable[Array], threshold: float = THRESHOLD, progress: Progress = lambda *_: None
) -> Profile:
    """Find and quiet the distractors in RGB frames of one room."""
    progress("Watching the room", 0)
    room, objects = survey(observe(frames), threshold, within(progress, 0.1, 0.4))
    regions = Contest(room, objects).run(within(progress, 0.4, 1))
    return room.replace(regions=_no_worse(room, regions))


def survey(room: Profile, threshold: float, progress: Progress) -> tuple[Profile, list[Array]]:
    """The room with its saliency scale set, and its distractors, strongest first."""
    progress("Predicting where eyes go", 0)
    if not room.speaker.any():
        room = room.replace(peak=empty_room_peak(room.view))
    finder = ObjectFinder(room)
    progress("Outlining objects", 0.3)
    objects = finder.salient(distraction(room, room.view, finder.size), threshold, prompts=16)
    if objects:
        # With the strongest distractors gone, the eye moves on. A rough fill is enough to see where to.
        progress("Looking again", 0.8)
        small = cv2.resize(room.view, finder.size, interpolation=cv2.INTER_AREA)
        gone = masks.coverage(masks.widened(np.any(objects, 0), room.size[1] / 100), finder.size) > 0
        cleared = cv2.inpaint(small, gone.astype(np.uint8), 3, cv2.INPAINT_TELEA)
        room_now = room if room.speaker.any() else room.replace(peak=empty_room_peak(cleared))
        objects += finder.salient(distraction(room_now, cleared, finder.size), threshold, prompts=6)
    return room, arranged(room, objects)[:MOST_REGIONS]


def _no_worse(room: Profile, regions: tuple[Region, ...]) -> tuple[Region, ...]:
    """Edits are scored a few at a time. Together they must still quiet each object, and the room."""
    if not room.speaker.any() or not any(region.edit for region in regions):
        return regions
    judge = Judge(room.view)
    after = judge.after(edited(room.view, regions, room.speaker), judge.area(room.speaker == 0))

    def helps(region: Region) -> bool:
        mask = np.zeros(room.seen.shape, bool)
        mask[window(region.box)] = region.mask > 0
        area = judge.area(mask & (room.speaker == 0))
        return judge.mean(after, area) < (1 - WORTHWHILE) * judge.mean(judge.before, area)

    better = after.sum() < judge.before.sum()
    return tuple(region if better and helps(region) else region.replace(choice=None) for region in regions)


def hide(profile: Profile, spots: Iterable[tuple[int, ...]], progress: Progress) -> Profile:
    """Add the objects at some points (x, y) or boxes (x, y, width, height), in the source's pixels."""
    progress("Outlining objects", 0)
    finder, objects = ObjectFinder(profile), []
    for spot in spots:
        x, y, *extent = (round(value * profile.size[0] / profile.source_size[0]) for value in spot)
        box: Box = (x, y, *extent) if extent else (x, y, 1, 1)  # type: ignore[assignment]
        mask = finder.boxed(box) if extent else finder.pointed_at(x, y)
        if not (mask & (profile.speaker == 0)).any():
            raise DeclutterError(f"There is only the speaker at {spot}. Point at an object in the room.")
        objects.append(mask)
    objects = [np.any([objects[index] for index in group], 0) for group in grouped(objects)]
    touched = np.any(objects, 0)
    # A region that the new one swallows is replaced by it.
    kept = tuple(each for each in profile.regions if touched[window(each.box)][each.mask > 0].mean() < 0.6)
    if len(kept) + len(objects) > MAX_REGIONS:
        raise DeclutterError(
            f"A profile holds at most {MAX_REGIONS} regions. Calibrate again to start afresh."
        )
    added = Contest(profile.replace(regions=kept), objects).run(within(progress, 0.2, 1))
    # The user wants these hidden, so the best edit applies however little it gains.
    return profile.replace(regions=kept + tuple(region.replace(choice=region.best) for region in added))
