"""From where the eye goes to whole objects."""

from functools import cached_property

import cv2
import numpy as np

from calibrate import masks
from calibrate.observe import picture_area
from calibrate.segment import Outline, Segmenter
from declutter_cam.arrays import Array, Box, grow
from declutter_cam.profile.model import Profile

ROWS = 288
"""Objects are chosen at this height, then outlined at the plate's own."""
SMALLEST, LARGEST = 0.0003, 0.17
"""The share of the picture that an object may cover. Larger things are the room itself."""


class ObjectFinder:
    """Finds objects in one room, never the same one twice. Masks are boolean, at the plate's size."""

    def __init__(self, room: Profile) -> None:
        self._room = room
        self.size = (max(round(ROWS * room.size[0] / room.size[1]), 8), ROWS)
        self._area = picture_area(room.plate)
        self._blocked = (room.speaker > 0) & (room.seen == 0)
        self._speaker = masks.coverage(room.speaker > 0, self.size) > 0.5
        self._near_speaker = masks.widened(self._speaker, 5)
        self._open = (masks.coverage(self._area & (room.seen > 0), self.size) > 0.9) & ~self._near_speaker
        small = cv2.resize(room.plate, self.size, interpolation=cv2.INTER_AREA)
        lab: Array = cv2.cvtColor(small, cv2.COLOR_RGB2Lab)
        contrast = np.minimum(
            cv2.absdiff(lab, cv2.medianBlur(lab, 61)).astype(np.float32) * np.array([1, 3, 3], np.float32), 60
        ).sum(2)
        self._contrast = cv2.GaussianBlur(contrast, (0, 0), 2.5)
        self._detail = np.minimum(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(2), 60)
        self._boxes: set[Box] = set()
        self._edges = cv2.dilate(self._detail, np.ones((3, 3)))
        self._lab = lab - np.array([0, 128, 128], np.float32)

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self._room.plate)

    def salient(self, saliency: Array, threshold: float, prompts: int) -> list[Array]:
        """The objects under the parts of a map at `size` that pass `threshold`, strongest first."""
        # Gaze at a face spills past its outline, onto whatever happens to be behind it.
        spill = 2 * cv2.GaussianBlur(saliency * self._near_speaker, (0, 0), 0.035 * ROWS)
        own = np.maximum(saliency - spill, 0)
        # A blob's centre often lies between objects, so aim at what stands out within it.
        appeal = (
            own * self._contrast * ((saliency > threshold) & (own > 0.6 * threshold) & (self._contrast > 6))
        )
        found = []
        for _ in range(prompts):
            appeal *= self._open
            if not appeal.any():
                break
            y, x = map(int, np.unravel_index(appeal.argmax(), appeal.shape))
            away = masks.distance_to(self._spot(x, y))
            outline = self._object_at(x, y, own)
            self._open &= away > 7
            appeal *= np.minimum(0.4 + away / 80, 1)  # Let every blob have a turn.
            if outline and saliency[outline.mask(self.size)].mean() > 0.45 * threshold:
                self._open &= ~masks.widened(outline.mask(self.size), 6)
                found.append(outline)
        traced = (self._traced(outline) for outline in found if not self._is_support(outline, found))
        return [mask for mask in traced if (mask & (self._room.speaker == 0)).any()]

    def _is_support(self, outline: Outline, found: list[Outline]) -> bool:
        """A seat or a table top has the shapes of other finds cut out of it."""
        raw = outline.mask(self.size)
        others = np.any(
            [np.zeros_like(raw), *(each.mask(self.size) for each in found if each is not outline)], 0
        )
        return bool((masks.hull(raw) & ~raw & others).sum() > 0.15 * raw.sum())

    def pointed_at(self, x: float, y: float) -> Array:
        """The object at a pixel of the plate."""
        x, y = (
            min(int(v * new / old), new - 1)
            for v, new, old in zip((x, y), self.size, self._room.size, strict=True)
        )
        outline = self._object_at(x, y, None) or max(self._ask(x, y), key=lambda each: each.quality)
        return self._traced(outline)

    def boxed(self, box: Box) -> Array:
        """The object that fills a box on the plate; or the box itself, if no one object does."""
        whole = np.zeros(self._area.shape, bool)
        x, y, width, height = box
        whole[y : y + height, x : x + width] = True
        outline = max(self._segmenter.within(box, self._room.size), key=lambda each: each.quality)
        mask = self._traced(outline) & masks.widened(whole, 0.15 * max(width, height))
        return mask if mask.sum() > 0.25 * width * height else whole & ~self._blocked

    def _spot(self, x: int, y: int) -> Array:
        spot = np.zeros_like(self._open)
        spot[y, x] = True
        return spot

    def _ask(self, x: int, y: int) -> list[Outline]:
        return self._segmenter.at((x + 0.5) / self.size[0], (y + 0.5) / self.size[1])

    def _object_at(self, x: int, y: int, saliency: Array | None) -> Outline | None:
        """The largest reading of a point that holds up when asked for again by its box.

        SAM's quality estimate means little for a point, which is ambiguous, and a lot for a box.
        """
        answers = self._ask(x, y)
        if (
            saliency is not None
            and saliency[y, x] > 0.6 * saliency[masks.widened(self._spot(x, y), 20)].max()
        ):
            # Near the top of a blob, the blob's own extent is a good hint at the object's.
            box = masks.bounds(masks.touching(saliency > 0.5 * saliency[y, x], self._spot(x, y)))
            if box not in self._boxes:
                self._boxes.add(box)
                boxed = self._segmenter.within(grow(box, (box[2] + box[3]) // 8, self.size), self.size)
                answers += [each for each in boxed if each.stability > 0.85 and each.mask(self.size)[y, x]]
        readings = [each for each in answers if each.stability > 0.7 and self._is_object(each, saliency)]
        for reading in sorted(readings, key=lambda each: -(each.logits > 0).sum())[:2]:
            if outline := self._confirmed(reading, 0.02, (0.75, 1.35), saliency):
                # A picture's frame or a screen's bezel is a slightly larger object around this one.
                return self._confirmed(outline, 0.16, (1.08, 2.3), saliency) or outline
        return None

    def _confirmed(
        self, outline: Outline, margin: float, growth: tuple[float, float], saliency: Array | None
    ) -> Outline | None:
        """The best answer to a box around `outline`, among those whose area changes by `growth`."""
        mask = self._tidy(outline.mask(self.size))
        box = masks.bounds(mask)
        around = grow(box, round(margin * (box[2] * box[3]) ** 0.5), self.size)
        answers = []
        for answer in self._segmenter.within(around, self.size):
            whole = self._tidy(answer.mask(self.size))
            ratio = whole.sum() / mask.sum()
            alike = (whole & mask).sum() > 0.8 * mask.sum() and growth[0] < ratio < growth[1]
            sure = answer.quality > 0.8 and answer.stability > (0.9 if growth[0] > 1 else 0.82)
            if alike and sure and self._is_object(answer, saliency):
                answers.append((answer.quality * answer.stability * whole.sum() ** 0.5, answer))
        return max(answers, key=lambda each: each[0])[1] if answers else None

    def _is_object(self, outline: Outline, saliency: Array | None) -> bool:
        raw = outline.mask(self.size)
        mask = self._tidy(raw)
        if not SMALLEST < mask.mean() < LARGEST:
            return False
        hull, rim = masks.hull(mask), mask & ~masks.narrowed(mask, 1.5)
        # A chair or a headset wraps around its owner; a picture behind them only meets them at one side.
        if (rim & self._near_speaker).sum() > 0.45 * rim.sum() or (
            hull & self._speaker
        ).sum() > 0.45 * mask.sum():
            return False
        # An outline that crosses bare surface has cut something in two.
        inland = rim & ~self._near_speaker
        if not inland.any() or (self._edges[inland] > (8 if outline.stability > 0.95 else 14)).mean() < 0.72:
            return False
        solidity = (raw & mask).sum() / (hull & ~self._speaker).sum()
        if saliency is None:
            return bool(solidity > 0.4)
        core, ring = masks.narrowed(raw, 3), masks.widened(mask, 8) & ~masks.widened(mask, 2) & ~self._speaker
        if not ring.any():
            return False
        # One colour that carries on all around is a panel of a sofa or a patch of wall.
        alike = np.abs((self._lab - np.median(self._lab[mask], 0)) / (30, 7, 7)).max(2) < 1
        patterned = core.any() and np.median(self._detail[core]) > 2 * np.median(self._detail[ring]) + 3
        if alike[mask].mean() > 0.65 and alike[ring].mean() > 0.2 and not patterned:
            return False
        tint = np.median(self._lab[mask, 1:], 0)
        tinted = np.linalg.norm(self._lab[..., 1:] - tint, axis=2) < 0.3 * np.linalg.norm(tint) - 3
        if mask.mean() > 0.004 and tinted[mask].mean() > 0.7 and tinted[ring].mean() > 0.12 and not patterned:
            return False  # The same for a strong colour, which needs to carry on at one side only.
        if mask.mean() < 0.004 or not core.any():
            return bool(solidity > 0.5)
        # A table top or a patch of floor is plainer than what stands on it.
        plain = self._detail[core].mean() < max(0.55 * self._detail[ring].mean(), 4)
        vivid = np.linalg.norm(self._lab[core].mean(0)[1:]) > np.linalg.norm(self._lab[ring].mean(0)[1:]) + 12
        watched = saliency[mask].mean() > (1.0 if mask.mean() < 0.015 else 1.3) * saliency[ring].mean()
        if plain and not vivid:
            return bool(solidity > 0.9 and saliency[mask].mean() > 1.5 * saliency[ring].mean())
        return bool(
            solidity > (0.62 if mask.mean() < 0.012 else 0.74)
            and (watched or vivid or (mask.mean() < 0.015 and solidity > 0.75))
        )

    @staticmethod
    def _tidy(mask: Array) -> Array:
        """Without specks, or pinholes."""
        pieces = masks.parts(mask, 0.08 * mask.sum())
        return masks.solid(np.any(pieces, 0)) if pieces else mask

    def _traced(self, outline: Outline) -> Array:
        """At the plate's size. The model's edges are dotted where it is unsure, so they are closed first."""
        kept = masks.coverage(masks.widened(self._tidy(outline.mask(self.size)), 2), self._room.size) > 0.5
        mask = masks.solid(masks.closed(outline.mask(self._room.size) & kept, self._room.size[1] / 160))
        traced: Array = mask & self._area & ~self._blocked
        return traced
