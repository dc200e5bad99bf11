"""Finding a profile's room in the camera's view, or finding that it is not there."""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from declutter_cam.arrays import Array, Size
from declutter_cam.frame import Frame, resize
from declutter_cam.live.cells import narrowed, square
from declutter_cam.profile.model import Profile

ROWS = 270
"""Pictures are compared at this height."""
BLOCK = 18
AGREEMENT, AGREEMENT_IN_PLACE = 0.42, 0.3
"""The share of detailed blocks that must look alike for a profile to fit. Less will do while its corners are
where they were, since then it is chairs that have moved and not the camera."""
CERTAIN, SLIP = 0.9, 0.08
"""A search ends early at this agreement, or if nothing moved and agreement fell by less than this."""


def scaling(source: Size, target: Size) -> Array:
    """The 3×3 map between the pixel centres of two sizes of one picture."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def largest_shift(first: Array, second: Array, size: Size) -> float:
    """How far apart two maps put the corners of a picture of `size`."""
    corners = np.array([[[0, 0], [size[0], 0], [0, size[1]], size]], float)
    return float(
        np.abs(cv2.perspectiveTransform(corners, first) - cv2.perspectiveTransform(corners, second)).max()
    )


def _small(size: Size) -> Size:
    return min(max(round(ROWS * size[0] / size[1]), 2 * BLOCK), 4 * ROWS), ROWS


def _detail(grey: Array) -> Array:
    """Local contrast around 128, which exposure and lamps barely change."""
    fine = cv2.GaussianBlur(grey, (5, 5), 1.0).astype(np.float32)
    level = cv2.blur(fine, (15, 15))
    return cv2.addWeighted(cv2.divide(fine - level, level + 12), 230, fine, 0, 128, dtype=cv2.CV_8U)


class View:
    """One frame, prepared for matching. `person` is a 0..255 map of any size."""

    def __init__(self, frame: Frame, person: Array) -> None:
        self.size = _small(frame.size)
        self.to_frame = scaling(self.size, frame.size)
        self.detail = _detail(cv2.convertScaleAbs(resize(frame.y, self.size), alpha=255 / 219, beta=-18.6))
        self.room = cv2.erode(cv2.resize((person < 128) * np.uint8(255), self.size), square(13))

    @cached_property
    def features(self) -> tuple[Array, Array | None]:
        return _features(self.detail, self.room)


def _features(detail: Array, mask: Array) -> tuple[Array, Array | None]:
    orb = cv2.ORB.create(500, nlevels=4, edgeThreshold=12, patchSize=21, fastThreshold=8)
    points, descriptors = orb.detectAndCompute(detail, mask)
    return np.array([point.pt for point in points], np.float32), descriptors


class Landmarks:
    """One profile's plate, prepared for matching."""

    def __init__(self, profile: Profile) -> None:
        self.profile, self._score = profile, 1.0
        self._size = _small(profile.size)
        self._from_plate = scaling(profile.size, self._size)
        self._detail = _detail(resize(cv2.cvtColor(profile.plate, cv2.COLOR_RGB2GRAY), self._size))
        self._seen = cv2.erode(resize(profile.seen, self._size), square(5))
        self._edited = resize(edited_area(profile), self._size)
        corners = cv2.goodFeaturesToTrack(self._detail, 120, 0.02, 10, mask=self._seen)
        self._corners = np.zeros((0, 1, 2), np.float32) if corners is None else corners

    @cached_property
    def _own_features(self) -> tuple[Array, Array | None]:
        return _features(self._detail, self._seen)

    def locate(self, view: View, last: Array | None = None) -> tuple[float, Array] | None:
        """How well the plate fits, and the 3×3 map from its pixels to the frame's. None if it does not."""
        fits = []
        for index, guess in enumerate(self._guesses(view, last)):
            refined = self._refined(view, guess)
            in_place = last is not None and not index
            in_place &= refined is not None and largest_shift(refined, guess, self._size) < 1
            if refined is None or largest_shift(refined, guess, self._size) < 0.3:
                refined = guess
            score, best = max(
                ((self._agreement(view, m), m) for m in (refined, guess)), key=lambda fit: fit[0]
            )
            if score >= (AGREEMENT_IN_PLACE if in_place else AGREEMENT):
                fits.append((score, view.to_frame @ best @ self._from_plate))
                # After a large move, stripes and long edges can agree with a fit that stopped short.
                if score > CERTAIN or (
                    score > self._score - SLIP and largest_shift(best, guess, self._size) < 1
                ):
                    break
        fit = max(fits, key=lambda fit: fit[0], default=None)
        self._score = fit[0] if fit else 1.0
        return fit

    def _guesses(self, view: View, last: Array | None) -> Iterator[Array]:
        """Cheapest first: where it was, the crops between a camera's modes, then a search."""
        if last is not None:
            yield np.linalg.inv(view.to_frame) @ last @ np.linalg.inv(self._from_plate)
        (width, height), (view_width, view_height) = self._size, view.size
        for scale in dict.fromkeys((1.0, view_width / width)):
            left, top = (
                (view_width - 1 - scale * (width - 1)) / 2,
                (view_height - 1 - scale * (height - 1)) / 2,
            )
            yield np.array([[scale, 0, left], [0, scale, top], [0, 0, 1]])
        if view_width != width:
            yield scaling(self._size, view.size)
        (ours, our_codes), (theirs, their_codes) = self._own_features, view.features
        if our_codes is not None and their_codes is not None:
            matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(our_codes, their_codes)
            found = _fitted(ours[[m.queryIdx for m in matches]], theirs[[m.trainIdx for m in matches]], 3.0)
            if found is not None:
                yield found

    def _refined(self, view: View, guess: Array) -> Array | None:
        if len(self._corners) < 6:
            return None
        points = cv2.perspectiveTransform(self._corners, guess)
        columns, rows = np.rint(points[:, 0]).astype(int).T
        usable = (columns >= 0) & (columns < view.size[0]) & (rows >= 0) & (rows < view.size[1])
        usable[usable] = view.room[rows[usable], columns[usable]] > 0
        if usable.sum() < 6:
            return None
        expected = cv2.warpPerspective(self._detail, guess, view.size, borderValue=(128,))
        start = points[usable]
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            expected, view.detail, start, start.copy(), winSize=(15, 15), maxLevel=2
        )
        return _fitted(self._corners[usable][found[:, 0] > 0], moved[found[:, 0] > 0], 0.8)

    def _agreement(self, view: View, guess: Array) -> float:
        """Edited objects may change or go, so they can speak for a fit and count little against it."""
        layers = cv2.merge([self._detail, self._seen, self._edited, np.full_like(self._seen, 255)])
        detail, seen, edited, inside = cv2.split(cv2.warpPerspective(layers, guess, view.size))
        valid = (cv2.min(seen, view.room) == 255).astype(np.float32)
        if cv2.mean(inside)[0] < 0.55 * 255 or valid.mean() < 0.04:
            return 0.0
        ours, theirs = (detail - np.float32(128)) * valid, (view.detail - np.float32(128)) * valid
        across, down = view.size[0] // BLOCK, view.size[1] // BLOCK

        def blocks(values: Array) -> Array:
            return cv2.resize(
                values[: down * BLOCK, : across * BLOCK], (across, down), interpolation=cv2.INTER_AREA
            )

        energy = blocks(ours * ours + theirs * theirs)
        detailed = energy > 40
        alike = detailed & (2 * blocks(ours * theirs) > 0.6 * energy)
        against = (detailed & ~alike) * np.where(blocks(edited) > 40, 0.15, 1)
        # Two bare walls agree: there is nothing in either to get wrong.
        return float((alike.sum() + 2) / (alike.sum() + against.sum() + 2))


def _fitted(source: Array, target: Array, tolerance: float) -> Array | None:
    """A shift, turn and zoom; or a perspective map, as a tilted lid needs, when that fits more points."""
    if len(source) < 6:
        return None
    similar, inliers = cv2.estimateAffinePartial2D(source, target, ransacReprojThreshold=tolerance)
    if similar is None or inliers.sum() < 6 or not 0.4 < np.hypot(*similar[0, :2]) < 2.5:
        return None
    simple: Array = np.vstack([similar, [0, 0, 1]])
    if len(source) >= 30 and inliers.sum() < 0.8 * len(source):
        perspective, more = cv2.findHomography(source, target, cv2.RANSAC, tolerance, maxIters=300)
        better = perspective is not None and more.sum() > max(1.25 * inliers.sum(), 25)
        if better and largest_shift(perspective, simple, (ROWS, ROWS)) < 0.1 * ROWS:
            return perspective
    return simple


def edited_area(profile: Profile) -> Array:
    """255 on the plate's pixels that a chosen edit touches."""
    area = np.zeros(profile.size[::-1], np.uint8)
    for region in profile.regions:
        if region.edit:
            x, y, width, height = region.box
            area[y : y + height, x : x + width][region.edit.alpha > 0] = 255
    return area


class Tripwire:
    """Notices, at almost no cost, that the view has shifted or the light has jumped since it was set."""

    def __init__(self, luma: Array, clear: Array) -> None:
        strength: Array = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, square(3))
        strength = (strength | np.uint8(1)) & narrowed(clear, 2)
        # The strongest edge of each tile, so that no single object holds a majority.
        rows, columns = luma.shape
        tiles = np.arange(luma.size).reshape(rows // 8, 8, columns // 8, 8).swapaxes(1, 2).reshape(-1, 64)
        cells = tiles[np.arange(len(tiles)), strength.ravel()[tiles].argmax(1)]
        self._cells = cells[np.argsort(strength.ravel()[cells])[-120:]]
        self._cells = self._cells[strength.ravel()[self._cells] > 0]
        self._levels = luma.ravel()[self._cells].astype(np.int16)
        self._slack = 4 + strength.ravel()[self._cells] // 10

    def tripped(self, luma: Array, clear: Array) -> bool:
        changed = np.abs(luma.take(self._cells) - self._levels) > self._slack
        if np.count_nonzero(changed) <= 2:
            return False
        watched = clear.take(self._cells) > 0
        return bool(np.count_nonzero(changed & watched) > 0.3 * np.count_nonzero(watched) + 2)
