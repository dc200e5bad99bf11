"""Filling a hole with flat surfaces that meet along straight edges, as walls and furniture do."""

import cv2
import numpy as np

from calibrate import masks
from calibrate.fills.edges import Edge, Segment, continued
from calibrate.fills.membrane import Membrane
from calibrate.vectors import lengths
from declutter_cam.arrays import Array, Box, grow, window

LEAK = 1e-4
"""What passes across an edge: enough to colour a surface that edges shut off on all sides."""


def _around(segment: Segment, shape: tuple[int, ...]) -> tuple[Box, Array, Array]:
    """A box around a segment, and each of its pixels' distance across the segment and beyond its ends."""
    start, end = segment
    low, high = np.floor(np.minimum(start, end)).astype(int), np.ceil(np.maximum(start, end)).astype(int)
    box = grow((*low.tolist(), *(high - low + 1).tolist()), 4, (shape[1], shape[0]))
    length = np.linalg.norm(end - start) + 1e-9
    heading = (end - start) / length
    normal = heading[::-1] * (1, -1)
    y, x = np.ogrid[window(box)]
    along = (x - start[0]) * heading[0] + (y - start[1]) * heading[1]
    return box, (x - start[0]) * normal[0] + (y - start[1]) * normal[1], np.maximum(-along, along - length)


def with_planes(smooth: Array, hole: Array, source: Array, edges: list[Edge], *, corners: bool) -> Array:
    """Refill the hole of `smooth`, float32 RGB, with smooth surfaces between the continued `edges`."""
    segments = continued(edges, source, corners=corners)
    across, down = np.ones((2, *hole.shape))
    mixed = np.zeros_like(hole)
    for segment in segments:
        box, side, beyond = _around(segment, hole.shape)
        left, on = side > 0, beyond < 1
        across[window(box)][:, :-1][(left[:, :-1] != left[:, 1:]) & on[:, 1:]] = LEAK
        down[window(box)][:-1][(left[:-1] != left[1:]) & on[1:]] = LEAK
        mixed[window(box)] |= (np.abs(side) < 1.3) & (beyond < 3)
    # Other things that hide the room are filled too, so that a surface can reach the hole from behind them.
    gap = masks.touching(~source & masks.widened(hole, 16), hole)
    # A pixel on an edge is a mix of both sides, and should set the colour of neither.
    trust = np.where(mixed & source, 0.02, 1.0)
    filled = _solved(smooth, gap, source, across, down, trust)
    # Nor should a scrap of shadow or a reflection, which shows as a steep pull on its surface.
    trust *= np.where(source, 1 / (1 + (_pull(filled, gap, across, down) / 0.008) ** 2) + 0.002, 1)
    filled = _solved(smooth, gap, source, across, down, trust)
    for segment in segments:
        _smooth_along(filled, segment)
    blurred = cv2.GaussianBlur(filled, (0, 0), _softness(edges))
    return np.where(hole[..., None], blurred, smooth)


def _softness(edges: list[Edge]) -> float:
    """The blur of the lens, judged by how steep the edges are for their height."""
    widths = [0.4 * each.contrast / each.steepness for each in edges if each.contrast > 0.15]
    return float(np.sqrt(np.clip(np.median(widths) ** 2 - 1, 0.2, 3))) if widths else 0.6


def _smooth_along(image: Array, segment: Segment) -> None:
    """Turn an edge's staircase into a straight line, in place."""
    box, side, beyond = _around(segment, image.shape)
    start, end = segment
    on, length = (np.abs(side) < 1.5) & (beyond < 0), np.linalg.norm(end - start)
    if on.any():
        heading = (end - start) / length
        stair = min(0.5 / (np.abs(heading).min() + 1e-3), 10)
        steps = np.minimum(stair, -beyond[on])[:, None] * np.linspace(-1, 1, 9)
        points = (np.argwhere(on)[:, None, ::-1] + box[:2] + steps[..., None] * heading).astype(np.float32)
        image[window(box)][on] = cv2.remap(image, points, None, cv2.INTER_LINEAR, None, 1).mean(1)


def _solved(image: Array, gap: Array, source: Array, across: Array, down: Array, trust: Array) -> Array:
    links = across * trust * np.roll(trust, -1, 1), down * trust * np.roll(trust, -1, 0)
    return Membrane(gap, source, links)(image)


def _pull(filled: Array, gap: Array, across: Array, down: Array) -> Array:
    """The step from each pixel on the rim to the surface that it belongs to."""
    pull = np.zeros(gap.shape, np.float32)
    for axis, links in ((1, across), (0, down)):
        step = lengths(np.roll(filled, -1, axis) - filled) * ((links == 1) & (gap ^ np.roll(gap, -1, axis)))
        pull = np.maximum(pull, np.maximum(step, np.roll(step, 1, axis)))
    return pull
