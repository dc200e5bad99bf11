"""The method on one photo, at the photo's own size."""

import cv2
import numpy as np

from calibrate import masks
from calibrate.contest import Contest, Progress, within
from calibrate.observe import check_large_enough, observe
from calibrate.operators import all_operators
from calibrate.room import THRESHOLD
from calibrate.survey import survey
from declutter_cam.arrays import Array, size_of
from declutter_cam.errors import DeclutterError
from declutter_cam.profile.model import Profile

MOST_PARTS = 24
"""A mask's smaller parts past this number are edited together."""


def edit_photo(
    photo: Array, mask: Array | None, operator: str | None, target: Array, progress: Progress
) -> Profile:
    """The photo with its edits as regions. `mask` and `target` are maps in 0..1; `target` has any size."""
    if operator and operator not in all_operators():
        raise DeclutterError(f"{operator!r} is not an operator. Give auto, {', '.join(all_operators())}.")
    size = size_of(photo)
    check_large_enough(size)
    nobody = np.zeros(photo.shape[:2], np.uint8)
    room = Profile(source_size=size, view=photo, plate=photo, speaker=nobody, seen=~nobody)
    if mask is not None:
        objects = _separated(mask > mask.max() / 2)
    else:
        found = survey(observe([photo]), THRESHOLD, within(progress, 0.05, 0.3), people=True)
        small = found.room
        speaker, seen = (
            cv2.resize(each, size, interpolation=cv2.INTER_NEAREST) for each in (small.speaker, small.seen)
        )
        room = room.replace(speaker=speaker, seen=seen, peak=small.peak)
        objects = [masks.coverage(each, size) > 0.5 for each in found.taken_at_once()]
        if (wanted := (cv2.resize(target, size) > 0.5) & (speaker == 0)).any():
            objects = [each for each in objects if not (each & wanted).any()] + _separated(wanted)
    regions = Contest(room, objects, target, exact=mask is not None, asked=mask is not None).run(
        within(progress, 0.3, 1), operator
    )
    return room.replace(regions=regions)


def _separated(mask: Array) -> list[Array]:
    if not mask.any() or mask.mean() > 0.98:
        raise DeclutterError(
            f"The mask marks {'all' if mask.any() else 'none'} of the picture. "
            "Paint what to edit white, on black."
        )
    found = masks.parts(mask, most=MOST_PARTS)
    found[-1] = mask & ~np.any([np.zeros_like(mask), *found[:-1]], 0)
    return found
