"""The profiles that a running filter may use, kept in step with their files."""

import logging
from contextlib import suppress
from pathlib import Path

from declutter_cam.errors import DeclutterError
from declutter_cam.profile import store
from declutter_cam.profile.model import Profile

log = logging.getLogger(__name__)


def _lean(profile: Profile) -> Profile:
    """Without the pictures and candidates that only calibration needs."""
    regions = (
        region.replace(candidates={region.choice: region.candidates[region.choice].replace(parameters={})})
        for region in profile.regions
        if region.choice
    )
    return profile.replace(view=profile.plate, speaker=profile.seen, regions=tuple(regions))


class ProfileWatch:
    """One file, or with None every saved profile, newest first."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._loaded: dict[Path, Profile] = {}
        self._stamps: dict[Path, tuple[int, int]] = {}
        errors = self._refresh(self._scan())
        if errors and not self._loaded:
            raise errors[0]
        for error in errors:
            log.warning("%s", error)

    @property
    def profiles(self) -> list[Profile]:
        return list(self._loaded.values())

    def changed(self) -> bool:
        """Load what has changed on disk. A file that is now damaged keeps its last good contents."""
        try:
            stamps = self._scan()
        except OSError:
            return False
        if stamps == self._stamps or (self._path and not stamps):
            return False
        for error in self._refresh(stamps):
            log.warning("%s", error)
        return True

    def _scan(self) -> dict[Path, tuple[int, int]]:
        stamps = {}
        for path in [self._path] if self._path else store.saved():
            with suppress(FileNotFoundError):
                stamps[path] = (path.stat().st_mtime_ns, path.stat().st_size)
        return stamps

    def _refresh(self, stamps: dict[Path, tuple[int, int]]) -> list[DeclutterError]:
        errors = []
        for path, stamp in stamps.items():
            if stamp != self._stamps.get(path):
                try:
                    self._loaded[path] = _lean(store.load(path))
                except DeclutterError as error:
                    errors.append(error)
        self._loaded = {path: self._loaded[path] for path in stamps if path in self._loaded}
        self._stamps = stamps
        return errors
