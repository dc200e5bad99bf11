"""The one reader and writer of still pictures."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from declutter_cam.arrays import Array
from declutter_cam.errors import DeclutterError
from declutter_cam.files import replacing

MAX_PIXELS = 64_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")
WHITE = {"I": 65535, "F": 1}
"""The top of the range in Pillow's 16-bit and floating-point grey modes."""
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {"compress_level": 2},
    **{suffix: {"quality": 95, "subsampling": 0} for suffix in (".jpg", ".jpeg")},
    **{suffix: {"quality": 95} for suffix in (".webp", ".heic")},
    **{suffix: {} for suffix in (".tif", ".tiff", ".bmp")},
}

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # Ours is the limit that applies, with its own message.


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise DeclutterError(
            f"{name} is {width}×{height}, past the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
        )


def unreadable(name: object, error: Exception) -> DeclutterError:
    if isinstance(error, FileNotFoundError):
        return DeclutterError(f"{name} does not exist. Check the path.")
    return DeclutterError(
        f"Could not read {name}: {getattr(error, 'strerror', None) or error}. "
        "Give a whole picture (such as JPEG or PNG) or video (such as MP4) that you may read."
    )


def is_still(source: Path | bytes) -> bool:
    """Whether the content, whatever its name, is one picture. An animated GIF is not."""
    try:
        with Image.open(
            io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS
        ) as image:
            return not (image.format in ("GIF", "PNG") and getattr(image, "is_animated", False))
    except (OSError, ValueError, SyntaxError):
        return False


def read_picture(source: Path | bytes, *, backing: int = 255, name: str = "the picture") -> Array:
    """Upright sRGB (H, W, 3) uint8. Transparent parts show the grey level `backing`."""
    name = str(source) if isinstance(source, Path) else name
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS) as file:
            check_size(name, *file.size)
            image = ImageOps.exif_transpose(file)
    except UnidentifiedImageError as error:
        raise DeclutterError(f"{name} is not a picture. Give a JPEG, PNG, HEIC or WebP file.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise unreadable(name, error) from error
    colours = image.info.get("icc_profile")
    if image.mode[0] in WHITE:
        image = Image.fromarray(
            np.rint(np.clip(np.asarray(image) / WHITE[image.mode[0]], 0, 1) * 255).astype(np.uint8)
        )
    if image.has_transparency_data:
        canvas = Image.new("RGBA", image.size, (backing, backing, backing, 255))
        image = Image.alpha_composite(canvas, image.convert("RGBA")).convert("RGB")
    if colours and image.mode in ("RGB", "CMYK"):
        image = _in_srgb(image, colours)
    return np.array(image.convert("RGB"))


def read_map(path: Path, photo: Array) -> Array:
    """A mask or grey map for `photo`, as float32 in 0..1 at the photo's size. Transparent is 0."""
    values = read_picture(path, backing=0).max(2)
    (height, width), (rows, columns) = photo.shape[:2], values.shape
    if abs(columns * height / (rows * width) - 1) > 0.02:
        raise DeclutterError(
            f"{path} is {columns}×{rows} and the photo is {width}×{height}. Give one of the same shape."
        )
    scaled = Image.fromarray(values).resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(scaled, np.float32) / 255


def _in_srgb(image: Image.Image, colours: bytes) -> Image.Image:
    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, io.BytesIO(colours), srgb, outputMode="RGB") or image
    except ImageCms.PyCMSError:
        return image  # Viewers ignore a broken colour profile too.


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in SAVE_OPTIONS:
        raise DeclutterError(
            f"Cannot write a picture named {path.name}. End it with one of {', '.join(SAVE_OPTIONS)}."
        )


def write_picture(path: Path, pixels: Array, *, private: bool = False) -> None:
    """Write uint8 grey or RGB in the format that the suffix names."""
    check_picture_name(path)
    with replacing(path, private=private) as scratch:
        Image.fromarray(pixels).save(scratch, **SAVE_OPTIONS[path.suffix.lower()])
