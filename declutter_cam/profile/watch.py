"""The profiles that a running filter may use, kept in step with their files."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from declutter_cam.errors import DeclutterError
from declutter_cam.profile import store
from declutter_cam.profile.model import Profile
from declutter_cam.threads import every

log = logging.getLogger(__name__)

WATCH_SECONDS = 1.0


def _lean(profile: Profile) -> Profile:
    """Without the pictures and candidates that only calibration needs."""
    regions = (
        region.replace(candidates={region.choice: region.candidates[region.choice].replace(parameters={})})
        for region in profile.regions
        if region.choice
    )
    return profile.replace(view=profile.plate, speaker=profile.seen, regions=tuple(regions))


class ProfileWatch:
    """One file, or with None every saved profile, newest first. Safe to use from any thread.

    Having only damaged profiles is an error, unless the watch is `forgiving`.
    """

    def __init__(self, path: Path | None, *, forgiving: bool = False) -> None:
        self.path = path
        self._loaded: dict[Path, Profile] = {}
        self._stamps: dict[Path, store.Stamp] = {}
        self._lock = threading.RLock()
        self._listener: Callable[[list[Profile]], None] = lambda _: None
        errors = self._refresh(self._scan())
        if errors and not self._loaded and not forgiving:
            raise errors[0]
        for error in errors:
            log.warning("%s", error)

    @property
    def profiles(self) -> list[Profile]:
        return list(self._loaded.values())

    def path_of(self, profile: Profile | None) -> Path | None:
        """The file of one of `profiles`, or else the first file."""
        loaded = self._loaded
        same = (path for path, each in loaded.items() if profile and each.plate is profile.plate)
        return next(same, next(iter(loaded), None))

    def following(self, listener: Callable[[list[Profile]], None]) -> AbstractContextManager[None]:
        """Tell `listener` of every change. Files are read on a thread of their own, where no frame waits."""
        self._listener = listener
        return every(WATCH_SECONDS, self.check)

    def check(self) -> None:
        """Load what has changed on disk. A file that is now damaged keeps its last good contents."""
        with self._lock, suppress(OSError):
            stamps = self._scan()
            if stamps != self._stamps and (stamps or not self.path):
                for error in self._refresh(stamps):
                    log.warning("%s", error)
                self._listener(self.profiles)

    def choose(self, path: Path | None) -> None:
        with self._lock:
            self.path = path
            self.check()

    def show(self, path: Path, profile: Profile) -> None:
        """Use `profile` in place of what the file holds, ahead of all others."""
        with self._lock:
            if self.path in (None, path):
                others = {other: each for other, each in self._loaded.items() if other != path}
                self._loaded = {path: _lean(profile), **others}
                self._listener(self.profiles)

    def save(self, path: Path, profile: Profile) -> None:
        """Show `profile` at once, then write it. If that fails, the file's contents come back."""
        with self._lock:
            self.show(path, profile)
            self._stamps[path] = (0, 0)
            store.save(profile, path)
            self._stamps[path] = store.stamp(path)

    def _scan(self) -> dict[Path, store.Stamp]:
        return store.stamps([self.path] if self.path else store.saved())

    def _refresh(self, stamps: dict[Path, store.Stamp]) -> list[DeclutterError]:
        errors, loaded = [], dict(self._loaded)
        for path, stamp in stamps.items():
            if stamp != self._stamps.get(path):
                try:
                    loaded[path] = _lean(store.load(path))
                except DeclutterError as error:
                    errors.append(error)
        self._loaded = {path: loaded[path] for path in stamps if path in loaded}
        self._stamps = stamps
        return errors
