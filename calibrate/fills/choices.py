"""The finished fills for one site, each blended into its surroundings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from calibrate import critic, masks
from calibrate.fills import patches
from calibrate.fills.edges import Edge, incoming
from calibrate.fills.joints import missing_joints
from calibrate.fills.light import evening
from calibrate.fills.lines import along_lines
from calibrate.fills.membrane import Membrane
from calibrate.fills.planes import with_planes
from calibrate.site import Site
from calibrate.tensors import to_bytes
from calibrate.threads import in_parallel
from calibrate.vectors import lengths
from declutter_cam.arrays import Array, window

SHAPES = ("smooth", "planes", "lines", "bold planes", "boldest planes", "blunt planes")
"""The interpolated fills."""
LEAST_EDGE = {"planes": 0.2, "bold planes": 0.6, "boldest planes": 1.6, "blunt planes": 0.5}
"""The weight below which an edge is not continued."""
SURE, HOPELESS = 0.06, 0.85
"""A doubt so small that no other fill need be tried, and one so large that none is worth refining."""


@dataclass(eq=False)
class Fill:
    name: str
    site: Site
    image: Array
    """The site at its working size, with the hole filled."""
    field: tuple[Array, Array] | None = None
    """The offsets that it was copied by, and their trust. None if it was interpolated."""
    texture: float = 1.0
    """The most that copied detail may stand out. Small, it admits a surface's grain but no edges."""
    verdict: tuple[str, float] = ("", 1.0)
    """The critic's, once the fill is ranked."""

    @property
    def doubt(self) -> float:
        """The chance that a viewer would notice it."""
        return self.verdict[1]

    def at_full_size(self, image: Array | None = None) -> Array:
        """float32 RGB of this fill, or of a refined `image` of it, with real detail and matching grain."""
        site = self.site
        image = self.image if image is None else image
        if self.field is None:
            return with_grain(site, site.enlarged(image, cv2.INTER_CUBIC))
        copied = patches.vote(site.full / np.float32(255), site.hole, *self.field, site.scale, 1)
        detail = np.clip(copied - site.enlarged(site.shrunk(copied)), -self.texture, self.texture)
        return with_grain(site, site.enlarged(image) + detail)


def _band(grey: Array, width: float) -> Array:
    return cv2.GaussianBlur(grey, (0, 0), width / 2) - cv2.GaussianBlur(grey, (0, 0), 1.4 * width)


def _calm_level(band: Array, mask: Array, stride: int) -> float:
    """The deviation in the calmest parts of `mask`, where it is noise and not edges or pattern."""
    energy = cv2.blur(band**2, (7, 7))[::stride, ::stride][mask[::stride, ::stride]]
    return 1.3 * float(np.sqrt(max(np.percentile(energy, 10), 0))) if len(energy) else 0.0


def with_grain(site: Site, full: Array, most: float = 0.008) -> Array:
    """Add, in place, as much fine noise as the flat parts of the surroundings have and the fill lacks."""
    around = masks.widened(site.ring, 24) & site.source
    around, hole = (
        site.enlarged(mask.astype(np.uint8), cv2.INTER_NEAREST) > 0 for mask in (around, site.hole)
    )
    crop = window(masks.bounds(around | hole))
    hole, random = hole[crop], np.random.default_rng(0)
    outside = cv2.cvtColor(site.full[crop], cv2.COLOR_RGB2GRAY) / np.float32(255)
    inside, grain = cv2.cvtColor(full[crop], cv2.COLOR_RGB2GRAY), np.zeros(hole.shape, np.float32)
    # Clipped black and white show no noise, and take none.
    around, room = (
        around[crop] & (np.abs(outside - 0.5) < 0.47),
        np.clip((0.5 - np.abs(inside - 0.5)) / 0.08, 0, 1),
    )
    for width in (0.7, 1.8):
        has, needs = (
            _calm_level(_band(grey, width), mask, site.scale)
            for grey, mask in ((inside, hole), (outside, around))
        )
        noise = _band(random.standard_normal(hole.shape, np.float32), width)
        grain += noise * np.float32(0.75 * min(np.sqrt(max(needs**2 - has**2, 0)), most) / noise.std())
    full[crop] += (grain * hole * room)[..., None]
    return full


class Fills:
    """Each fill is made when first asked for. `ranked` holds those tried so far, the most natural first."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.membrane = Membrane(site.hole, site.source)
        self.smooth = Fill("smooth", site, self.membrane(site.image))
        self.ranked: list[Fill] = []
        self.completed = False
        self._made = {"smooth": self.smooth}

    @property
    def doubt(self) -> float:
        return self.ranked[0].doubt

    def trying(self, *names: str) -> Self:
        """Add fills to the ranking, two at a time, until one is beyond doubt."""
        waiting = [name for name in names if self._made.get(name) not in self.ranked]
        while waiting and not (self.ranked and self.doubt < SURE):
            self._rank(*waiting[:2])
            del waiting[:2]
        return self

    def complete(self, shapes: tuple[str, ...] = SHAPES) -> Self:
        """Add some interpolated fills, then those that copy texture from around the hole."""
        if not self.completed:
            self.completed = True
            self._rank(f"textured {self.trying(*shapes).ranked[0].name}")
            if (best := self.trying("lines and patches", "patches", "shift").ranked[0]).name.endswith(
                "patches"
            ):
                self.trying(f"varied {best.name}")
            ranked = self.ranked
            finalists = dict.fromkeys([*ranked[:2], min(ranked, key=lambda each: each.field is None)])
            self.ranked = sorted(in_parallel(self._finished, finalists), key=lambda each: each.doubt)
        return self

    def _finished(self, fill: Fill) -> Fill:
        """With crisp texture and its thin lines joined up, and judged as it will be seen."""
        if fill.doubt > HOPELESS:
            return fill
        site = self.site
        image = fill.image
        if fill.field and not fill.name.startswith("textured"):
            image = patches.resharpened(image, site.hole, site.source)
        image = image + missing_joints(image, site.hole, site.source)
        return replace(fill, image=image, verdict=critic.verdict(site, image + evening(site, image)))

    def _rank(self, *names: str) -> None:
        new = [fill for fill in dict.fromkeys(in_parallel(self.made, names)) if fill not in self.ranked]
        for fill, verdict in zip(
            new, in_parallel(lambda each: critic.verdict(self.site, each.image), new), strict=True
        ):
            fill.verdict = verdict
        self.ranked = sorted(self.ranked + new, key=lambda each: each.doubt)

    def made(self, name: str) -> Fill:
        """The smooth fill stands in where there is too little around the hole to copy from."""
        if name not in self._made:
            self._made[name] = self._make(name) or self.smooth
        return self._made[name]

    @cached_property
    def _edges(self) -> list[Edge]:
        return incoming(self.smooth.image, self.site.hole, self.site.source)

    def _make(self, name: str) -> Fill | None:
        site, smooth = self.site, self.smooth.image
        hole, source = site.hole, site.source
        if name == "lines":
            return Fill(name, site, along_lines(smooth, hole, source))
        if name in LEAST_EDGE:
            edges = [edge for edge in self._edges if edge.weight > LEAST_EDGE[name]]
            return (
                Fill(name, site, with_planes(smooth, hole, source, edges, corners=name != "blunt planes"))
                if edges
                else None
            )
        if name.startswith("textured"):
            return self._textured(self.made(name.removeprefix("textured ")))
        depth, varied = masks.distance_to(~hole).max(), name.startswith("varied")
        if name == "shift":
            field = patches.best_shift(site.image, hole, source)
        elif name.removeprefix("varied ") == "patches":
            field = patches.matched(smooth, hole, source, int(np.log2(max(depth / 3, 1))) + 1, varied=varied)
        else:
            field = patches.matched(
                self.made("lines").image, hole, source, 2 if depth > 14 else 1, varied=varied
            )
        return field and self._copied(name, field)

    def _textured(self, base: Fill) -> Fill | None:
        """An interpolated fill with each surface's own fine texture, and no new edges."""
        site = self.site
        if not (field := patches.matched(base.image, site.hole, site.source, 1)):
            return None
        detail = site.image - cv2.GaussianBlur(site.image, (0, 0), 1.5)
        usual = cv2.medianBlur(to_bytes(4 * lengths(detail)), 11)[..., None] / np.float32(4 * 255)
        copied = patches.vote(np.dstack([detail, 1.5 * usual]), site.hole, *field, 1, 1)
        limit = cv2.blur(copied[..., 3], (3, 3))[..., None]
        image = base.image + np.clip(copied[..., :3], -limit, limit) * site.hole[..., None]
        return Fill(f"textured {base.name}", site, image, field, float(np.median(limit[site.hole])))

    def _copied(self, name: str, field: tuple[Array, Array]) -> Fill:
        """Copy the source's gradients, not its levels, so that the patches meet each other and the rim."""
        site, near = self.site, masks.widened(self.site.hole, 1.5)
        copy = patches.vote(site.image, near, *field, 1, 1)
        slopes = []
        for axis in (1, 0):
            own, pasted = (
                np.diff(each, axis=axis, append=each.take([-1], axis)) for each in (site.image, copy)
            )
            voted = patches.vote(
                own * (site.source & np.roll(site.source, -1, axis))[..., None], near, *field, 1, 1
            )
            # Voting can lose a strong edge where patches disagree, and its step would then leak as a glow.
            strong = np.clip((cv2.blur(np.abs(pasted).max(2), (3, 3)) - 0.015) / 0.02, 0, 1)[..., None]
            slopes.append(voted + strong * (pasted - voted))
        return Fill(name, site, self.membrane(site.image, (slopes[0], slopes[1])), field)
