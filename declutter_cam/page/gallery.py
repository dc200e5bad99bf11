"""The backgrounds that were uploaded or generated, kept so that choosing another loses none."""

import re
from functools import lru_cache
from itertools import count
from pathlib import Path

from declutter_cam.errors import DeclutterError
from declutter_cam.files import data_folder, replacing, writing
from declutter_cam.media.video import Clip
from declutter_cam.page.history import Undo
from declutter_cam.page.pictures import thumbnail
from declutter_cam.profile import store


def _folder() -> Path:
    return data_folder() / "backgrounds"


def paths() -> dict[str, Path]:
    """By file name, oldest first."""
    return {each.name: each for each in reversed(store.stamps(_folder().glob("[!.]*"))) if each.is_file()}


def path(name: str) -> Path:
    if found := paths().get(name):
        return found
    raise DeclutterError(f"There is no longer a background named {name}. Add it again.")


def add(name: str, content: bytes) -> str:
    """Keep a picture or video under a safe name close to `name`, and return that name."""
    Clip(content, name)  # Refuse now what could not be played later.
    stem, suffix = re.fullmatch(r"(.*?)(\.[A-Za-z0-9]{1,5})?", name, re.DOTALL).groups("")  # type: ignore[union-attr]
    stem = re.sub(r"[^\w,()-]+", " ", stem)[:48].strip() or "background"
    for number in count(1):
        target = _folder() / (f"{stem} {number}{suffix}" if number > 1 else f"{stem}{suffix}")
        if not target.exists():
            put(target, content)
        if target.read_bytes() == content:
            break
    return target.name


def put(target: Path, content: bytes | None) -> Undo:
    """Write a file, or with None delete it."""
    old = target.read_bytes() if target.exists() else None
    if content is None:
        with writing(target):
            target.unlink(missing_ok=True)
    else:
        with replacing(target, private=True) as scratch:
            scratch.write_bytes(content)
    return lambda: put(target, old)


@lru_cache(maxsize=64)
def first_picture(target: Path, _: store.Stamp) -> bytes:
    return thumbnail(Clip(target).first.to_rgb())
