"""Each operator on the demo room's poster, and the naturalness check on edits that are bad on purpose."""

import cv2
import numpy as np
import pytest
import torch
from skimage import data as samples

from calibrate import blanks, critic, naturalness
from calibrate.demo import empty_room
from calibrate.fill_marks import fill_marks
from calibrate.fills.choices import Fills
from calibrate.operators import all_operators
from calibrate.operators.base import Task
from calibrate.optimise import Objective
from calibrate.site import Site
from declutter_cam import Filter, Profile
from declutter_cam.arrays import window
from declutter_cam.profile.model import Candidate, Region
from declutter_cam.profile.stills import edited

ROOM = empty_room()
POSTER = (705, 70, 130, 170)
NOBODY = np.zeros(ROOM.shape[:2], bool)


def task_for(picture, box, hiding=True):
    mask = NOBODY.copy()
    mask[window(box)] = True
    site = Site(picture, mask, mask, ~NOBODY, NOBODY)
    palette, shape = naturalness.palette_of(picture, ~mask), blanks.printed_shape(picture, mask, NOBODY)
    return Task(site, Fills(site).complete(), palette, hiding, shape=shape)


@pytest.fixture(scope="module")
def poster():
    return task_for(ROOM, POSTER)


@pytest.mark.parametrize("name", all_operators())
def test_the_baked_edit_matches_torch(poster, name):
    """The stated tolerances are mean errors over the edit: 2 levels in a still, 3 through the live loop."""
    operator, site = all_operators()[name](poster), poster.site
    Objective(ROOM, NOBODY, np.zeros((1, 1), np.float32)).minimise([operator], lambda _: None)
    with torch.no_grad():
        wanted, candidate = 255 * operator.result(), Candidate(score=0, parameters={}, baked=operator.bake())
    mask = site.full_mask * np.uint8(255)
    region = Region(
        box=site.box, mask=mask, vacant=site.full * 0, saliency=1, candidates={name: candidate}, choice=name
    )
    empty = NOBODY.astype(np.uint8)
    profile = Profile(
        source_size=(960, 540), view=ROOM, plate=ROOM, speaker=empty, seen=~empty, regions=(region,)
    )
    inside = site.mask > 0.99
    assert np.abs(255 * site.image - wanted)[inside].mean() > 30
    for picture, tolerance in ((edited(ROOM, (region,)), 2), (Filter(profile).process_array(ROOM), 3)):
        assert np.abs(site.shrunk(picture[window(site.box)]) - wanted)[inside].mean() < tolerance
    assert np.array_equal(edited(ROOM, (region.replace(strength=0),)), ROOM)


@pytest.mark.parametrize("name", ["recolor", "conv", "warp", "gan"])
def test_without_a_start_an_operator_is_the_identity_and_has_gradients(name):
    operator = all_operators()[name](task_for(ROOM, POSTER, hiding=False))
    output = operator()
    assert (output - operator.image).abs().mean() < 1 / 255
    (output * torch.rand_like(output)).sum().backward()
    assert all(each.grad.isfinite().all() and each.grad.any() for each in operator.parameters())


def test_removal_leaves_no_shadow(poster):
    wall = cv2.cvtColor(poster.fills.ranked[0].at_full_size(), cv2.COLOR_RGB2GRAY) * 255
    assert np.abs(wall - cv2.GaussianBlur(wall, (0, 0), 12))[poster.site.hole_alpha > 0].max() < 2


@pytest.fixture(scope="module")
def on_a_shelf():
    """A red box in front of a slanting boundary, and the same picture without it."""
    rows, columns = np.indices(NOBODY.shape)
    below = np.clip(rows - 200 - 0.15 * columns, 0, 1)[..., None]
    clean = (below * np.array([90, 70, 50]) + (1 - below) * np.array([210, 205, 195])).astype(np.uint8)
    picture = clean.copy()
    picture[230:300, 400:470] = (220, 30, 30)
    picture[250:280, 420:450] = (250, 220, 60)
    task = task_for(picture, (400, 230, 70, 70))
    return task, task.site.shrunk(clean[window(task.site.box)]) / np.float32(255)


def test_removal_keeps_a_line_straight(on_a_shelf):
    task, truth = on_a_shelf
    best = task.fills.ranked[0].image
    assert (np.abs(best - truth).max(2)[task.site.hole] > 0.1).mean() < 0.02
    assert critic.verdict(task.site, best)[1] < critic.LIMIT


@pytest.mark.parametrize("flaw", ["a smear", "bent lines", "a seam"])
def test_bad_fills_are_rejected(on_a_shelf, flaw):
    task, truth = on_a_shelf
    rows, columns = np.indices(task.site.hole.shape, np.float32)
    bad = {
        "a smear": task.fills.smooth.image,
        "bent lines": cv2.remap(truth, columns, rows + 6 * np.sin(columns / 4), cv2.INTER_LINEAR),
        "a seam": truth + np.float32(0.12),
    }[flaw]
    result = np.where(task.site.hole[..., None], bad, truth)
    assert fill_marks(task.site, result)[flaw] > 1
    assert critic.verdict(task.site, result)[1] > critic.LIMIT


@pytest.mark.parametrize("flaw", [None, "a colour foreign to the room", "a smear", "noise", "a haze"])
def test_bad_changes_are_rejected(on_a_shelf, flaw):
    task, _ = on_a_shelf
    image, body = task.site.image, task.site.mask[..., None] > 0.5
    grey = image.mean(2, keepdims=True).repeat(3, 2)
    changed = {
        None: grey,
        "a colour foreign to the room": image[..., [1, 0, 2]],
        "a smear": np.full_like(image, 0.3),
        "noise": grey + np.random.default_rng(0).normal(0, 0.2, (*image.shape[:2], 1)).astype(np.float32),
        "a haze": 0.7 + 0.15 * grey,
    }[flaw]
    flaws = naturalness.change_flaws(task.site, np.where(body, changed, image), task.palette)
    assert flaws[flaw] > 1 if flaw else naturalness.worst(flaws) is None


def test_recolouring_half_an_object_is_a_seam():
    task = task_for(ROOM, (705, 70, 130, 60))
    image, body = task.site.image, task.site.mask[..., None] > 0.5
    halved = np.where(body, image.mean(2, keepdims=True), image)
    assert naturalness.change_flaws(task.site, halved, task.palette)["an object cut in two"] > 1


def test_a_texture_is_continued_and_a_smear_on_it_is_rejected():
    picture = cv2.cvtColor(np.tile(samples.grass(), (2, 2))[:540, :960], cv2.COLOR_GRAY2RGB)
    picture[200:270, 400:470] = (220, 30, 30)
    task = task_for(picture, (400, 200, 70, 70))
    best, smear = task.fills.ranked[0].image, task.fills.smooth.image
    assert critic.verdict(task.site, best)[1] < critic.LIMIT < critic.verdict(task.site, smear)[1]


def test_only_simple_printed_things_can_be_blanked(poster):
    assert poster.shape == "panel"
    rows, columns = np.indices(NOBODY.shape)
    checked = np.dstack([(rows // 6 + columns // 6) % 2 * 150 + 50] * 3).astype(np.uint8)
    oval = np.hypot((rows - 300) / 50, (columns - 300) / 80) < 1
    cross = oval & ((np.abs(rows - 300) < 15) | (np.abs(columns - 300) < 15))
    assert blanks.printed_shape(checked, oval, NOBODY) == "lump"
    assert blanks.printed_shape(checked, cross, NOBODY) is None
    assert blanks.printed_shape(np.full_like(checked, 90), oval, NOBODY) is None


def test_a_blanked_poster_cannot_be_read(poster):
    operator = all_operators()["conv"](poster)
    with torch.no_grad():
        operator.begin(7)
        face = cv2.cvtColor(operator.bake().values, cv2.COLOR_RGB2GRAY)[poster.site.full_mask]
        assert naturalness.worst(operator.flaws()) is None
    assert face.reshape(POSTER[:1:-1])[20:-20, 20:-20].std() < 3


def test_a_blanked_picture_keeps_its_own_frame():
    picture = np.full_like(ROOM, 200)
    picture[200:320, 400:560] = 30
    picture[212:308, 412:548] = cv2.resize(samples.astronaut(), (136, 96))
    operator = all_operators()["conv"](task_for(picture, (400, 200, 160, 120)))
    with torch.no_grad():
        operator.begin(7)
        grey = operator.site.enlarged(operator.result()).mean(2)[operator.site.full_mask].reshape(120, 160)
    assert grey[20:-20, 3:9].max() < 0.6 * grey[25:-25, 25:-25].min()
    assert np.abs(cv2.Laplacian(grey, -1))[25:-25, 25:-25].max() < 1 / 255


def test_a_picture_that_a_speaker_half_covers_is_not_blanked():
    mask, unseen = NOBODY.copy(), NOBODY.copy()
    mask[window(POSTER)] = unseen[150:, : POSTER[0]] = True
    assert blanks.printed_shape(ROOM, mask, unseen) is None


def test_the_generator_may_not_cut_a_line_off():
    picture = np.full_like(ROOM, 200)
    picture[262:268] = 150
    picture[230:300, 400:470] = (220, 30, 30)
    operator = all_operators()["gan"](task_for(picture, (400, 230, 70, 70)))
    with torch.no_grad():
        flaws = operator.flaws()
    assert flaws["a line cut off"] > 1
