"""The virtual camera. This is the only module that touches pyvirtualcam."""

import re
import sys

import pyvirtualcam

from declutter_cam.arrays import Size
from declutter_cam.devices.capture import RATE
from declutter_cam.devices.discovery import LABEL, OUTPUT_NAMES, loopbacks
from declutter_cam.devices.remedies import JOIN_VIDEO_GROUP, OBS_ON_MACOS, OBS_ON_WINDOWS, driver_steps
from declutter_cam.errors import DeclutterError
from declutter_cam.frame import Frame, PixelFormat

LAYOUTS: dict[str, PixelFormat] = {"win32": "NV12", "darwin": "UYVY"}
"""What each system's back end takes without converting. Linux takes I420."""
EXPECTED_NAME = LABEL if sys.platform == "linux" else "OBS Virtual Camera"
REMEDIES = {
    "missing permissions": JOIN_VIDEO_GROUP,
    "not a video output|already in use|busy": "Another program is writing to it. Stop that one first.",
    "could not be started": "Stop OBS's own virtual camera, or the other program that is using it.",
    "not installed": OBS_ON_MACOS,
    "not found": OBS_ON_WINDOWS,
}


def find_device(requested: str | None) -> str | None:
    """On Linux, the loopback device with our label; or the only one, if no other program has named it."""
    if requested or sys.platform != "linux":
        return requested
    found = loopbacks()
    if not found:
        raise DeclutterError("\n".join(["The virtual camera driver is not loaded.", *driver_steps()]))
    ours = [path for path, label in found.items() if LABEL.casefold() in label.casefold()]
    spare = [
        path for path, label in found.items() if label.startswith("Dummy video") or OUTPUT_NAMES.search(label)
    ]
    if not ours and len(spare) != 1:
        listed = ", ".join(f"{path} ({label})" for path, label in found.items())
        raise DeclutterError(f'No virtual camera is labelled "{LABEL}".\nChoose one with --device: {listed}.')
    return (ours or spare)[0]


class VirtualCamera:
    def __init__(self, size: Size, device: str | None) -> None:
        self.size, self._layout = size, LAYOUTS.get(sys.platform, "I420")
        try:
            self._camera = pyvirtualcam.Camera(
                *size, RATE, fmt=pyvirtualcam.PixelFormat[self._layout], device=device
            )
        except RuntimeError as error:
            cause = str(error).splitlines()[0].partition("backend: ")[2].partition(". ")[0].rstrip(".!")
            fixes = (fix for sign, fix in REMEDIES.items() if re.search(sign, cause))
            remedy = next(fixes, "See docs/setup.md for this system's driver.")
            raise DeclutterError(f"The virtual camera could not be opened: {cause}.\n{remedy}") from error
        self.device: str = self._camera.device
        self.name = loopbacks().get(self.device, self.device)

    def send(self, frame: Frame) -> None:
        self._camera.send(frame.packed(self._layout))

    def close(self) -> None:
        self._camera.close()
