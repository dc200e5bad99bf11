import io
import json
import os
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from declutter_cam import DeclutterError, Profile
from declutter_cam.profile import stills, store, summary
from declutter_cam.profile.model import Background, Baked, Candidate, Region
from tests.conftest import EXAMPLE, cli

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)


def small_profile(seed=0, blur=0.25):
    random = np.random.default_rng(seed)

    def pixels(*shape):
        return random.integers(1, 256, shape, np.uint8)

    baked = Baked(form="fill", values=pixels(4, 5, 3), alpha=pixels(4, 5))
    candidate = Candidate(score=0.1, parameters={"grid": random.random((2, 3), np.float32)}, baked=baked)
    region = Region(
        box=(1, 2, 5, 4),
        mask=pixels(4, 5),
        vacant=pixels(4, 5, 3),
        saliency=0.4,
        candidates={"warp": candidate},
        choice="warp",
    )
    pictures = {
        "view": pixels(8, 9, 3),
        "plate": pixels(8, 9, 3),
        "speaker": pixels(8, 9),
        "seen": pixels(8, 9),
    }
    background = Background(name="é.png", content=pixels(30))
    return Profile(source_size=(9, 8), regions=(region,), blur=blur, background=background, **pictures)


def plain(profile):
    return profile.model_dump(context=lambda array: (str(array.dtype), array.tolist()))


def rewritten(path, name, content):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for each, data in (members | {name: content(members[name])}).items():
            archive.writestr(each, data)


@reusing_fixtures
@given(st.integers(0, 1000), st.floats(0, 1))
def test_round_trip(tmp_path, seed, blur):
    store.save(small_profile(seed, blur), tmp_path / "a.dcam")
    assert plain(store.load(tmp_path / "a.dcam")) == plain(small_profile(seed, blur))


@reusing_fixtures
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_damage_is_refused_or_harmless(tmp_path, place, flip, truncate):
    path = tmp_path / "a.dcam"
    store.save(small_profile(), path)
    data = bytearray(path.read_bytes())
    data[int(place * len(data))] ^= flip
    path.write_bytes(data[: int(place * len(data))] if truncate else data)
    try:
        assert plain(store.load(path)) == plain(small_profile())
    except DeclutterError as error:
        assert "calibrate" in str(error).lower()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 1', '"version": 2', "newer"),
        ("0.25", "NaN", "damaged"),
        ('"choice": "warp"', '"choice": "x"', "damaged"),
    ],
)
def test_a_bad_manifest_is_refused(tmp_path, old, new, words):
    store.save(small_profile(), tmp_path / "a.dcam")
    rewritten(tmp_path / "a.dcam", store.MANIFEST, lambda text: text.decode().replace(old, new))
    with pytest.raises(DeclutterError, match=words):
        store.load(tmp_path / "a.dcam")


def test_pickled_arrays_are_refused(tmp_path):
    store.save(small_profile(), tmp_path / "a.dcam")
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    rewritten(tmp_path / "a.dcam", "0.npy", lambda _: pickled.getvalue())
    with pytest.raises(DeclutterError, match="allow_pickle"):
        store.load(tmp_path / "a.dcam")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_only_the_owner_can_read_it(tmp_path):
    store.save(small_profile(), tmp_path / "a.dcam")
    assert (tmp_path / "a.dcam").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden", "", "c:d"])
def test_names_stay_inside_the_data_folder(name):
    with pytest.raises(DeclutterError, match="cannot name"):
        store.locate(name)


def test_the_version_1_example_opens_whole(example):
    assert json.loads(zipfile.ZipFile(EXAMPLE).read(store.MANIFEST))["version"] == 1
    for region in example.regions:
        assert set(region.candidates) == {"conv", "gan", "recolor", "remove", "warp"}
        assert all(candidate.parameters for candidate in region.candidates.values())
    assert sum(bool(region.edit) for region in example.regions) >= 2


def test_managing_profiles(tmp_path):
    store.save(small_profile(), tmp_path / "in.dcam")
    cli("profiles", "import", tmp_path / "in.dcam", "Büro [1]")
    cli("profiles", "import", tmp_path / "in.dcam", "Büro [1]", fails="already exists")
    cli("profiles", "rename", "Büro [1]", "study")
    assert cli("profiles", "list").stdout.startswith("study\t")
    assert "é.png" in cli("profiles", "show", "study").stdout
    assert "unedited room" in cli("profiles", "export", "study", tmp_path / "out.dcam").stdout
    assert plain(store.load(tmp_path / "out.dcam")) == plain(small_profile())
    cli("profiles", "delete", "study")
    assert not store.saved()


def test_adjusting_one_region_leaves_the_others(example):
    store.save(example, store.locate("a"))
    cli("adjust", "--keep", 1, "--blur", 0.3)
    cli("adjust", "--use", "2=recolor", "--strength", "2=0.5")
    cli("adjust", "--keep", 99, fails="no region 99")
    changed = store.load_profile("a")
    assert (changed.regions[0].choice, changed.regions[1].choice, changed.regions[1].strength) == (
        None,
        "recolor",
        0.5,
    )
    assert changed.blur == 0.3
    for old, new in zip(example.regions, changed.regions, strict=True):
        assert np.array_equal(old.candidates["remove"].baked.values, new.candidates["remove"].baked.values)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "0.npy", "3.npy", "warp"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


def places(value):
    """Every (container, key) in a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@reusing_fixtures
@given(st.data(), ANY_JSON)
def test_any_value_in_any_field_is_refused_or_usable(tmp_path, data, value):
    def altered(text):
        fields = json.loads(text)
        container, key = data.draw(st.sampled_from(list(places(fields))))
        container[key] = value
        return json.dumps(fields)

    store.save(small_profile(), tmp_path / "a.dcam")
    rewritten(tmp_path / "a.dcam", store.MANIFEST, altered)
    with suppress(DeclutterError):
        profile = store.load(tmp_path / "a.dcam")
        assert stills.edited(profile.view, profile.regions).shape == profile.view.shape
        assert sum(map(len, summary.as_json(profile).values())) == len(profile.regions)


def test_a_damaged_array_header_is_refused(tmp_path):
    store.save(small_profile(), tmp_path / "a.dcam")
    rewritten(tmp_path / "a.dcam", "0.npy", lambda member: member.replace(b"}", b"(", 1))
    with pytest.raises(DeclutterError, match="damaged"):
        store.load(tmp_path / "a.dcam")


def test_a_profile_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 2**20)
    monkeypatch.delattr(np.lib.format, "read_array")
    with pytest.raises(DeclutterError, match="more than the 1 MB"):
        store.load(EXAMPLE)
