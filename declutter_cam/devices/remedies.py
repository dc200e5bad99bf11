"""How to fix a missing driver or permission on this system. Errors, `doctor` and the page all quote these."""

import platform
from contextlib import suppress
from pathlib import Path

from declutter_cam.devices.discovery import LABEL

JOIN_VIDEO_GROUP = "Run `sudo usermod -aG video $USER`, then log out and in."
OBS_ON_WINDOWS = "Install OBS Studio, which brings the driver: `winget install OBSProject.OBSStudio`"
OBS_ON_MACOS = (
    "Install OBS Studio 30 or later from obsproject.com. In it, click Start Virtual Camera, allow the camera "
    "extension in System Settings, click Stop Virtual Camera and quit."
)
CAMERA_PRIVACY = {
    "win32": " In Settings > Privacy & security > Camera, let desktop apps access your camera.",
    "darwin": " In System Settings > Privacy & Security > Camera, allow your terminal.",
}
OPTIONS = f'v4l2loopback exclusive_caps=1 card_label="{LABEL}"'
RELOAD = f"Close every app that uses it, then run `sudo modprobe -r v4l2loopback && sudo modprobe {OPTIONS}`"
SECURE_BOOT = Path("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")
DKMS_KEY = "/var/lib/dkms/mok.pub"
DISTRIBUTIONS = {
    "ubuntu": ("`sudo apt install v4l2loopback-dkms`", "/var/lib/shim-signed/mok/MOK.der"),
    "debian": ("`sudo apt install v4l2loopback-dkms linux-headers-$(uname -r)`", DKMS_KEY),
    "fedora": (
        "enable RPM Fusion, then `sudo dnf install v4l2loopback`",
        "/etc/pki/akmods/certs/public_key.der",
    ),
    "arch": ("`sudo pacman -S v4l2loopback-dkms linux-headers`", DKMS_KEY),
    "suse": ("`sudo zypper install v4l2loopback-kmp-default`", DKMS_KEY),
}
"""By os-release ID: how the driver is installed, and the key that signs it."""


def _distribution() -> tuple[str, str]:
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        for name in (release["ID"], *release.get("ID_LIKE", "").split()):
            if name in DISTRIBUTIONS:
                return DISTRIBUTIONS[name]
    return "your distribution's v4l2loopback package", DKMS_KEY


def secure_boot() -> bool:
    with suppress(OSError):
        return SECURE_BOOT.read_bytes()[-1:] == b"\x01"  # Four bytes of attributes, then the value.
    return False


def driver_steps() -> list[str]:
    """From no v4l2loopback to one that is there after every boot."""
    package, key = _distribution()
    enrol = (
        f"Secure Boot is on. If loading fails with 'Key was rejected', run `sudo mokutil --import {key}`, "
        "restart, and choose Enroll MOK."
    )
    return [
        f"Install it: {package}",
        f"Load it: `sudo modprobe {OPTIONS}`",
        *([enrol] if secure_boot() else []),
        f"Load it at every boot: `echo 'options {OPTIONS}' | sudo tee /etc/modprobe.d/declutter-cam.conf && "
        "echo v4l2loopback | sudo tee /etc/modules-load.d/declutter-cam.conf`",
    ]
