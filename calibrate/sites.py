"""Deciding how much to cut out around each object, by trying fills."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from calibrate import critic, masks, naturalness
from calibrate.fills.choices import SHAPES, Fill, Fills
from calibrate.fills.leftovers import leftovers
from calibrate.fills.light import evened, reach_of
from calibrate.observe import picture_area
from calibrate.site import Margin, Site
from calibrate.tensors import to_bytes
from calibrate.threads import in_parallel
from declutter_cam.arrays import Array, grow, size_of, window
from declutter_cam.profile.model import Profile
from declutter_cam.profile.stills import edited

GOOD, UNPROMISING = 0.2, 0.72
"""The doubts below and above which another margin is not worth its time."""
HANDICAP: dict[Margin, float] = {"shadow": 0, "wide": 0.02, "rim": 0.08}
"""A wide margin takes more of the room than it must, and a narrow one leaves shadows behind."""
APART = 0.16
"""The gap, as a share of the picture's shorter side, past which one fill cannot reach another's hole."""


def _key(mask: Array) -> bytes:
    return np.packbits(mask).tobytes()


def _reaches(site: Site, plate: Array) -> bool:
    """Whether the site's edits could paint where `plate` has changed since the site was cut."""
    changed = site.shrunk(cv2.absdiff(plate[window(site.box)], site.full)).max(2) > 2
    return bool(changed[masks.widened(site.hole, reach_of(site))].any())


def _tidied(fills: Fills) -> Fills:
    """The same with the hole widened over what the best fill leaves behind, unless that looks worse."""
    for _ in range(2):
        best = fills.ranked[0]
        if not (more := leftovers(fills.site, best.image)).any():
            break
        wider = Fills(fills.site.taking(more)).trying(best.name)
        if wider.doubt > fills.doubt + 0.03:
            break
        fills = wider
    return fills


class Cutter:
    """Cuts sites out of a room, with its present edits applied. No fill copies from any of `objects`,
    and none paints over `limbs`."""

    def __init__(
        self, room: Profile, objects: Iterable[Array], *, exact: bool = False, limbs: Array | None = None
    ) -> None:
        self._plate, self._unseen, self._exact = edited(room.plate, room.regions), room.seen == 0, exact
        self._objects: Array = np.logical_or.reduce(list(objects))
        self._room = picture_area(self._plate) & ~self._unseen
        if limbs is not None:
            self._room &= ~limbs
        self._gone, self._painted = np.zeros((2, *self._room.shape), bool)
        self._tried: dict[bytes, dict[Margin, Fills]] = {}
        self._estimates: dict[bytes, float] = {}
        """These outlast `_tried`: a change in the light nearby spoils a fill, but not its chances."""

    def palette(self) -> Array:
        return naturalness.palette_of(self._plate, self._room & ~self._objects)

    def site(self, mask: Array, margin: Margin) -> Site:
        site = Site(
            self._plate, mask, self._objects, self._room, self._unseen, exact=self._exact, margin=margin
        )
        site.spare(self._gone, self._painted)
        return site

    def in_turn(self, objects: Sequence[Array]) -> list[Fills]:
        """Each object's fills. Those that look natural are painted in before a neighbour's are made, which
        would otherwise bring back the shadow or the rim of what has gone."""
        size = size_of(self._room)
        around = [grow(masks.bounds(mask), round(APART * min(size)), size) for mask in objects]
        made: dict[int, Fills] = {}
        while waiting := [index for index in range(len(objects)) if index not in made]:
            wave = [
                index
                for place, index in enumerate(waiting)
                if self._exact
                or not any(objects[other][window(around[index])].any() for other in waiting[:place])
            ]
            made.update(zip(wave, in_parallel(self.thorough, [objects[each] for each in wave]), strict=True))
            for index in wave:
                self._estimates[_key(objects[index])] = 1.0  # It has had its chance, unless a neighbour goes.
                if not self._exact and made[index].doubt < critic.LIMIT:
                    self._take_away(objects[index], made[index].ranked[0])
        return [made[index] for index in range(len(objects))]

    def _take_away(self, mask: Array, fill: Fill) -> None:
        """From now on, cut sites from the room with an object filled in."""
        site, self._plate = fill.site, self._plate.copy()
        crop, (values, alpha) = self._plate[window(site.box)], evened(site, fill.at_full_size())
        crop[:] = cv2.blendLinear(to_bytes(values), crop, alpha, 1 - alpha)
        self._painted[window(site.box)] |= site.hole_alpha > 0
        self._objects, self._gone = self._objects & ~mask, self._gone | mask
        near = np.packbits(masks.widened(mask, 0.05 * len(mask)))
        self._estimates = {
            key: doubt
            for key, doubt in self._estimates.items()
            if not (np.frombuffer(key, np.uint8) & near).any()
        }
        self._tried = {
            key: tried
            for key, tried in self._tried.items()
            if not any(_reaches(fills.site, self._plate) for fills in tried.values())
        }

    def has_tried(self, mask: Array) -> bool:
        return _key(mask) in self._estimates

    def quick(self, mask: Array) -> float:
        """An estimate of the doubt in the best fill."""
        if not self.has_tried(mask):
            self._estimates[_key(mask)] = self._first_tries(mask)
        return self._estimates[_key(mask)]

    def _first_tries(self, mask: Array) -> float:
        if self._try(mask, "shadow", "planes") > GOOD:
            self._try(mask, "wide", "bold planes")
        return self._best(mask).doubt

    def thorough(self, mask: Array) -> Fills:
        """Every kind of fill, with the margin that suits the object."""
        if self._completed(mask):
            return self._best(mask)
        self._try(mask, "shadow", "planes")
        if self._exact:
            return self._margins(mask)["shadow"].complete()
        if self._first_tries(mask) > UNPROMISING:
            return self.brief(mask)
        if self._try(mask, "shadow", *SHAPES[:3]) > GOOD:
            self._try(mask, "wide", "blunt planes", "planes", "boldest planes", "smooth")
        if self._best(mask).doubt > GOOD:
            self._try(mask, "rim", "planes", "lines")
        best = _tidied(self._best(mask))
        self._tried[_key(mask)] = {best.site.margin: best}
        return best.complete()

    def brief(self, mask: Array) -> Fills:
        """For an object that has shown no promise: the best shape so far, and copies of its surroundings."""
        if not self._margins(mask):
            self._try(mask, "shadow", "planes")
        return self._best(mask).complete(shapes=())

    def _completed(self, mask: Array) -> bool:
        return any(fills.completed for fills in self._margins(mask).values())

    def _margins(self, mask: Array) -> dict[Margin, Fills]:
        return self._tried.setdefault(_key(mask), {})

    def _try(self, mask: Array, margin: Margin, *names: str) -> float:
        if margin not in (tried := self._margins(mask)):
            tried[margin] = Fills(self.site(mask, margin))
        return tried[margin].trying(*names).doubt

    def _best(self, mask: Array) -> Fills:
        tried = self._margins(mask)
        return tried[min(tried, key=lambda margin: tried[margin].doubt + HANDICAP[margin])]
