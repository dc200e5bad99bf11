"""A virtual camera that quiets the few things in your room that pull eyes off your face.

The names here are the public Python API; see docs/api.md. They load on first use, so that the command
line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from declutter_cam.errors import DeclutterError

if TYPE_CHECKING:
    from declutter_cam.frame import Frame
    from declutter_cam.live.filter import Filter
    from declutter_cam.media.video import Clip, video_writer
    from declutter_cam.profile.model import Profile
    from declutter_cam.profile.store import load_profile

__all__ = ["Clip", "DeclutterError", "Filter", "Frame", "Profile", "load_profile", "video_writer"]
_HOMES = {
    "Clip": "media.video",
    "Filter": "live.filter",
    "Frame": "frame",
    "Profile": "profile.model",
    "load_profile": "profile.store",
    "video_writer": "media.video",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
