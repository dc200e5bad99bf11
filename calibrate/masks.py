"""Small operations on boolean masks."""

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from declutter_cam.arrays import Array, Box, Size, grow, size_of, window


def distance_to(mask: Array) -> Array:
    """For each pixel, how far away the nearest true one is."""
    if not mask.any():
        return np.full(mask.shape, 1e6, np.float32)
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5)


def nearest(mask: Array) -> tuple[Array, Array]:
    """The index that replaces each pixel of an image by the nearest one where `mask` is true."""
    rows, columns = distance_transform_edt(~mask, return_distances=False, return_indices=True)
    return rows, columns


def coordinates(mask: Array) -> Array:
    """Each pixel's row and column: int32 (H, W, 2)."""
    return np.ascontiguousarray(np.moveaxis(np.indices(mask.shape, np.int32), 0, 2))


def widened(mask: Array, radius: float) -> Array:
    box = grow(bounds(mask), int(radius) + 2, size_of(mask))
    result = np.zeros(mask.shape, bool)
    result[window(box)] = distance_to(mask[window(box)]) <= radius
    return result


def narrowed(mask: Array, radius: float) -> Array:
    box = grow(bounds(mask), 2, size_of(mask))
    result = np.zeros(mask.shape, bool)
    result[window(box)] = distance_to(~mask[window(box)]) > radius
    return result


def closed(mask: Array, radius: float) -> Array:
    """Bridge gaps narrower than twice `radius`."""
    pad = int(radius) + 2
    bridged: Array = narrowed(widened(np.pad(mask, pad), radius), radius)[pad:-pad, pad:-pad] | mask
    return bridged


def parts(mask: Array, least: float = 1, most: int | None = None) -> list[Array]:
    """The connected parts of at least `least` pixels, largest first, up to `most` of them."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    order = sorted(range(1, count), key=lambda label: -stats[label, cv2.CC_STAT_AREA])
    return [labels == label for label in order[:most] if stats[label, cv2.CC_STAT_AREA] >= least]


def touching(mask: Array, seeds: Array) -> Array:
    """The parts of `mask` that hold a pixel of `seeds`."""
    count, found = cv2.connectedComponents(mask.astype(np.uint8))
    labels: Array = found
    chosen = np.zeros(count, bool)
    chosen[labels[seeds & mask]] = True
    result: Array = chosen[labels]
    return result


def solid(mask: Array) -> Array:
    """The mask with its holes filled."""
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), outlines, -1, (1,), cv2.FILLED) > 0


def tidy(mask: Array) -> Array:
    """Without specks, or pinholes."""
    pieces = parts(mask, 0.08 * mask.sum())
    return solid(np.any(pieces, 0)) if pieces else mask


def overlap(first: Array, second: Array) -> float:
    """Intersection over union."""
    return float((first & second).sum() / (first | second).sum())


def hull(mask: Array) -> Array:
    outline = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8)))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), outline, (1,)) > 0


def bounds(mask: Array) -> Box:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return x, y, width, height


def coverage(mask: Array, size: Size) -> Array:
    """The share of each pixel of another size that the mask covers."""
    method = cv2.INTER_AREA if size[0] < mask.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(mask.astype(np.float32), size, interpolation=method)
