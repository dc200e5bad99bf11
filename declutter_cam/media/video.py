"""Reading and writing video as `Frame`s."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.sidedata.sidedata import Type as SideData
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from declutter_cam.arrays import Array, Size
from declutter_cam.errors import DeclutterError
from declutter_cam.files import replacing
from declutter_cam.frame import Frame
from declutter_cam.media.pictures import check_size, is_still, read_picture, unreadable

CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".webm": "libvpx-vp9", ".y4m": "rawvideo"}
PLANAR = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"}
BT601 = {2, 5, 6}  # FFmpeg's codes: unspecified, BT.470BG and SMPTE 170M.
MAX_HOURS = 6
LOCAL_ONLY = {"protocol_whitelist": "file"}  # A playlist must not make us open a connection.


def _planes(picture: av.VideoFrame) -> list[Array]:
    """Views of the planes, without the padding at the end of each row."""
    return [np.asarray(plane).reshape(plane.height, -1)[:, : plane.width] for plane in picture.planes]


def _display_matrix(picture: av.VideoFrame) -> Array | None:
    """The 2×2 turn or mirroring that a phone asks players to apply."""
    tag = picture.side_data.get(SideData.DISPLAYMATRIX)
    return None if tag is None else np.frombuffer(bytes(tag), np.int32).reshape(3, 3)[:2, :2]


def _upright(plane: Array, display: Array) -> Array:
    if abs(display[0, 1]) > abs(display[0, 0]):
        plane, display = plane.T, display[::-1]
    across, down = (-1 if each < 0 else 1 for each in display.diagonal())
    return np.ascontiguousarray(plane[::down, ::across])


def from_av(picture: av.VideoFrame, display: Array | None = None) -> Frame:
    """A decoded picture in any format, range and colour matrix, as a `Frame` turned by `display`."""
    if picture.format.name not in PLANAR or picture.colorspace not in BT601:
        picture = VideoReformatter().reformat(
            picture,
            format="yuv420p",
            dst_colorspace=Colorspace.ITU601,
            src_color_range=picture.color_range,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
    planes = _planes(picture)
    if display is not None:
        planes = [_upright(plane, display) for plane in planes]
    full_range = picture.color_range == ColorRange.JPEG or picture.format.name.startswith("yuvj")
    return Frame.from_planes(*planes, full_range=full_range)


class Clip:
    """A video or a picture, from a file or from its bytes. Every frame has the first one's size."""

    def __init__(self, source: str | Path | bytes, name: str = "the background") -> None:
        self._source = source = Path(source) if isinstance(source, str) else source
        self.name = str(source) if isinstance(source, Path) else name
        self.rate = Fraction(30)
        self.count = 0
        """The number of frames that the file declares, or 0."""
        self.still = is_still(source)
        self.first = (
            Frame.from_rgb(read_picture(source, name=name)) if self.still else next(self._decode())[1]
        )

    def _decode(self) -> Iterator[tuple[float, Frame]]:
        file = io.BytesIO(self._source) if isinstance(self._source, bytes) else str(self._source.absolute())
        index = -1
        try:
            with av.open(file, "r", options=LOCAL_ONLY) as container:
                if not container.streams.video or container.format.name == "tty":
                    raise DeclutterError(f"{self.name} holds no video. Give a picture or a video.")
                stream = container.streams.video[0]
                if not (codec := stream.codec_context):
                    raise DeclutterError(f"{self.name} is in an unknown video format. Convert it to H.264.")
                check_size(self.name, codec.width, codec.height)
                if (hours := (container.duration or 0) / av.time_base / 3600) > MAX_HOURS:
                    raise DeclutterError(
                        f"{self.name} lasts {hours:.1f} hours, past the limit of {MAX_HOURS}. Cut it shorter."
                    )
                rate = stream.average_rate or stream.guessed_rate or 30
                self.rate = Fraction(rate.numerator, rate.denominator).limit_denominator(1001)
                self.count = stream.frames
                start, display, previous = 0.0, None, -1.0
                for index, picture in enumerate(container.decode(stream)):
                    seconds = float(index / self.rate) if picture.time is None else picture.time
                    if not index:
                        start, display = seconds, _display_matrix(picture)
                    previous = max(seconds - start, previous + 0.002, 0)
                    yield previous, from_av(picture, display)
        except (av.FFmpegError, OSError) as error:
            raise unreadable(self.name, error) from error
        if index < 0:
            raise DeclutterError(f"{self.name} holds no frames. Give a whole picture or video.")

    def once(self) -> Iterator[tuple[float, Frame]]:
        """Each frame with its time in seconds. The caller owns the frames."""
        if self.still:
            yield 0.0, self.first.copy()
        else:
            yield from ((seconds, frame.fitted(self.first.size)) for seconds, frame in self._decode())

    def looped(self) -> Iterator[tuple[float, Frame]]:
        start = 0.0
        while True:
            for seconds, frame in self.once():
                yield start + seconds, frame
            start += seconds + float(1 / self.rate)


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in CODECS:
        raise DeclutterError(
            f"Cannot write a video named {path.name}. End it with one of {', '.join(CODECS)}."
        )


@contextmanager
def video_writer(
    path: str | Path, size: Size, rate: Fraction, *, looping: bool = False
) -> Iterator[Callable[[Frame, float], None]]:
    """Yield a function that takes a frame and its time. The file appears when the block ends well.

    A `looping` video has each frame compressed alone, since an encoder's drift would jump at the seam.
    """
    check_video_name(path := Path(path))
    codec = CODECS[path.suffix.lower()]
    with replacing(path) as scratch:
        if codec == "rawvideo":
            with scratch.open("wb") as file:
                header = f"YUV4MPEG2 W{size[0]} H{size[1]} F{rate.numerator}:{rate.denominator} Ip A1:1"
                file.write(f"{header} C420jpeg XCOLORRANGE=LIMITED\n".encode())
                yield lambda frame, _: file.writelines([b"FRAME\n", frame.data.data])
            return
        with av.open(str(scratch.absolute()), "w") as container:
            options = (
                {"crf": "17", "preset": "veryfast"} if codec == "libx264" else {"crf": "20", "cpu-used": "5"}
            )
            if looping:
                even = (
                    {"qp": "18", "preset": "veryfast"} if codec == "libx264" else {"qmin": "12", "qmax": "12"}
                )
                options = even | {"g": "1"}
            stream = container.add_stream(codec, rate=rate, options=options)
            assert isinstance(stream, av.VideoStream)
            context = stream.codec_context
            context.width, context.height = size
            # H.264 has no odd sizes in 4:2:0.
            context.pix_fmt = "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"
            context.colorspace, context.color_range = 6, ColorRange.MPEG
            context.time_base = tick = Fraction(1, 90000)

            def write(frame: Frame, seconds: float) -> None:
                picture = av.VideoFrame(*size, "yuv420p")
                for plane, pixels in zip(_planes(picture), frame.planes, strict=True):
                    plane[:] = pixels
                picture.pts, picture.time_base = round(seconds / tick), tick
                container.mux(stream.encode(picture))

            yield write
            container.mux(stream.encode())
