"""What is taken for an object or a speaker, in pictures that the classifier was not fitted on."""

import numpy as np
import pytest

from benchmarks import footage
from calibrate import kinds, masks
from calibrate.observe import observe
from calibrate.regions import working_size
from calibrate.segment import Segmenter
from calibrate.speakers import missed_limbs, with_objects_uncovered, without_false_speakers
from declutter_cam.arrays import window


@pytest.fixture(scope="module")
def segmenter(example):
    return Segmenter(example.view)


@pytest.mark.parametrize(
    ("box", "kind"),
    [((705, 70, 130, 170), "thing"), ((330, 75, 300, 465), "person"), ((0, 400, 280, 140), "room")],
)
def test_outlines_are_sorted_by_kind(example, segmenter, box, kind):
    outline = max(segmenter.within(box, example.size), key=lambda each: each.quality)
    chances = kinds.chances(example.view, masks.tidy(outline.mask(working_size(example.size))), outline)
    assert max(chances, key=chances.get) == kind


def test_an_object_gets_back_what_a_loose_matte_took_and_the_speaker_loses_nothing(example, segmenter):
    person = example.speaker > 0
    loose = masks.widened(person, 12)
    room = example.replace(speaker=loose * np.uint8(255), seen=~loose * np.uint8(255))
    whole = np.zeros_like(person)
    whole[window((480, 150, 250, 100))] = True
    room, (mask,) = with_objects_uncovered(room, [whole & ~loose], whole, segmenter)
    assert mask[whole & loose & ~masks.widened(person, 6)].mean() > 0.8
    assert room.seen[mask].all() and not room.speaker[mask].any()
    assert room.speaker[masks.narrowed(person, 4)].all()


def test_a_skin_coloured_table_is_no_speaker(data):
    picture, alpha = footage.seated(
        footage.room_picture("flat_001225"), next(footage.keyed_speaker()), 0.27, 0.58
    )
    room, table = observe([picture]), np.s_[500:, 700:1000]
    assert room.speaker[table].any()
    room = without_false_speakers(room, Segmenter(room.plate))
    assert not room.speaker[table].any() and room.seen[table].all()
    assert (room.speaker[alpha > 0.99] > 0).mean() > 0.9


def test_a_second_speaker_stays_one(data):
    picture = footage.seated(footage.room_picture("living"), next(footage.keyed_speaker()), 0.25, 0.6)[0]
    room = observe([footage.seated(picture, next(footage.dancer(10, 1)), 0.75, 0.9)[0]])
    assert len(masks.parts(room.speaker > 0, 0.01 * room.speaker.size)) == 2
    assert without_false_speakers(room, Segmenter(room.plate)) is room


def test_a_limb_that_the_matte_missed_is_kept_from_fills(example, segmenter):
    person = example.speaker > 0
    shoulder = person & (np.indices(person.shape)[1] < masks.bounds(person)[0] + 35)
    known = (person & ~shoulder) * np.uint8(255)
    limbs = missed_limbs(example.replace(speaker=known, seen=~known), np.zeros_like(person), segmenter)
    assert limbs[shoulder].mean() > 0.7
    assert not limbs[~masks.widened(person, 12)].any()
