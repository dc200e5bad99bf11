"""The real clips and rooms that benchmarks and tests run on, found through DECLUTTER_CAM_DATA."""

import itertools
import os
from pathlib import Path

import av
import cv2
import numpy as np

from declutter_cam.frame import Frame
from declutter_cam.media.pictures import read_picture
from declutter_cam.media.sampling import CLIP_SECONDS, sample
from declutter_cam.media.video import Clip
from declutter_cam.profile import store

OSIE_ROOMS = (1005, 1016, 1032, 1092, 1087, 1105, 1134, 1179, 1230, 1251, 1323, 1337, 1397, 1476, 1538, 1554)


def data_folder():
    if "DECLUTTER_CAM_DATA" not in os.environ:
        raise SystemExit("Set DECLUTTER_CAM_DATA to the folder that holds clips/, rooms/ and people/.")
    return Path(os.environ["DECLUTTER_CAM_DATA"])


def keyed_speaker(index=0, count=1, step=2):
    """Frames of a man filmed on green, as (RGB, alpha in 0..1)."""
    frames = Clip(data_folder() / "people" / "greenscreen_man_192p.mp4").once()
    for _, frame in itertools.islice(frames, index, index + count * step, step):
        rgb = frame.to_rgb()[2:-2, 4:-4].astype(np.float32)
        red, green, blue = cv2.split(rgb)
        backdrop = np.minimum((green - blue - 45) / 60, (green - red + 22) / 18)
        alpha = cv2.GaussianBlur(cv2.erode(1 - np.clip(backdrop, 0, 1), np.ones((3, 3))), (0, 0), 0.6)
        rgb[..., 1] = np.minimum(green, 0.6 * red + 0.4 * blue + 4)
        yield rgb, alpha


def seated(room, person, centre=0.5, height=0.7):
    """Put a person at the bottom of a room. Returns the picture and its true alpha."""
    rgb, alpha = person
    scale = height * len(room) / len(rgb)
    left = centre * room.shape[1] - scale * rgb.shape[1] / 2
    place = np.array([[scale, 0, left], [0, scale, len(room) - scale * (len(rgb) - 2)]])
    rgb, alpha = (
        cv2.warpAffine(part, place, room.shape[1::-1], flags=cv2.INTER_LINEAR) for part in (rgb, alpha)
    )
    return np.rint(rgb * alpha[..., None] + room * (1 - alpha[..., None])).astype(np.uint8), alpha


def other_rooms():
    """OSIE's photos of rooms, likewise with a speaker."""
    return furnished_rooms([data_folder() / "osie" / "images" / f"{name}.jpg" for name in OSIE_ROOMS])


def furnished_rooms(paths=None):
    """Each empty room with a speaker in it, by name. Seats alternate between left, middle and right."""
    person = next(keyed_speaker())
    for index, path in enumerate(paths or sorted((data_folder() / "rooms").glob("*.jpg"))):
        room = read_picture(path)
        scale = min(1280 / room.shape[1], 1)
        room = cv2.resize(room, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        yield path.stem, seated(room, person, (0.27, 0.5, 0.73)[index % 3], 0.58)[0]


def clip_frames(name, count, start=0):
    """RGB frames of one of the clips, and its frame rate."""
    clip = Clip(next((data_folder() / "clips").glob(f"{name}*")))
    return [frame.to_rgb() for _, frame in itertools.islice(clip.once(), start, start + count)], float(
        clip.rate
    )


def as_mjpeg(rgb):
    """A buffer as a webcam sends it: baseline JPEG, 4:2:2."""
    options = [
        cv2.IMWRITE_JPEG_QUALITY,
        85,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422,
    ]
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1]


def calibrated(name, frames, folder=Path("results/profiles")):
    """The profile for some frames, calibrated once and then kept in `folder`."""
    path = folder / f"{name}.dcam"
    if not path.exists():
        from calibrate.room import calibrate

        store.save(calibrate(frames), path)
    return store.load(path)


def clip_profile(name, folder=Path("results/profiles")):
    path = next((data_folder() / "clips").glob(f"{name}*"))
    return calibrated(path.stem, sample(Clip(path).once(), CLIP_SECONDS), folder)


def dancer(start, count):
    """Frames of a dancing man with a true alpha channel, as (RGB, alpha in 0..1). Only libvpx decodes it."""
    with av.open(str(data_folder() / "people" / "alpha_dancer_360p.webm")) as container:
        decoder = av.CodecContext.create("libvpx", "r")
        pictures = (picture for packet in container.demux(video=0) for picture in decoder.decode(packet))
        for picture in itertools.islice(pictures, start, start + count):
            rgba = picture.to_ndarray(format="rgba").astype(np.float32)
            yield rgba[..., :3], rgba[..., 3] / 255


def room_picture(name, size=(1280, 720)):
    path = next((data_folder() / "rooms").glob(f"{name}*"))
    return Frame.from_rgb(read_picture(path)).fitted(size).to_rgb()
