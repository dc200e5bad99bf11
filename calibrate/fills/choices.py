"""The finished fills for one site, each blended into its surroundings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from calibrate import masks
from calibrate.fills import patches
from calibrate.fills.lines import along_lines
from calibrate.fills.membrane import Membrane
from calibrate.naturalness import edge_flaws, fill_flaws, oddness, worst
from calibrate.site import Site
from declutter_cam.arrays import Array, window


@dataclass
class Fill:
    name: str
    site: Site
    image: Array
    """The site at its working size, with the hole filled."""
    field: tuple[Array, Array] | None = None
    """The offsets that it was copied by, and their trust. None if it was interpolated."""
    texture: float = 1.0
    """The most that copied detail may stand out. Small, it admits a surface's grain but no edges."""

    @cached_property
    def oddness(self) -> float:
        """How unnatural it looks, for ranking. Within the check's limits it is below 1."""
        flaws = fill_flaws(self.site, self.image)
        return oddness(flaws) + 0.2 * bool(worst(flaws))

    @cached_property
    def roughness(self) -> float:
        """A quick estimate of `oddness`."""
        return oddness(edge_flaws(self.site, self.image))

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


def with_grain(site: Site, full: Array, most: float = 0.012) -> Array:
    """Add, in place, as much fine noise as the flat parts of the surroundings have and the fill lacks."""
    if not site.ring.any():
        return full
    ring, hole = (
        site.enlarged(mask.astype(np.uint8), cv2.INTER_NEAREST) > 0 for mask in (site.ring, site.hole)
    )
    crop = window(masks.bounds(ring | hole))
    ring, hole, random = ring[crop], hole[crop], np.random.default_rng(0)
    outside = cv2.cvtColor(site.full[crop], cv2.COLOR_RGB2GRAY) / np.float32(255)
    inside, grain = cv2.cvtColor(full[crop], cv2.COLOR_RGB2GRAY), np.zeros(hole.shape, np.float32)
    for width in (0.7, 1.8):
        samples = (
            _band(grey, width)[mask][:: site.scale**2] for grey, mask in ((inside, hole), (outside, ring))
        )
        has, needs = (np.median(np.abs(sample)) / 0.675 for sample in samples)
        noise = _band(random.standard_normal(hole.shape, np.float32), width)
        grain += noise * np.float32(0.75 * min(np.sqrt(max(needs**2 - has**2, 0)), most) / noise.std())
    full[crop] += (grain * hole)[..., None]
    return full


class Fills:
    """Starts with the two quick, interpolated fills; `complete` adds the patch-matched ones."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.membrane = Membrane(site.hole, site.source)
        self.smooth = Fill("smooth", site, self.membrane(site.image))
        self.lines = Fill("lines", site, along_lines(self.smooth.image, site.hole, site.source))
        self.ranked = sorted((self.smooth, self.lines), key=lambda fill: fill.roughness)
        """Every fill, the most natural first."""

    def complete(self) -> Self:
        site, lines = self.site, self.lines
        depth = masks.distance_to(~site.hole).max()
        fields = {
            "lines and patches": patches.matched(lines.image, site.hole, site.source, 2 if depth > 14 else 1),
            "patches": patches.matched(
                self.smooth.image, site.hole, site.source, int(np.log2(max(depth / 3, 1))) + 1
            ),
            "shift": patches.best_shift(site.image, site.hole, site.source),
        }
        copies = [self._copied(name, field) for name, field in fields.items() if field]
        textured = [
            self._textured(base, copy) for base in self.ranked for copy in copies[:1] if site.ring.any()
        ]
        self.ranked = sorted(self.ranked + copies + textured, key=lambda fill: fill.oddness)
        return self

    def _textured(self, base: Fill, copy: Fill) -> Fill:
        """The shapes of one fill with the fine texture of another, and none of its edges."""
        site = self.site
        detail = copy.image - cv2.GaussianBlur(copy.image, (0, 0), 1.5)
        limit = 3 * float(np.median(np.abs(detail[site.ring])))
        image = base.image + np.clip(detail, -limit, limit) * site.hole[..., None]
        return Fill(f"textured {base.name}", site, image, copy.field, limit)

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
