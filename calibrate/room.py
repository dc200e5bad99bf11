"""Calibration from end to end: frames in, profile out."""

from collections.abc import Iterable

import numpy as np

from calibrate.contest import WORTHWHILE, Contest, Progress, within
from calibrate.fills.choices import Fills
from calibrate.heaps import grouped
from calibrate.observe import observe
from calibrate.regions import ObjectFinder
from calibrate.saliency.referee import load_referee
from calibrate.segment import Segmenter
from calibrate.survey import survey
from declutter_cam.arrays import Array, Box, window
from declutter_cam.errors import DeclutterError
from declutter_cam.profile.model import MAX_REGIONS, Profile, Region
from declutter_cam.profile.stills import edited

THRESHOLD = 0.15
DECISIVE, NOTABLE = 0.45, 0.025
"""An edit must take the first share of its object's gaze, unless it takes the second share of the room's."""
SAFE, WORTH = 0.07, 0.2
"""A fill may show. Each unit of doubt above the first must win the second share of the room's gaze."""
BESIDE_SPEAKER = 0.1
"""The doubt that is added for trimming loose hair, and for guessing at what the speaker will uncover."""


def calibrate(
    frames: Iterable[Array], threshold: float = THRESHOLD, progress: Progress = lambda *_: None
) -> Profile:
    """Find and quiet the distractors in RGB frames of one room."""
    progress("Watching the room", 0)
    found = survey(observe(frames), threshold, within(progress, 0.05, 0.4))
    progress("Continuing the room behind each object", 0.4)
    room, (objects, fills) = found.room, found.taken_in_turn()
    regions = Contest(room, objects, fills=fills).run(within(progress, 0.7, 1))
    return room.replace(regions=_no_worse(room, regions, fills))


def _no_worse(room: Profile, regions: tuple[Region, ...], fills: list[Fills]) -> tuple[Region, ...]:
    """Each operator was scored by itself. Mixed, the winners must still quiet each object, and the room."""
    if not room.speaker.any() or not any(region.edit for region in regions):
        return regions
    before, after = (
        load_referee().predict(each) for each in (room.view, edited(room.view, regions, room.speaker))
    )
    before, after = (each / each.sum() * (room.speaker == 0) for each in (before, after))

    def helps(region: Region, fill: Fills) -> bool:
        was, now = (float(each[window(region.box)][region.mask > 0].sum()) for each in (before, after))
        doubt = fill.doubt + BESIDE_SPEAKER * fill.site.unseen[fill.site.hole].any()
        gain = (was - now) / before.sum()
        if region.edit and region.edit.form == "fill" and gain < WORTH * (doubt - SAFE):
            return False
        return now < (1 - (WORTHWHILE if gain > NOTABLE else DECISIVE)) * was

    better = after.sum() < before.sum()
    return tuple(
        region if better and helps(region, fill) else region.replace(choice=None)
        for region, fill in zip(regions, fills, strict=True)
    )


def hide(profile: Profile, spots: Iterable[tuple[int, ...]], progress: Progress) -> Profile:
    """Add the objects at some points (x, y) or boxes (x, y, width, height), in the source's pixels."""
    progress("Outlining objects", 0)
    finder, objects = ObjectFinder(profile, Segmenter(profile.plate), people=True), []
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
    added = Contest(profile.replace(regions=kept), objects, asked=True).run(within(progress, 0.2, 1))
    # The user wants these hidden, so the best edit applies however little it gains.
    return profile.replace(regions=kept + tuple(region.replace(choice=region.best) for region in added))
