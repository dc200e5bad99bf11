"""The profiles as the page sees them. Every change reaches the call at once, is saved, and can be undone."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from declutter_cam.errors import DeclutterError
from declutter_cam.files import data_folder
from declutter_cam.page.history import Undo, together
from declutter_cam.page.pictures import thumbnail
from declutter_cam.profile import stills, store
from declutter_cam.profile.model import Profile
from declutter_cam.session import Session
from declutter_cam.settings import remember

NO_ROOM = ""
"""The name of a blank profile, which holds the blur and background until there is a real one."""


def _blank() -> Profile:
    picture, mask = np.zeros((2, 2, 3), np.uint8), np.zeros((2, 2), np.uint8)
    return Profile(source_size=(2, 2), view=picture, speaker=mask, plate=picture, seen=mask)


def name_of(path: Path) -> str:
    """As `--profile` takes it."""
    return path.stem if path in store.saved() else str(path.absolute())


@lru_cache(maxsize=64)
def _thumbnail(path: Path, _: store.Stamp) -> bytes:
    profile = store.load(path)
    return thumbnail(stills.edited(profile.view, profile.regions, profile.speaker))


class Library:
    def __init__(self, session: Session) -> None:
        self._watch, self._filter = session.watch, session.filter
        self._blank_path = data_folder() / f"no-room{store.SUFFIX}"
        self._given = [self._watch.path] if self._watch.path else []
        self._held: tuple[Path, store.Stamp, Profile] | None = None
        self._no_room = _blank()
        with suppress(DeclutterError):
            self._no_room = store.load(self._blank_path)
        self._filter.change(fallback=self._no_room)

    def paths(self) -> dict[str, Path]:
        """The saved profiles, and the file that the filter was started with. The page can name no other."""
        given = {name_of(path): path for path in self._given if path.exists()}
        return {path.stem: path for path in store.saved()} | given

    def path(self, name: str) -> Path:
        if path := self._blank_path if name == NO_ROOM else self.paths().get(name):
            return path
        raise DeclutterError(f"There is no longer a profile named {name}. Choose another.")

    @property
    def chosen(self) -> str | None:
        """None while the filter picks whichever fits."""
        return name_of(self._watch.path) if self._watch.path else None

    def current(self) -> tuple[str, Profile]:
        """The profile whose edits, blur and background apply."""
        with suppress(DeclutterError):
            if path := self._watch.path_of(self._filter.preferred):
                return name_of(path), self.load(path)
        return NO_ROOM, self._no_room

    def load(self, path: Path) -> Profile:
        if path == self._blank_path:
            return self._no_room
        held, stamp = self._held, store.stamps([path]).get(path, (0, 0))
        if held is None or held[:2] != (path, stamp):
            held = self._held = (path, stamp, store.load(path))
        return held[2]

    def thumbnail(self, name: str) -> bytes:
        path = self.path(name)
        return _thumbnail(path, store.stamp(path))

    def show(self, path: Path, profile: Profile) -> None:
        """Let the call see a change without saving it, as a slider does while it moves."""
        if path == self._blank_path:
            self._filter.change(fallback=profile)
        else:
            self._watch.show(path, profile)

    def put(self, path: Path, profile: Profile | None) -> Undo:
        """Replace or create a profile, or with None delete it."""
        old = None
        with suppress(DeclutterError):
            old = self.load(path)
        if profile is None:
            store.delete(path)
            self._watch.check()
        elif path == self._blank_path:
            store.save(profile, path)
            self.show(path, profile)
            self._no_room = profile
        else:
            self._watch.save(path, profile)
            self._held = (path, store.stamp(path), profile)
        return lambda: self.put(path, old)

    def choose(self, path: Path | None) -> Undo:
        old = self._watch.path
        self._watch.choose(path)
        remember(profile=self.chosen)
        return lambda: self.choose(old)

    def delete(self, path: Path) -> Undo:
        undo = self.put(path, None)
        return together(undo, self.choose(None)) if self._watch.path == path else undo

    def rename(self, source: Path, target: Path) -> Undo:
        if target.exists() and not (source.exists() and target.samefile(source)):
            raise DeclutterError(f"There is already a profile named {target.stem}. Choose another name.")
        store.move(source, target)
        self.choose(target if self._watch.path == source else self._watch.path)
        return lambda: self.rename(target, source)
