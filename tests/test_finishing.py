"""What is done around a fill: stains, leftovers, thin lines, neighbours, and what the room must not lose."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data as samples

from calibrate import critic, masks
from calibrate.contest import Contest
from calibrate.fills import patches
from calibrate.fills.choices import Fills
from calibrate.fills.joints import missing_joints
from calibrate.fills.leftovers import leftovers
from calibrate.fills.light import evened
from calibrate.losses import losses
from calibrate.site import Site
from declutter_cam import Profile
from declutter_cam.arrays import window
from declutter_cam.profile.stills import edited

SHAPE = (540, 720)
NOBODY = np.zeros(SHAPE, bool)
BOX, RED = (320, 220, 80, 80), (220, 30, 30)


def box_mask(box):
    mask = NOBODY.copy()
    mask[window(box)] = True
    return mask


def wall():
    return np.full((*SHAPE, 3), (200, 195, 185), np.uint8)


def shaded(picture, mask, depth, width):
    shadow = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), width)
    return (picture * (1 - depth * shadow)[..., None]).astype(np.uint8)


def site_for(picture, margin="rim", **options):
    mask = box_mask(BOX)
    return Site(
        np.where(mask[..., None], np.uint8(RED), picture),
        mask,
        mask,
        ~NOBODY,
        NOBODY,
        margin=margin,
        **options,
    )


def test_a_soft_shadow_goes_under_a_veil_and_a_line_through_it_stays():
    picture = shaded(wall(), box_mask(BOX), 0.3, 16)
    picture[:, 417:419] = 60
    site = site_for(picture)
    fill = Fills(site).smooth.at_full_size()
    values, alpha = evened(site, fill)
    plain, result = (
        255 * each * weight[..., None] + site.full * (1 - weight[..., None])
        for each, weight in ((fill, site.hole_alpha), (values, alpha))
    )
    line = 417 - site.box[0]
    assert (
        np.abs(result - wall()[0, 0])[:, : line - 15].max()
        < 0.5 * np.abs(plain - wall()[0, 0])[:, : line - 15].max()
    )
    assert result[:, line].max() < 75
    assert np.percentile(alpha[(alpha > 0) & (site.hole_alpha == 0)], 90) < 0.5


def test_a_drawn_mask_keeps_the_light_around_it():
    site = site_for(shaded(wall(), box_mask(BOX), 0.3, 16), exact=True)
    _, alpha = evened(site, Fills(site).smooth.at_full_size())
    assert not alpha[~masks.widened(site.full_mask, 6)].any()


def test_a_fill_does_not_bring_back_the_rim_of_its_neighbour():
    first, second = box_mask((200, 200, 80, 100)), box_mask((325, 220, 80, 100))
    picture = shaded(wall(), first | second, 0.25, 14)
    picture[masks.widened(first | second, 2)] = 90
    picture[first | second] = RED
    nobody = NOBODY.astype(np.uint8)
    room = Profile(source_size=SHAPE[::-1], view=picture, plate=picture, speaker=nobody, seen=~nobody)
    result = edited(picture, Contest(room, [first, second]).run(lambda *_: None, "remove"))
    assert cv2.absdiff(result, wall()).max() < 12


@pytest.mark.parametrize(("top", "taken"), [(190, True), (0, False)], ids=["a hook", "a pipe"])
def test_a_mark_goes_with_the_object_only_if_it_leads_nowhere(top, taken):
    picture = wall()
    picture[top:220, 358:361] = 70
    site = site_for(picture)
    more = leftovers(site, Fills(site).smooth.image)
    assert more[200 - site.box[1], 359 - site.box[0]] == taken


@settings(max_examples=10)
@given(st.floats(-0.5, 0.5), st.integers(-20, 20))
def test_a_joint_between_tiles_is_drawn_on(slope, offset):
    clean = wall()
    ends = [(x, round(260 + offset + slope * (x - 360))) for x in (0, 720)]
    cv2.line(clean, *ends, (150, 145, 140), 1, cv2.LINE_AA)
    site = site_for(clean)
    filled, truth = Fills(site).smooth.image, clean[window(site.box)] / 255
    core = masks.narrowed(site.hole, 8)
    before, after = (
        np.square(each - truth)[core].sum()
        for each in (filled, filled + missing_joints(filled, site.hole, site.source))
    )
    assert after < 0.5 * before


def test_a_line_that_ends_at_the_object_is_not_drawn_on():
    picture = wall()
    picture[260, :360] = 150
    site = site_for(picture)
    assert not missing_joints(Fills(site).smooth.image, site.hole, site.source).any()


def test_a_soft_copy_gets_its_texture_back():
    site = site_for(cv2.cvtColor(np.tile(samples.grass(), (2, 2))[:540, :720], cv2.COLOR_GRAY2RGB))
    truth = Fills(site).made("shift").image
    soft = np.where(site.hole[..., None], 0.6 * truth + 0.4 * cv2.GaussianBlur(truth, (0, 0), 3), truth)
    crisp, core = patches.resharpened(soft, site.hole, site.source), masks.narrowed(site.hole, 8)
    was, now, wanted = (cv2.Laplacian(each, -1)[core].std() for each in (soft, crisp, truth))
    assert abs(now - wanted) < 0.5 * abs(was - wanted)
    assert np.array_equal(crisp[~site.hole], soft[~site.hole])


def test_varied_patches_come_from_more_places():
    site = site_for(cv2.cvtColor(np.tile(samples.grass(), (2, 2))[:540, :720], cv2.COLOR_GRAY2RGB))
    plain, varied = (
        len(np.unique((masks.coordinates(site.hole) + Fills(site).made(name).field[0])[site.hole], axis=0))
        for name in ("lines and patches", "varied lines and patches")
    )
    assert varied > 1.1 * plain


@pytest.mark.parametrize("through", [False, True], ids=["a stand", "a pipe behind it"])
def test_an_object_is_not_taken_off_its_stand(through):
    picture = wall()
    picture[0 if through else 260 :, 358:362] = 60
    mask = box_mask(BOX) | box_mask((358, 300, 4, 30))
    site = Site(
        np.where(box_mask(BOX)[..., None], np.uint8(RED), picture), mask, mask, ~NOBODY, NOBODY, margin="rim"
    )
    result = (picture if through else np.where(masks.widened(mask, 4.4)[..., None], wall(), picture))[
        window(site.box)
    ] / np.float32(255)
    assert (losses(site, result)["a stand left in the air"] > 1) != through
    assert through or critic.verdict(site, result)[1] > critic.LIMIT


def test_a_fill_may_not_turn_a_shelf_into_wall():
    picture = wall()
    picture[260:] = (140, 80, 30)
    site = site_for(picture, "wide")
    truth = picture[window(site.box)] / np.float32(255)
    assert losses(site, truth)["furniture cut short"] == 0
    assert losses(site, np.where(site.hole[..., None], truth[0, 0], truth))["furniture cut short"] > 1


def test_a_colour_is_changed_in_its_reflection_but_not_in_a_neighbour():
    picture = wall()
    picture[300:318, 325:395] = (215, 160, 150)
    picture[220:300, 100:320] = RED
    site = site_for(picture)
    assert site.colour_alpha[260 - site.box[1], 310 - site.box[0]] == 0
    picture[220:300, 100:320] = wall()[0, 0]
    assert site_for(picture).colour_alpha[312 - site.box[1], 360 - site.box[0]] > 0.9
