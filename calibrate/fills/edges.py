"""The straight edges that run into a hole, and how they would carry on inside it."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from calibrate import masks
from declutter_cam.arrays import Array
from declutter_cam.jit import compiled, inlined

FAINTEST = 0.014
"""The least slope of an edge, in RGB of 0..1 per pixel."""
MOST_EDGES = 48
FOLLOWED = 48
"""How far from the hole an edge is followed to find its direction."""
ANGLES = 360

Segment = tuple[Array, Array]
"""Two points, (x, y)."""


@dataclass
class Edge:
    start: Array
    """(x, y) on the hole's rim."""
    fits: Array
    """For each of `ANGLES` headings away from the hole, how well the picture supports it. The best is 1."""
    length: float
    """How far it runs straight outside the hole."""
    sides: Array
    """The colours to its left and right, going in."""
    steepness: float

    @cached_property
    def heading(self) -> Array:
        """The unit step into the hole."""
        angle = self.fits.argmax() * 2 * np.pi / ANGLES
        return -np.array([np.cos(angle), np.sin(angle)])

    @cached_property
    def contrast(self) -> float:
        return float(np.linalg.norm(self.sides[0] - self.sides[1]))

    @property
    def weight(self) -> float:
        """Large for a corner of the furniture, small for a crease, a shadow or a pattern."""
        return float(min(self.contrast, 0.5) * self.length**0.5)

    @property
    def reach(self) -> float:
        """How far it can be trusted to carry on."""
        return self.length * (1.5 + 4 * min(self.weight, 1.5))

    def fit(self, point: Array) -> float:
        """How well the edge would bear being aimed at `point`."""
        x, y = self.start - point
        return float(self.fits[round(math.atan2(y, x) * ANGLES / (2 * np.pi)) % ANGLES])


@inlined
def _between(plane: Array, x: float, y: float) -> float:
    column, row = int(x), int(y)
    right, down = x - column, y - row
    top = plane[row, column] * (1 - right) + plane[row, column + 1] * right
    bottom = plane[row + 1, column] * (1 - right) + plane[row + 1, column + 1] * right
    return float(top * (1 - down) + bottom * down)


@compiled
def _follow(across: Array, down: Array, known: Array, x: float, y: float) -> Array:
    """For each heading from a point: the support for an edge, its length and its sideways offset."""
    found = np.zeros((ANGLES, 3))
    own_x, own_y = _between(across, x, y), _between(down, x, y)
    steepest = np.hypot(own_x, own_y) + 1e-6
    for index in range(ANGLES):
        cosine, sine = np.cos(index * 2 * np.pi / ANGLES), np.sin(index * 2 * np.pi / ANGLES)
        sign = np.sign(own_y * cosine - own_x * sine)
        for offset in (0.0, -0.5, 0.5, -1.0, 1.0):
            total = -0.2 * abs(offset)
            for step in range(FOLLOWED):
                at_x, at_y = x + step * cosine - offset * sine, y + step * sine + offset * cosine
                inside = 0 <= at_x < known.shape[1] - 1 and 0 <= at_y < known.shape[0] - 1
                if not inside or not known[int(at_y + 0.5), int(at_x + 0.5)] or total < -0.5:
                    break
                slope_x, slope_y = _between(across, at_x, at_y), _between(down, at_x, at_y)
                slope = sign * (slope_y * cosine - slope_x * sine) - abs(slope_x * cosine + slope_y * sine)
                total += min(slope / steepest, 1.15) - 0.45
                if total > found[index, 0]:
                    found[index] = total, step + 1.0, offset
                elif total < found[index, 0] - 3:
                    break
    return found


def incoming(smooth: Array, hole: Array, source: Array) -> list[Edge]:
    """The edges of `source` that end at `hole`, or at whatever else hides the room beside it."""
    gap, known = masks.touching(~source, hole), masks.narrowed(source, 1)
    soft, distance = cv2.GaussianBlur(smooth, (0, 0), 0.6), masks.distance_to(hole)
    across, down = (cv2.Sobel(soft, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    limits = np.array(hole.shape[::-1]) - 2
    crossings = []
    for outline in cv2.findContours(masks.widened(gap, 3).astype(np.uint8), cv2.RETR_LIST, 1)[0]:
        path: Array = outline[:, 0]
        change = gaussian_filter1d(soft[path[:, 1], path[:, 0]], 0.8, 0, order=1, mode="wrap")
        slope = np.linalg.norm(change, axis=1)
        for peak in find_peaks(np.pad(slope, 3, "wrap"), FAINTEST, prominence=0.3 * FAINTEST)[0] - 3:
            if 0 <= peak < len(path) and known[y := path[peak, 1], x := path[peak, 0]]:
                crossings.append(
                    (slope[peak] / (distance[y, x] + 10), path[peak], change[peak] / slope[peak])
                )
    followed: list[tuple[Array, float, Array]] = []
    for _, point, colour in sorted(crossings, key=lambda each: -each[0])[: 2 * MOST_EDGES]:
        point = np.minimum(point, limits).astype(float)
        slopes = [cv2.transform(each, colour[None]) for each in (across, down)]
        steepness = float(np.hypot(*(each[int(point[1]), int(point[0])] for each in slopes)))
        followed.append((point, steepness, _follow(slopes[0], slopes[1], known, *point).T))
    usual = _usual_headings([found[0] for _, _, found in followed])
    edges: list[Edge] = []
    for point, steepness, (support, lengths, offsets) in followed:
        # A short edge could point several ways. It probably runs as the room's long ones do.
        fits = support * (1 - (1 - usual) * 3 / (support.max() + 3))
        best = fits.argmax()
        if lengths[best] < 4 or support[best] < 1:
            continue
        edge = Edge(point, fits / fits[best], lengths[best], np.zeros((2, 3)), steepness)
        left = edge.heading[::-1] * (1, -1)
        edge.start = point + offsets[best] * left
        section = _section(soft, edge, left)
        edge.sides = section[[-1, 0]]
        steps = np.maximum(np.diff(section @ (section[-1] - section[0])), 0) ** 2
        edge.start = edge.start + left * np.average(np.arange(-1.5, 2), weights=steps + 1e-12).clip(-0.6, 0.6)
        if not any(_same(edge, other) for other in edges):
            edges.append(edge)
    return edges[:MOST_EDGES]


def _section(image: Array, edge: Edge, left: Array) -> Array:
    """The colours at five steps across an edge, from right to left, just outside the hole."""
    points = edge.start - np.arange(1, 4)[:, None] * edge.heading + np.arange(-2, 3)[:, None, None] * left
    section: Array = cv2.remap(image, points.astype(np.float32), None, cv2.INTER_LINEAR, None, 1).mean(1)
    return section


def _usual_headings(supports: list[Array]) -> Array:
    """For each of `ANGLES`: 1 if it is level, upright or that of a long edge, falling to 0."""
    known = np.array([0, ANGLES // 4, *(each.argmax() for each in supports if each.max() > 9)])
    turns = (np.arange(ANGLES)[:, None] - known + ANGLES // 4) % (ANGLES // 2) - ANGLES // 4
    usual: Array = np.exp(-np.square(np.abs(turns).min(1) / 7))
    return usual


def _same(edge: Edge, other: Edge) -> bool:
    apart = edge.start - other.start
    close = apart @ apart < 100 and abs(_cross(apart, other.heading)) < 1.5
    alike = close and (edge.sides[0] - edge.sides[1]) @ (other.sides[0] - other.sides[1]) > 0
    return bool(alike and edge.heading @ other.heading > 0.95)


def _cross(first: Array, second: Array) -> float:
    return float(first[0] * second[1] - first[1] * second[0])


def _meeting(start: Array, heading: Array, other_start: Array, other_heading: Array) -> tuple[float, float]:
    """How many steps each of two rays takes to where they cross."""
    turn = _cross(heading, other_heading) or 1e-9
    return _cross(other_start - start, other_heading) / turn, _cross(other_start - start, heading) / turn


def _room_ahead(start: Array, heading: Array, unknown: Array) -> float:
    """How far a ray goes before it is back where the room shows, or leaves the picture."""
    points = np.rint(start + np.arange(sum(unknown.shape))[:, None] * heading).astype(int)
    within = np.logical_and.reduce((points >= 0) & (points < unknown.shape[::-1]), 1)
    inside = within & unknown[tuple((points * within[:, None]).T[::-1])]
    first = int(inside[:16].argmax())
    return float(first + inside[first:].argmin()) if inside[first] else 0.0


def _free_run(start: Array, heading: Array, most: float, drawn: list[Segment]) -> float:
    """How far a ray goes, up to `most`, before it meets a line that is already there."""
    for first, last in drawn:
        steps, share = _meeting(start, heading, first, last - first)
        if 1 < steps < most and 0 <= share <= 1:
            most = steps
    return most


def continued(edges: list[Edge], source: Array, *, corners: bool = True) -> list[Segment]:
    """Edges that face each other are joined, and two that bound one surface meet in a corner. The rest
    carry on until they pass behind another, and short ones not far.

    Without `corners`, a straight line takes their place, as where a heap hides the whole back of a table.
    """
    if not edges:
        return []
    unknown = masks.widened(~source, 2)
    room = [_room_ahead(edge.start, edge.heading, unknown) for edge in edges]
    sides, contrasts = np.array([each.sides for each in edges]), np.array([each.contrast for each in edges])
    unlikeness = np.linalg.norm(sides[:, None] - sides[None, :, ::-1], axis=3)
    unlikeness /= np.minimum.outer(contrasts, contrasts)[..., None] + 0.03
    joins = []
    for one, two in np.argwhere(np.triu(unlikeness.min(2) < 1, 1)).tolist():
        first, second, (least, most) = edges[one], edges[two], sorted(unlikeness[one, two].tolist())
        span, reach = math.dist(first.start, second.start), first.reach + second.reach
        fit = min(first.fit(second.start), second.fit(first.start))
        agree = (first.sides[0] - first.sides[1]) @ (second.sides[1] - second.sides[0]) > 0
        score = math.sqrt(first.weight * second.weight) / (0.6 + least + most)
        if fit > 0.6 and (least < 0.4 or agree) and span < 2 * reach:
            joins.append((score * fit**2, one, two, [first.start, second.start]))
        elif not corners and (most < 0.9 or (least < 0.3 and agree)):
            chord = (second.start - first.start) / (span + 1e-6)
            if min(chord @ first.heading, -chord @ second.heading) > 0.2 and span < 3 * reach:
                joins.append((0.25 * score / (1 + span / 100), one, two, [first.start, second.start]))
        elif most < 0.6:
            steps = _meeting(first.start, first.heading, second.start, second.heading)
            if 0 < steps[0] < room[one] and 0 < steps[1] < room[two] and sum(steps) < reach:
                path = [first.start, first.start + steps[0] * first.heading, second.start]
                joins.append((0.25 * score / (1 + (sum(steps) + span) / 100), one, two, path))
    drawn: list[Segment] = []
    loose = set(range(len(edges)))
    for _, one, two, path in sorted(joins, key=lambda each: -each[0]):
        if not {one, two} <= loose:
            continue
        legs = [(path[0], path[1]), (path[-1], path[-2])][: len(path) - 1]
        lengths = [float(np.linalg.norm(end - start)) + 1e-6 for start, end in legs]
        clear = all(
            _free_run(start, (end - start) / length, length, drawn) > length - 2
            for (start, end), length in zip(legs, lengths, strict=True)
        )
        if clear:
            loose -= {one, two}
            drawn += legs
    for index in sorted(loose, key=lambda index: -edges[index].reach):
        edge = edges[index]
        run = _free_run(edge.start, edge.heading, min(room[index], edge.reach), drawn)
        if run:
            drawn.append((edge.start, edge.start + run * edge.heading))
    return drawn
