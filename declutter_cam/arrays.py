"""Names for the array conventions used throughout."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""Any image-like array, rows first. Names and docstrings give the channels, type and range."""

Size: TypeAlias = tuple[int, int]
"""Width and height in pixels, in OpenCV's order."""

Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, width and height in pixels."""


def size_of(image: Array) -> Size:
    return image.shape[1], image.shape[0]


def window(box: Box) -> tuple[slice, slice]:
    """The index that cuts `box` out of an image."""
    x, y, width, height = box
    return slice(y, y + height), slice(x, x + width)


def grow(box: Box, margin: int, bounds: Size) -> Box:
    """Widen `box` by `margin` on every side, staying inside a picture of size `bounds`."""
    x, y, width, height = box
    left, top = max(x - margin, 0), max(y - margin, 0)
    return left, top, min(x + width + margin, bounds[0]) - left, min(y + height + margin, bounds[1]) - top
