from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from declutter_cam import Clip, DeclutterError, Frame
from declutter_cam.devices.feeds import ClipFeed
from declutter_cam.media.pictures import read_picture
from declutter_cam.media.video import video_writer
from tests.test_frame import PICTURE

CENTRES = np.s_[32, 16::32]
TOPPED = PICTURE.copy()
TOPPED[48:] = 128  # The bars alone look the same upside down.


def close_to_bars(rgb, tolerance=6):
    return (
        rgb.shape == PICTURE.shape and np.abs(rgb[CENTRES].astype(int) - PICTURE[CENTRES]).max() <= tolerance
    )


@pytest.mark.parametrize(
    ("name", "mode"),
    [("é 部屋.PNG", "RGBA"), ("a.JPG", "CMYK"), ("a.webp", "RGB"), ("a.heic", "RGB"), ("a.gif", "P")],
)
def test_pictures_as_people_save_them(tmp_path, name, mode):
    Image.fromarray(PICTURE).convert(mode).save(tmp_path / name, quality=98)
    assert close_to_bars(read_picture(tmp_path / name))
    assert Clip(tmp_path / name).still


def is_upright(rgb):
    return close_to_bars(rgb) and abs(int(rgb[56, 16, 0]) - 128) <= 6


def test_sixteen_bit_grey(tmp_path):
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "a.png")
    assert (read_picture(tmp_path / "a.png") == 100).all()


def test_a_huge_picture_is_refused(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "a.png")
    with pytest.raises(DeclutterError, match="megapixels"):
        Clip(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", [".y4m", ".MP4", ".webm", ".mkv"])
@pytest.mark.parametrize("size", [(256, 64), (255, 63)])
def test_videos_keep_size_count_and_colour(tmp_path, suffix, size):
    path = tmp_path / f"é:1{suffix}"
    with video_writer(path, size, Fraction(25)) as write:
        for index in range(7):
            write(Frame.from_rgb(PICTURE[: size[1], : size[0]].copy()), index / 25)
    frames = list(Clip(path).once())
    assert [round(seconds * 25) for seconds, _ in frames] == list(range(7))
    assert frames[-1][1].size == size
    assert np.abs(frames[-1][1].to_rgb()[CENTRES].astype(int) - PICTURE[CENTRES]).max() <= 6


def test_bt709_video_is_converted(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", rate=25, width=256, height=64, options={"crf": "8"})
        stream.codec_context.colorspace = 1
        picture = av.VideoFrame.from_ndarray(PICTURE).reformat(format="yuv420p", dst_colorspace="ITU709")
        container.mux([*stream.encode(picture), *stream.encode()])
    assert close_to_bars(Clip(tmp_path / "a.mp4").first.to_rgb())


def test_an_animated_gif_loops(tmp_path):
    first, second = (Image.new("RGB", (32, 32), colour) for colour in ("white", "black"))
    first.save(tmp_path / "a.gif", save_all=True, append_images=[second], duration=100)
    frames = Clip((tmp_path / "a.gif").read_bytes()).looped()
    assert [next(frames)[1].y[0, 0] > 128 for _ in range(4)] == [True, False, True, False]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a.mp4").write_text("old")
    with pytest.raises(KeyboardInterrupt), video_writer(tmp_path / "a.mp4", (256, 64), Fraction(25)) as write:
        write(Frame.from_rgb(PICTURE), 0)
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".png", ".tiff", ".heic", ".avif"])
def test_every_rotation_tag_in_every_format(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    across, upright = TOPPED.swapaxes(0, 1), TOPPED
    stored = [upright[:, ::-1], upright[::-1, ::-1], upright[::-1], across, across[::-1], across[::-1, ::-1]]
    pixels = [*stored, across[:, ::-1]][orientation - 2]
    Image.fromarray(pixels).save(
        tmp_path / f"a{suffix}", exif=exif.tobytes(), **({} if suffix == ".tiff" else {"quality": 98})
    )
    assert is_upright(read_picture(tmp_path / f"a{suffix}"))


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".ppm"])
def test_sixteen_bit_colour(tmp_path, suffix):
    cv2.imwrite(str(tmp_path / f"a{suffix}"), PICTURE[..., ::-1] * np.uint16(257))
    assert close_to_bars(read_picture(tmp_path / f"a{suffix}"), 1)


@pytest.mark.parametrize(
    ("name", "mode", "value", "level"),
    [
        ("a.png", "L", 100, 100),
        ("a.png", "LA", (100, 0), 255),
        ("a.png", "1", 1, 255),
        ("a.tiff", "F", 0.4, 102),
    ],
)
def test_grey_and_transparent_pictures_of_odd_size(tmp_path, name, mode, value, level):
    Image.new(mode, (7, 5), value).save(tmp_path / name)
    assert np.array_equal(read_picture(tmp_path / name), np.full((5, 7, 3), level))


def write_video(path, pixels, times, rotation=0, mirrored=False):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", width=pixels.shape[1], height=len(pixels), options={"crf": "8"}
        )
        stream.codec_context.time_base = tick = Fraction(1, 1000)
        stream.set_display_rotation(rotation, hflip=mirrored)
        for seconds in times:
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            picture.pts, picture.time_base = round(seconds / tick), tick
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phone_video_is_turned_upright(tmp_path, turns, mirrored):
    stored = np.rot90(TOPPED[:, ::-1] if mirrored else TOPPED, -turns)
    assert is_upright(Clip(write_video(tmp_path / "a.MOV", stored, [0], 90 * turns, mirrored)).first.to_rgb())


def test_a_variable_rate_keeps_its_times(tmp_path):
    times = [0, 0.02, 0.04, 0.5, 0.55, 3]
    clip = Clip(write_video(tmp_path / "a.mkv", PICTURE, times))
    assert [seconds for seconds, _ in clip.once()] == pytest.approx(times)


def test_a_picture_held_for_an_hour_keeps_the_feed_alive(tmp_path):
    feed = ClipFeed(Clip(write_video(tmp_path / "a.mkv", PICTURE, [0, 3600])))
    assert all(close_to_bars(feed.read(0.01).to_rgb()) for _ in range(3))


def test_a_clip_past_the_limit_is_refused(tmp_path):
    with pytest.raises(DeclutterError, match="hours, past the limit"):
        Clip(write_video(tmp_path / "a.mkv", PICTURE, [0, 1, 7 * 3600]))


def test_paths_may_be_text(tmp_path):
    with video_writer(str(tmp_path / "a.mp4"), PICTURE.shape[1::-1], Fraction(30)) as write:
        write(Frame.from_rgb(PICTURE), 0)
    assert close_to_bars(Clip(str(tmp_path / "a.mp4")).first.to_rgb())


def test_a_video_in_an_unknown_codec_is_named(tmp_path):
    with video_writer(path := tmp_path / "a.mkv", PICTURE.shape[1::-1], Fraction(30)) as write:
        write(Frame.from_rgb(PICTURE), 0)
    path.write_bytes(path.read_bytes().replace(b"V_MPEG4/ISO/AVC", b"V_MPEG4/ISO/XYZ"))
    with pytest.raises(DeclutterError, match="unknown video format"):
        Clip(path)
