"""From where the eye goes to whole objects."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibrate import kinds, masks
from calibrate.observe import picture_area
from calibrate.segment import Outline, Segmenter
from declutter_cam.arrays import Array, Box, Size, grow
from declutter_cam.profile.model import Profile

ROWS = 288
"""Objects are chosen at this height, then outlined at the plate's own."""
SMALLEST, LARGEST = 0.0003, 0.17
"""The share of the picture that an object may cover. Larger things are the room itself."""
WHOLE = 0.35
"""The least chance of being a thing at which an outline is taken for one."""


@dataclass(eq=False)
class Reading:
    outline: Outline
    mask: Array
    """At the finder's size."""
    thing: float
    """The chance that it is a whole object."""
    part: float
    """The chance that it is only a part of one."""

    @property
    def whole(self) -> bool:
        return self.thing > WHOLE


def working_size(size: Size) -> Size:
    return max(round(ROWS * size[0] / size[1]), 8), ROWS


def traced(room: Profile, outline: Outline) -> Array:
    """At the plate's size. The model's edges are dotted where it is unsure, so they are closed first."""
    kept = masks.widened(masks.tidy(outline.mask(working_size(room.size))), 2)
    mask = outline.mask(room.size) & (masks.coverage(kept, room.size) > 0.5)
    mask = masks.solid(masks.closed(mask, room.size[1] / 160))
    result: Array = mask & picture_area(room.plate) & ((room.speaker == 0) | (room.seen > 0))
    return result


class ObjectFinder:
    """Finds objects in one room, never the same one twice. Masks are boolean, at the plate's size.

    `people` in the background are objects in a photo, but in a call they would walk out of their edit.
    """

    def __init__(self, room: Profile, segmenter: Segmenter, *, people: bool = False) -> None:
        self._segmenter = segmenter
        self._room, self._people, self.size = room, people, working_size(room.size)
        self._area = picture_area(room.plate)
        self._blocked = (room.speaker > 0) & (room.seen == 0)
        self._speaker = masks.coverage(room.speaker > 0, self.size) > 0.5
        self._near_speaker = masks.widened(self._speaker, 5)
        self._open = (masks.coverage(self._area & (room.seen > 0), self.size) > 0.9) & ~self._near_speaker
        lab = cv2.cvtColor(cv2.resize(room.plate, self.size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2Lab)
        contrast = np.minimum(
            cv2.absdiff(lab, cv2.medianBlur(lab, 61)).astype(np.float32) * np.array([1, 3, 3], np.float32), 60
        ).sum(2)
        self._contrast = cv2.GaussianBlur(contrast, (0, 0), 2.5)
        self._chroma = np.linalg.norm(lab[..., 1:] - np.float32(128), axis=2)
        self._readings: list[Reading] = []
        self._chosen: list[Reading] = []
        self._taken = np.zeros_like(self._open)

    def salient(self, saliency: Array, threshold: float, prompts: int) -> list[Array]:
        """The objects under the parts of a map at `size` that pass `threshold`, strongest first."""
        # Gaze at a face spills past its outline, onto whatever happens to be behind it.
        spill = 2 * cv2.GaussianBlur(saliency * self._near_speaker, (0, 0), 0.035 * ROWS)
        own = np.maximum(saliency - spill, 0)
        # A blob's centre often lies between objects, so aim at what stands out within it.
        appeal = own * self._contrast * ((saliency > threshold) & (own > 0.6 * threshold))
        found = []
        for _ in range(prompts):
            if not (point := self._next_point(appeal)):
                break
            reading = self._object_at(*point)
            if reading and reading.whole and self._stands_out(reading.mask, saliency, threshold):
                found += self._take(reading)
        return found

    def _stands_out(self, mask: Array, saliency: Array, threshold: float) -> bool:
        """A large, dull thing is often only the backdrop of what is being looked at."""
        ring = masks.widened(mask, 8) & ~masks.widened(mask, 2) & ~self._near_speaker
        if saliency[mask].mean() < 0.45 * threshold or not ring.any():
            return False
        vivid = self._chroma[mask].mean() > self._chroma[ring].mean() + 10
        return bool(mask.mean() < 0.012 or vivid or saliency[mask].mean() > 1.2 * saliency[ring].mean())

    def neighbours(self, saliency: Array, prompts: int) -> tuple[list[Array], list[Array]]:
        """What leans on the finds so far: scraps that may go with them, and larger things to keep whole."""
        appeal, scraps, bystanders = np.sqrt(saliency) * self._contrast, [], []
        for _ in range(prompts):
            if not (point := self._next_point(appeal, masks.widened(self._taken, 10))):
                break
            reading = self._object_at(*point)
            if not reading or not (reading.whole or reading.thing + reading.part > 0.8):
                continue
            mask, beside = reading.mask, masks.widened(self._taken, 4) & ~self._taken
            if mask.mean() < 0.005 and mask[beside].any():
                scraps += self._take(reading)
            elif reading.whole and not mask[self._taken].mean() > 0.1:
                self._open &= ~mask
                # A thing that the finds stand well in front of is their backdrop, and has to be continued.
                behind = masks.touching(self._taken, masks.widened(mask, 4))
                around = masks.widened(behind, 4) & ~masks.widened(behind, 2)
                if around.any() and mask[around].mean() < 0.12:
                    bystanders.append(traced(self._room, reading.outline))
        return scraps, bystanders

    def outlined(self) -> Array:
        """All the finds so far, with the parts of them that lie within a speaker's outline."""
        whole: Array = np.logical_or.reduce([each.outline.mask(self._room.size) for each in self._chosen])
        return whole

    def pointed_at(self, x: float, y: float) -> Array:
        """The object at a pixel of the plate."""
        x, y = (
            min(int(v * new / old), new - 1)
            for v, new, old in zip((x, y), self.size, self._room.size, strict=True)
        )
        reading = self._object_at(x, y)
        return traced(
            self._room,
            reading.outline
            if reading and reading.whole
            else max(self._ask(x, y), key=lambda each: each.quality),
        )

    def boxed(self, box: Box) -> Array:
        """The object that fills a box on the plate; or the box itself, if no one object does."""
        whole = np.zeros(self._area.shape, bool)
        x, y, width, height = box
        whole[y : y + height, x : x + width] = True
        outline = max(self._segmenter.within(box, self._room.size), key=lambda each: each.quality)
        mask = traced(self._room, outline) & masks.widened(whole, 0.15 * max(width, height))
        return mask if mask.sum() > 0.25 * width * height else whole & ~self._blocked

    def _next_point(self, appeal: Array, within: Array | bool = True) -> tuple[int, int] | None:
        """The most appealing spot not yet tried. `appeal` is lowered there, so that every blob has a turn."""
        left = appeal * (self._open & within & (self._contrast > 6))
        if not left.any():
            return None
        y, x = map(int, np.unravel_index(left.argmax(), left.shape))
        away = np.linalg.norm(masks.coordinates(left) - (y, x), axis=2)
        self._open &= away > 6
        appeal *= np.minimum(0.4 + away / 80, 1)
        return x, y

    def _take(self, reading: Reading) -> list[Array]:
        new = (reading.mask & ~self._taken).sum() > 0.1 * reading.mask.sum()
        self._taken |= reading.mask
        self._chosen.append(reading)
        self._open &= ~masks.widened(reading.mask, 3)
        mask = traced(self._room, reading.outline)
        return [mask] if new and (mask & (self._room.speaker == 0)).any() else []

    def _ask(self, x: int, y: int) -> list[Outline]:
        return self._segmenter.at((x + 0.5) / self.size[0], (y + 0.5) / self.size[1])

    def _object_at(self, x: int, y: int) -> Reading | None:
        """The largest reading of a point that is a whole object; failing that, the likeliest."""
        readings = []
        for answer in sorted(self._ask(x, y), key=lambda each: -(each.logits > 0).sum()):
            mask = masks.tidy(answer.mask(self.size))
            if answer.stability > 0.6 and (reading := self._confirmed(mask, 0.02, (0.75, 1.35))):
                readings.append(reading)
                if reading.whole:
                    break
                if reading.thing + reading.part < 0.2:
                    self._open &= ~masks.narrowed(reading.mask, 1) | (reading.mask.mean() > 0.02)
        best = max(readings, key=lambda each: each.thing, default=None)
        if best is None or best.thing + best.part < 0.5:
            return best
        # A picture's frame is a slightly larger object around this one. Around a part, look further.
        for margin in (0.16,) if best.whole else (0.3, 0.9):
            larger = self._confirmed(best.mask, margin, (1.08, (1.2 + 2.2 * margin) ** 2))
            if larger and larger.whole and larger.thing > 0.7 * best.thing:
                return larger
        return best

    def _confirmed(self, mask: Array, margin: float, growth: tuple[float, float]) -> Reading | None:
        """The best answer to a box around `mask`, among those whose area changes by `growth`.

        SAM's quality estimate means little for a point, which is ambiguous, and a lot for a box.
        """
        if not SMALLEST < mask.mean() < LARGEST:
            return None
        if growth[0] < 1 and (
            known := [each for each in self._readings if masks.overlap(each.mask, mask) > 0.85]
        ):
            return known[0]
        box, answers = masks.bounds(mask), []
        for answer in self._segmenter.within(
            grow(box, round(margin * (box[2] * box[3]) ** 0.5), self.size), self.size
        ):
            whole = masks.tidy(answer.mask(self.size))
            alike = (whole & mask).sum() > 0.8 * mask.sum() and growth[0] < whole.sum() / mask.sum() < growth[
                1
            ]
            sure = answer.quality > 0.7 and answer.stability > (0.86 if growth[0] > 1 else 0.76)
            if alike and sure and whole.mean() < LARGEST and not self._is_worn(whole):
                answers.append((answer.quality * answer.stability * whole.sum() ** 0.5, answer, whole))
        if not answers:
            return None
        _, outline, whole = max(answers, key=lambda each: each[0])
        chances = kinds.chances(self._room.plate, whole, outline)
        self._readings.append(
            Reading(outline, whole, chances["thing"] + self._people * chances["person"], chances["part"])
        )
        return self._readings[-1]

    def _is_worn(self, mask: Array) -> bool:
        """A chair or a headset wraps around its owner; a picture behind them only meets them at one side."""
        rim = mask & ~masks.narrowed(mask, 1.5)
        return bool(
            (rim & self._near_speaker).sum() > 0.45 * rim.sum()
            or (masks.hull(mask) & self._speaker).sum() > 0.45 * mask.sum()
        )
