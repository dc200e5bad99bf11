"""What the control page remembers apart from the profiles."""

import json
import logging
import threading
from pathlib import Path
from typing import Any, Literal

from declutter_cam.files import data_folder, replacing
from declutter_cam.profile.model import Part

log = logging.getLogger(__name__)
_writing = threading.Lock()


class Settings(Part):
    version: Literal[1] = 1
    camera: str | None = None
    """As `--source` takes it. None is the first camera."""
    profile: str | None = None
    """As `--profile` takes it. None is whichever fits the view."""
    hidden: bool = False
    guided: bool = False
    """Whether the first-run guide has been finished."""


def _path() -> Path:
    return data_folder() / "settings.json"


def load_settings() -> Settings:
    try:
        return Settings.model_validate(json.loads(_path().read_bytes()))
    except FileNotFoundError:
        return Settings()
    except (OSError, ValueError):
        log.warning("%s is damaged or from a newer version, so the room starts hidden.", _path())
        return Settings(hidden=True)


def remember(**changes: Any) -> None:
    with _writing, replacing(_path(), private=True) as scratch:
        scratch.write_text(load_settings().replace(**changes).model_dump_json(indent=1), encoding="utf-8")
