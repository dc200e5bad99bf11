import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.footage import as_mjpeg
from declutter_cam import Frame
from declutter_cam.colour_table import lattice, look_up
from declutter_cam.devices.capture import Decoder

# The 100% colour bars and their studio-range values in ITU-R BT.601.
BARS = {
    (255, 255, 255): (235, 128, 128),
    (255, 255, 0): (210, 16, 146),
    (0, 255, 255): (170, 166, 16),
    (0, 255, 0): (145, 54, 34),
    (255, 0, 255): (106, 202, 222),
    (255, 0, 0): (81, 90, 240),
    (0, 0, 255): (41, 240, 110),
    (0, 0, 0): (16, 128, 128),
}
PICTURE = np.array([list(BARS)], np.uint8).repeat(64, 0).repeat(32, 1)
sides = st.integers(1, 70)


def yuyv():
    y, u, v = np.array(list(BARS.values()), np.uint8).T
    return np.tile(np.stack([y, u, y, v], 1).repeat(16, 0).reshape(1, 256, 2), (64, 1, 1))


def unpacked(data, layout):
    if layout == "I420":
        return data[: 64 * 256].reshape(64, 256), *data[64 * 256 :].reshape(2, 32, 128)
    if layout == "NV12":
        return data[: 64 * 256].reshape(64, 256), *np.moveaxis(data[64 * 256 :].reshape(32, 128, 2), 2, 0)
    rows = data.reshape(64, 512)
    return rows[:, 1::2], rows[::2, 0::4], rows[::2, 2::4]


@pytest.mark.parametrize("layout", ["I420", "NV12", "UYVY"])
@pytest.mark.parametrize(
    "buffer", [as_mjpeg(PICTURE), yuyv(), PICTURE[..., ::-1].copy()], ids=["MJPEG", "YUYV", "BGR"]
)
def test_colour_bars_keep_their_values(buffer, layout):
    y, u, v = unpacked(Decoder()(buffer).packed(layout), layout)
    found = np.stack([y[32, 16::32], u[16, 8::16], v[16, 8::16]], 1).astype(int)
    assert np.abs(found - list(BARS.values())).max() <= 1


def test_mjpeg_detail_matches_libjpeg():
    jpeg = as_mjpeg(
        cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8), (3, 3), 0)
    )
    expected = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE) * (219 / 255) + 16
    assert np.abs(Decoder()(jpeg).y - expected).max() < 2


def test_a_corrupt_buffer_is_dropped():
    assert Decoder()(np.arange(200, dtype=np.uint8)[None]) is None


@given(sides, sides, st.tuples(*[st.integers(0, 255)] * 3), sides, sides)
def test_a_colour_survives_any_size(width, height, colour, new_width, new_height):
    frame = Frame.from_rgb(np.full((height, width, 3), colour, np.uint8))
    rgb = frame.fitted((new_width, new_height)).to_rgb()
    assert rgb.shape == (new_height, new_width, 3)
    assert np.abs(rgb - np.array(colour)).max() <= 2


@given(st.integers(0, 2**32 - 1))
def test_a_linear_table_is_interpolated_exactly(seed):
    random = np.random.default_rng(seed)
    matrix, pixels = (
        random.dirichlet([1, 1, 1], 3).T.astype(np.float32),
        random.integers(0, 256, (9, 11, 3), np.uint8),
    )
    assert np.abs(look_up(lattice(33) @ matrix, pixels) - pixels @ matrix).max() < 0.3
