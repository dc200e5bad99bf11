"""Surfaces continued through a hole, and which objects go together."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibrate import heaps
from calibrate.demo import empty_room
from calibrate.fills.choices import Fills, with_grain
from calibrate.site import Site
from calibrate.sites import Cutter
from declutter_cam import Profile
from declutter_cam.arrays import window

SHAPE = (240, 320)
NOBODY = np.zeros(SHAPE, bool)
WALL, TABLE, DOOR = (215, 205, 190), (95, 60, 40), (60, 110, 150)


def drawn(*surfaces):
    """Polygons on a wall, with a lens's slight blur."""
    large = np.full((4 * SHAPE[0], 4 * SHAPE[1], 3), WALL, np.uint8)
    for colour, corners in surfaces:
        cv2.fillConvexPoly(large, np.rint(4 * np.array(corners)).astype(np.int32), colour)
    return cv2.GaussianBlur(cv2.resize(large, SHAPE[::-1], interpolation=cv2.INTER_AREA), (0, 0), 0.7)


def box_mask(box, shape=SHAPE):
    mask = np.zeros(shape, bool)
    mask[window(box)] = True
    return mask


def wrong_share(clean, name="planes"):
    """Of the hole, after a red box in front of `clean` is taken away."""
    mask = box_mask((130, 90, 60, 60))
    site = Site(
        np.where(mask[..., None], np.uint8([220, 30, 30]), clean), mask, mask, ~NOBODY, NOBODY, margin="rim"
    )
    error = np.abs(Fills(site).made(name).image * 255 - clean[window(site.box)]).max(2)
    return (error[site.hole] > 30).mean()


@settings(max_examples=12)
@given(st.floats(-0.8, 0.8), st.floats(-15, 15))
def test_an_edge_at_any_slant_is_joined_up(slope, offset):
    left, right = 120 + offset - 160 * slope, 120 + offset + 160 * slope
    assert wrong_share(drawn((TABLE, [(0, left), (320, right), (320, 400), (0, 400)]))) < 0.02


@pytest.mark.parametrize(
    "surfaces",
    [
        [(TABLE, [(0, 150), (165, 115), (260, 240), (0, 240)])],
        [
            (DOOR, [(155, 0), (320, 0), (320, 240), (155, 240)]),
            (TABLE, [(0, 130), (320, 115), (320, 240), (0, 240)]),
        ],
    ],
    ids=["a table's corner", "a door behind a table"],
)
def test_hidden_corners_and_junctions_are_rebuilt(surfaces):
    assert wrong_share(drawn(*surfaces)) < 0.03
    assert wrong_share(drawn(*surfaces), "smooth") > 0.3


def test_grain_matches_the_sensor_and_not_a_pattern_nearby():
    noise = np.random.default_rng(0).normal(0, 2, (*SHAPE, 1))
    picture = np.full((*SHAPE, 3), 128.0) + noise
    picture[:, :150] += 60 * (np.indices((240, 150)).sum(0) // 2 % 2)[..., None]
    mask = box_mask((130, 90, 60, 60))
    site = Site(picture.astype(np.uint8), mask, mask, ~NOBODY, NOBODY, margin="rim")
    grain = with_grain(site, np.full(site.full.shape, 0.5, np.float32))[site.full_mask]
    assert 0.4 < 255 * grain.std() < 2


@given(
    st.lists(st.tuples(st.integers(0, 290), st.integers(0, 210), st.integers(4, 30)), min_size=1, max_size=6)
)
def test_groups_hold_each_object_once_and_never_part_two_that_overlap(squares):
    objects = [box_mask((x, y, side, side)) for x, y, side in squares]
    groups = heaps.grouped(objects)
    assert sorted(index for group in groups for index in group) == list(range(len(objects)))
    assert np.sum([np.any([objects[index] for index in group], 0) for group in groups], 0).max() == 1


def test_things_that_lean_on_each_other_go_together_and_a_far_one_alone():
    picture, boxes = drawn((TABLE, [(0, 150), (320, 140), (320, 240), (0, 240)])), []
    for x, colour in ((60, (220, 30, 30)), (85, (30, 160, 60)), (230, (250, 220, 60))):
        boxes.append((x, 115, 25, 50))
        picture[window(boxes[-1])] = colour
    nobody = NOBODY.astype(np.uint8)
    room = Profile(source_size=(320, 240), view=picture, plate=picture, speaker=nobody, seen=~nobody)
    finds = [heaps.Find(box_mask(box), gaze) for box, gaze in zip(boxes, (3, 0, 1), strict=True)]
    going = heaps.removable(finds, Cutter(room, [find.mask for find in finds]), trials=10)
    assert [set(heap) for heap in going] == [set(finds[:2]), {finds[2]}]


def test_a_later_fill_spares_an_object_that_the_user_may_bring_back():
    picture = empty_room()
    nobody = np.zeros(picture.shape[:2], np.uint8)
    first, second = box_mask((400, 60, 40, 60), nobody.shape), box_mask((448, 60, 40, 60), nobody.shape)
    picture[first | second] = (220, 30, 30)
    room = Profile(source_size=(960, 540), view=picture, plate=picture, speaker=nobody, seen=~nobody)
    cutter = Cutter(room, [first, second])
    cutter.in_turn([first])
    site = cutter.site(second, "wide")
    assert not site.hole_alpha[first[window(site.box)]].any()
    assert np.ptp(site.full[first[window(site.box)]], axis=1).max() < 60


def test_a_plant_does_not_keep_its_neighbour_from_being_repainted():
    picture, plant, vase = drawn(), box_mask((60, 100, 40, 40)), box_mask((100, 100, 30, 40))
    picture[plant], picture[vase] = (60, 120, 40), (220, 30, 30)
    nobody = NOBODY.astype(np.uint8)
    room = Profile(source_size=(320, 240), view=picture, plate=picture, speaker=nobody, seen=~nobody)
    assert np.array_equal(heaps.repaintable([heaps.Find(plant, 5), heaps.Find(vase, 1)], room), [vase, plant])
