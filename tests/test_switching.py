"""A change takes hold on the very next frame, and disturbs nothing else."""

import numpy as np
import pytest
from PIL import Image

from declutter_cam import Filter
from declutter_cam.profile import adjust
from declutter_cam.profile.model import Background
from tests.test_live import POSTER, played, poster_number, seated


def test_an_edit_goes_and_returns_on_the_next_frame_after_a_knock(example):
    knocked = np.roll(seated(), (14, -40), (0, 1))
    poster = np.s_[90:245, 670:790]
    live = Filter(example)
    played(live, [seated(), *[knocked] * 5])
    live.use(adjust.keep(example, poster_number(example)))
    assert np.abs(played(live, [knocked], 6)[0][poster] - knocked[poster].astype(int)).mean() < 5
    live.use(example)
    assert played(live, [knocked], 7)[0][poster].std((0, 1)).max() < 8 and live.state == "matched"


def test_hiding_and_losing_every_profile_blur_the_next_frame(example):
    bare = example.replace(regions=())
    blurred = Filter(blur=1).process_array(seated())[POSTER].astype(int)
    for change in (lambda live: live.hide(), lambda live: live.use(())):
        live = Filter(bare)
        played(live, [seated()] * 3)
        change(live)
        assert np.abs(played(live, [seated()], 3)[0][POSTER] - blurred).mean() < 3


def test_a_video_background_plays_on_through_other_changes(example, tmp_path):
    first, second = (Image.new("RGB", (32, 32), colour) for colour in ("white", "black"))
    first.save(tmp_path / "a.gif", save_all=True, append_images=[second], duration=[100, 5000])
    profile = example.replace(
        background=Background(name="a", content=np.fromfile(tmp_path / "a.gif", np.uint8))
    )
    live = Filter(profile)
    assert played(live, [seated()] * 6)[-1][POSTER].max() < 5
    live.use(adjust.keep(profile, 1))
    assert played(live, [seated()], 6)[0][POSTER].max() < 5


def test_a_new_object_joins_the_changes_made_while_it_was_outlined(example):
    first, second = example.regions[:2]
    before, grown = example.replace(regions=(first,)), example.replace(regions=(first, second))
    merged = adjust.merged(before, grown, adjust.keep(before, 1).replace(blur=0.2))
    assert [region.choice for region in merged.regions] == [None, second.choice] and merged.blur == 0.2
    swallowed = adjust.merged(before, example.replace(regions=(second,)), before)
    assert [region.box for region in swallowed.regions] == [second.box]


@pytest.mark.parametrize("shift", [(-40, 10), (14, -40), (45, 0), (-60, 0), (-25, 5), (70, 12)])
def test_a_hard_knock_is_followed_all_the_way_past_repeating_stripes(example, shift):
    live = Filter(example)
    live.process_array(example.view, 0)
    live.process_array(np.roll(example.view, shift[::-1], (0, 1)), 0.5)
    assert np.abs(live.placement.matrix[:2, 2] - shift).max() < 2
