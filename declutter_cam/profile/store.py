"""Profile files, and the folder that holds the named ones."""

import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from tokenize import TokenError

import numpy as np
from pydantic import ValidationError

from declutter_cam.arrays import Array
from declutter_cam.errors import DeclutterError
from declutter_cam.files import data_folder, replacing
from declutter_cam.profile.model import Background, Profile

VERSION = 1
SUFFIX = ".dcam"
MANIFEST = "profile.json"
MAX_BYTES = 512 * 2**20
MAX_BACKGROUND_BYTES = 128 * 2**20
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    RuntimeError,
    MemoryError,
)
Stamp = tuple[int, int]


def saved() -> list[Path]:
    """The named profiles, newest first."""
    return list(stamps((data_folder() / "profiles").glob(f"[!.]*{SUFFIX}")))


def stamp(path: Path) -> Stamp:
    """Changes whenever the file does."""
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def stamps(paths: Iterable[Path]) -> dict[Path, Stamp]:
    """Newest first, less any that another thread or command has just moved away."""
    found = {}
    for path in paths:
        with suppress(FileNotFoundError):
            found[path] = stamp(path)
    return dict(sorted(found.items(), key=lambda item: item[1], reverse=True))


def unused() -> Path:
    """Where the next unnamed room goes: `default`, then `room-2` and so on."""
    paths = (locate(f"room-{number}" if number > 1 else "default") for number in count(1))
    return next(path for path in paths if not path.exists())


def locate(name: str) -> Path:
    """A path ending in .dcam as it stands; any other name inside the user's data folder."""
    return Path(name).expanduser() if name.lower().endswith(SUFFIX) else named(name)


def named(name: str) -> Path:
    if name.lower().endswith(SUFFIX) or not re.fullmatch(
        r'[^\x00-\x1f<>:"/\\|?*.][^\x00-\x1f<>:"/\\|?*]{0,59}', name
    ):
        raise DeclutterError(
            f'{name!r} cannot name a profile. Use up to 60 characters, without / \\ : * ? " < > | or a '
            f"leading dot, or give a path ending in {SUFFIX}."
        )
    return data_folder() / "profiles" / f"{name}{SUFFIX}"


def existing(name: str) -> Path:
    path = locate(name)
    if not path.is_file():
        known = ", ".join(other.stem for other in saved()) or "none yet"
        raise DeclutterError(
            f"There is no profile {name!r} (saved: {known}). Make one with `declutter-cam calibrate`."
        )
    return path


def save(profile: Profile, path: Path) -> None:
    with (
        replacing(path, private=True) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):

        def store(array: Array) -> str:
            name = f"{len(archive.filelist)}.npy"
            # A background is compressed already, and large enough to slow every save.
            packed = profile.background is not None and array is profile.background.content
            with archive.open(zipfile.ZipInfo(name) if packed else name, "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
            return name

        fields = profile.model_dump(context=store)
        archive.writestr(MANIFEST, json.dumps({"version": VERSION, **fields}, indent=1))
        _check_size(archive, path)


def load(path: Path) -> Profile:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive, path)
            fields = json.loads(archive.read(MANIFEST))
            if fields["version"] > VERSION:
                raise DeclutterError(f"{path} was saved by a newer declutter-cam. Upgrade to open it.")
            del fields["version"]
            unread = set(archive.namelist())

            def fetch(name: str) -> Array:
                unread.remove(name)  # A member read many times over would defeat the size limit.
                with archive.open(name) as member:
                    array: Array = np.lib.format.read_array(member, allow_pickle=False)
                    member.read()  # Reaching the end checks the member's CRC.
                    return np.ascontiguousarray(array)

            return Profile.model_validate(fields, context=fetch)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise DeclutterError(f"Could not read {path}: {error.strerror}. Check the path.") from error
    except (*DAMAGE, OSError, SyntaxError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise DeclutterError(
            f"{path} is damaged or is not a profile ({cause}). Make a new one with `declutter-cam calibrate`."
        ) from error


def load_profile(name: str | Path) -> Profile:
    """Open a saved profile by name, or any profile by a path ending in .dcam."""
    return load(existing(str(name)))


def report_path(path: Path) -> Path:
    return path.with_suffix(".report.png")


def move(source: Path, target: Path) -> None:
    """Move a profile with its report."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)
        move_report(source, target)
    except OSError as error:
        raise DeclutterError(
            f"Could not move {source}: {error.strerror}. Check the folders' permissions."
        ) from error


def move_report(source: Path, target: Path) -> None:
    if report_path(source).exists():
        shutil.move(report_path(source), report_path(target))


def delete(path: Path) -> None:
    """Delete a profile with its report, which also pictures the room."""
    try:
        path.unlink()
        report_path(path).unlink(missing_ok=True)
    except OSError as error:
        raise DeclutterError(
            f"Could not delete {path}: {error.strerror}. Check the folder's permissions."
        ) from error


def _check_size(archive: zipfile.ZipFile, path: Path) -> None:
    if sum(member.file_size for member in archive.filelist) > MAX_BYTES:
        raise DeclutterError(
            f"{path} unpacks to more than the {MAX_BYTES >> 20} MB that a profile may hold. "
            "Calibrate again with fewer regions or a smaller background."
        )


def embed_background(path: Path) -> Background:
    """Take a copy of the file, so that the profile keeps working when it is moved or exported."""
    if path.stat().st_size > MAX_BACKGROUND_BYTES:
        raise DeclutterError(
            f"{path} is past the {MAX_BACKGROUND_BYTES >> 20} MB that a profile can keep. Shorten it, or "
            "pass it to `declutter-cam run --background`."
        )
    return Background(name=path.name, content=np.fromfile(path, np.uint8))
