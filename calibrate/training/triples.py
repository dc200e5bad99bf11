"""Prompt, attention map and picture triples from a captioned folder, kept on disk for training."""

import hashlib
import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from safetensors.torch import save_file

from calibrate.gazefusion.diffusion import Diffusion
from calibrate.saliency.referee import load_referee
from calibrate.tensors import to_tensor
from declutter_cam.errors import DeclutterError
from declutter_cam.files import replacing
from declutter_cam.media.pictures import is_still, read_picture

MAP_SIDE = 64
ADVICE = (
    "Put NAME.txt with its caption beside each picture, or add a metadata.jsonl with lines such as "
    '{"file_name": "a.jpg", "text": "a study"}.'
)


def _text(path: Path) -> str:
    content = path.read_bytes()
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")  # What Windows editors call ANSI.


def captions(folder: Path) -> dict[Path, str]:
    """Every captioned picture under `folder`, in a fixed order."""
    if not folder.is_dir():
        raise DeclutterError(f"{folder} is not a folder. Give one that holds pictures and their captions.")
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    notes = {path.with_suffix(""): path for path in files if path.suffix.lower() == ".txt"}
    found = {
        path: _text(notes[path.with_suffix("")]).strip()
        for path in files
        if path.with_suffix("") in notes and is_still(path)
    }
    for listing in (path for path in files if path.name.lower() == "metadata.jsonl"):
        for number, line in enumerate(_text(listing).splitlines(), 1):
            try:
                if line.strip():
                    entry = json.loads(line)
                    found[listing.parent / entry["file_name"]] = entry["text"].strip()
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise DeclutterError(
                    f"Line {number} of {listing} could not be understood. {ADVICE}"
                ) from error
    if missing := next((path for path in found if not path.is_file()), None):
        raise DeclutterError(f"{missing} has a caption but does not exist. Add it, or remove its line.")
    if not found:
        raise DeclutterError(f"{folder} holds no captioned pictures. {ADVICE}")
    return found


def digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:32]


def stored_at(picture: Path, cache: Path) -> Path:
    """Named by the picture's file, so that a changed picture is prepared again."""
    stat = picture.stat()
    return cache / (digest(f"{picture.resolve()} {stat.st_size} {stat.st_mtime_ns}") + ".safetensors")


def prepare(picture: Path, model: Diffusion, target: Path) -> None:
    """Store the latents and the referee's map of the picture's central square, and of its mirror image."""
    square = Image.fromarray(read_picture(picture))
    rgb = np.array(ImageOps.fit(square, model.canvas((1, 1)), Image.Resampling.LANCZOS))
    pixels, attention = to_tensor(rgb), to_tensor(load_referee().predict(rgb, (MAP_SIDE, MAP_SIDE)))
    tensors = {
        "latents": model.encode(torch.cat([pixels, pixels.flip(3)])),
        "maps": torch.cat([attention, attention.flip(3)]),
    }
    with replacing(target) as scratch:
        save_file({name: value.half().contiguous().cpu() for name, value in tensors.items()}, scratch)
