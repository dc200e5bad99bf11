from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from declutter_cam import Clip, DeclutterError, Frame
from declutter_cam.media.pictures import read_picture
from declutter_cam.media.video import video_writer
from tests.test_frame import PICTURE

CENTRES = np.s_[32, 16::32]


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


def test_a_phone_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "a.jpg", exif=exif, quality=98)
    assert close_to_bars(read_picture(tmp_path / "a.jpg"))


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
