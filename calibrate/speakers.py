"""Corrections to the selfie model's idea of who is in the picture, by the larger models."""

import numpy as np

from calibrate import kinds, masks
from calibrate.regions import working_size
from calibrate.segment import Outline, Segmenter
from declutter_cam.arrays import Array, grow
from declutter_cam.profile.model import Profile

NECK, ARMS = 8, 40
NOBODY = 0.05
"""Below this chance of being a person, a lesser figure is taken for part of the room."""


def _figures(room: Profile) -> list[Array]:
    """At the working size, largest first."""
    return masks.parts(masks.coverage(room.speaker > 0, working_size(room.size)) > 0.5, 20)


def _outline(figure: Array, segmenter: Segmenter, arms: int = 0) -> Outline:
    size = (figure.shape[1], len(figure))
    _, top, _, height = box = masks.bounds(figure)
    left, _, width, _ = grow(box, arms, size)
    answers = segmenter.within((left, top, width, height), size)
    return max(answers, key=lambda each: masks.overlap(each.mask(size), figure))


def _as_room(room: Profile, area: Array) -> Profile:
    return room.replace(speaker=room.speaker * ~area, seen=room.seen | area * np.uint8(255))


def without_false_speakers(room: Profile, segmenter: Segmenter) -> Profile:
    """A skin-coloured table or a soft toy can pass for a second speaker."""
    small = masks.coverage(room.speaker > 0, working_size(room.size)) > 0.5
    # It may hang on to the real one by a thin neck.
    figures = [masks.widened(core, NECK + 2) & small for core in masks.parts(masks.narrowed(small, NECK), 10)]
    false = [
        figure
        for figure in figures[1:]
        if kinds.chances(room.plate, figure, _outline(figure, segmenter))["person"] < NOBODY
    ]
    if not false:
        return room
    real = np.any([figure for figure in figures if not any(figure is each for each in false)], 0)
    nearer = masks.distance_to(np.any(false, 0)) < masks.distance_to(real)
    around = masks.coverage(masks.widened(np.any(false, 0), 4 * NECK) & nearer, room.size) > 0.5
    return _as_room(room, around)


def missed_limbs(room: Profile, objects: Array, segmenter: Segmenter) -> Array:
    """What belongs to a speaker and yet passed for room, such as a forearm along the picture's edge."""
    unseen, whole = room.seen == 0, np.zeros(room.seen.shape, bool)
    for figure in _figures(room):
        outline = _outline(figure, segmenter, ARMS)
        if masks.overlap(outline.mask(working_size(room.size)), figure) > 0.85:
            whole |= masks.tidy(outline.mask(room.size))
    beyond = whole & ~unseen & ~objects
    return masks.touching(beyond, ~masks.widened(unseen | objects, room.size[1] / 100)) & masks.touching(
        whole | unseen, unseen
    )


def with_objects_uncovered(
    room: Profile, objects: list[Array], whole: Array, segmenter: Segmenter
) -> tuple[Profile, list[Array]]:
    """Give `objects` back what the speakers' coarse outline took of their `whole` outlines.

    Otherwise a scrap of a hidden object would cling to the speaker.
    """
    if not (whole & (room.seen == 0)).any():
        return room, objects
    reach = room.size[1] / 30
    person = masks.narrowed(room.speaker > 0, reach)
    for figure in _figures(room):
        outline = _outline(figure, segmenter)
        sure = masks.overlap(outline.mask(working_size(room.size)), figure) > 0.85
        person |= masks.widened(outline.mask(room.size), 1) if sure else masks.coverage(figure, room.size) > 0
    taken = whole & (room.seen == 0) & ~person
    objects = [masks.touching(taken | mask, mask) & masks.widened(mask, reach) for mask in objects]
    return _as_room(room, taken & np.any(objects, 0)), objects
