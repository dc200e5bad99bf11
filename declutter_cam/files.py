"""Where files go, and writing them without ever leaving half of one, or destroying an input."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path

from declutter_cam.errors import DeclutterError


def data_folder() -> Path:
    return Path(os.environ.get("DECLUTTER_CAM_HOME") or user_data_path("declutter-cam", appauthor=False))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into a message."""
    try:
        yield
    except OSError as error:
        raise DeclutterError(
            f"Could not write {path}: {error.strerror or error}. Choose a folder that you can write to, "
            "on a disk with free space."
        ) from error


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` if the block succeeds, and vanishes if it does not."""
    scratch = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(0o600 if private else 0o666, exist_ok=False)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse, before any slow work, an output that is an input under any name or cannot be written."""
    if output.is_dir():
        raise DeclutterError(f"{output} is a folder. Give the name of a file to write.")
    for path in inputs:
        if path and path.exists() and output.exists() and path.samefile(output):
            raise DeclutterError(f"Writing {output} would overwrite the input {path}. Choose another output.")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise DeclutterError(
            f"Cannot write {output}: {folder} is not a writable folder. Choose another output."
        )
