"""Which cameras exist, and which one a name means."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
from cv2_enumerate_cameras import enumerate_cameras

from declutter_cam.errors import DeclutterError

# DirectShow opens in well under a second, where Media Foundation can take twelve.
BACKEND = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
LABEL = "Declutter Cam"
OUTPUT_NAMES = re.compile(f"{LABEL}|OBS.?(Virtual.?)?Cam|Unity Video Capture", re.IGNORECASE)


@dataclass(frozen=True)
class CameraId:
    index: int
    name: str
    path: str


def loopbacks() -> dict[str, str]:
    """Linux's v4l2loopback devices, path to label. Only that driver has the `max_openers` attribute."""
    folders = sorted(path.parent for path in Path("/sys/class/video4linux").glob("video*/max_openers"))
    return {
        f"/dev/{folder.name}": (folder / "name").read_text(errors="replace").strip() for folder in folders
    }


def cameras() -> list[CameraId]:
    found = (CameraId(each.index, each.name, each.path or "") for each in enumerate_cameras(BACKEND))
    return sorted(found, key=lambda camera: camera.index)


def real_cameras() -> list[CameraId]:
    """Those that may be read: all but the virtual cameras that we write to."""
    return [camera for camera in cameras() if not OUTPUT_NAMES.search(camera.name)]


def is_file(source: str | None) -> bool:
    """Whether a `--source` means a file, existing or not, and not a camera."""
    if source is None or source.isdecimal() or (source.startswith("/dev/") and not Path(source).is_file()):
        return False
    return Path(source).exists() or bool(
        re.search(r"[/\\]|\.([a-z][a-z0-9]{1,3}|26[45]|3gp)$", source, re.IGNORECASE)
    )


def find_camera(source: str | None) -> CameraId:
    """By index, device path or part of its name. None is the first real camera."""
    everything, inputs, virtual = cameras(), real_cameras(), loopbacks()
    if source is None:
        matches = [camera for camera in inputs if camera.path not in virtual]
    elif source.isdecimal():
        matches = [camera for camera in everything if camera.index == int(source)]
    else:
        path = str(Path(source).resolve()) if source.startswith("/dev/") else source
        matches = [each for each in everything if path in (each.path, each.name)] or [
            each for each in everything if source.casefold() in each.name.casefold()
        ]
    for camera in matches:
        if camera in inputs:
            return camera
    if matches:
        raise DeclutterError(
            f"{matches[0].name} is the virtual camera that we write to. Give a real camera as --source."
        )
    wanted = "No camera was found" if source is None else f"No camera or file matches {source!r}"
    others = "; ".join(f"{camera.index}: {camera.name}" for camera in inputs)
    advice = (
        f"Give --source one of these: {others}."
        if others
        else "Plug one in, or give --source a video or a picture."
    )
    raise DeclutterError(f"{wanted}. {advice}")
