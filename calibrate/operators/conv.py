"""Camouflage: five convolution layers that repaint the object in its surroundings' colours."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from calibrate import blanks, critic, naturalness
from calibrate.fills.choices import with_grain
from calibrate.operators.base import Operator, Task, masked_mean
from calibrate.tensors import device
from declutter_cam.arrays import Array
from declutter_cam.profile.model import Baked

WIDTH, INPUTS = 9, 6
RELIEF = 3.0
"""The spread of lightness, in Lab units, that a camouflaged object keeps so as to look solid."""


class Conv(Operator):
    """The network sees the object as it is or, if it is a simple printed thing, as a blank one.

    It also sees what lies behind the object, in place of the wide view of a larger network.
    """

    def __init__(self, task: Task) -> None:
        super().__init__(task, erases=False)
        layers: list[nn.Module] = []
        for inputs, kernel in ((INPUTS, 3), (WIDTH, 1), (WIDTH, 3), (WIDTH, 1)):
            layer = nn.Conv2d(inputs, WIDTH, kernel, padding="same", padding_mode="replicate")
            with torch.no_grad():  # Six channels carry the inputs through; the others start at random.
                nn.init.dirac_(layer.weight[:INPUTS])
                layer.get_parameter("bias")[:INPUTS] = 0
            layers += [layer, nn.ReLU()]
        self.features = nn.Sequential(*layers).to(device())
        self.colours = nn.Conv2d(WIDTH, 3, 1).to(device())
        self.seen, self.blank, self.ghostly = self.image, False, False
        self.behind = np.clip(task.fills.ranked[0].image, 0, 1)
        self._fit(self.image)
        self.contrast, self.start = 1.0, self().detach()
        self.rate, self.starts = (4e-4, 10 if task.shape else 7) if task.hiding else (2e-3, 1)

    def begin(self, start: int) -> None:
        """Either backdrop's colour, in three ways; the colours behind the object; then the blanks."""
        if not self.task.hiding:
            return
        self.ghostly, self.blank, shape = start == 6, start >= 7, self.task.shape
        self.seen = self._blanked(start - 7) if self.blank else self.image
        self.full_alpha = self.site.colour_alpha if self.ghostly else self.site.object_alpha
        if shape and self.blank:
            self.full_alpha = blanks.covering(self.site, shape)
        self.alpha = self.cut(self.site.shrunk(self.full_alpha))
        if start < 6:
            self._fit(self._camouflaged(self.task.backdrops[start % 2], start // 2))
        else:
            self._fit(self.seen if self.blank else self._blended_in())
        self.start = self()

    def _blanked(self, choice: int) -> Tensor:
        """Either backdrop's colour, or dark. With no frame to set it off, a lump must be a shade darker."""
        assert self.task.shape
        own = cv2.cvtColor(self.site.image, cv2.COLOR_RGB2Lab)[self.site.mask > 0.5, 0]
        backdrop = self.task.backdrops[choice % 2]
        level = (
            min((0.88 if self.task.shape == "lump" else 0.98) * backdrop[0], np.percentile(own, 75) + 10)
            if choice < 2
            else min(0.4 * backdrop[0], own.mean())
        )
        level = max(level, 9)
        colour = np.array([level, *(0.85 * backdrop[1:] * min((level + 16) / (backdrop[0] + 16), 1))])
        return self.cut(blanks.unprinted(self.site, self.task.shape, colour))

    def flaws(self) -> dict[str, float]:
        if self.blank:
            return naturalness.blank_flaws(self.site, self.result(), self.task.palette)
        # Seen through, an object is a ghost: only for those who ask for camouflage.
        if self.ghostly:
            return {"a haze": 2.0, "a smear": 0.8 * (self.task.fills.doubt / critic.LIMIT_IF_ASKED) ** 2}
        return super().flaws()

    @torch.no_grad()
    def _fit(self, wanted: Tensor) -> None:
        """Solve for the last layer, so that the network draws `wanted` over the object."""
        weight = self.alpha.flatten().cpu().double() + 1e-3
        features = F.pad(self._features()[0].flatten(1).T, (0, 1), value=1).cpu().double()
        weighted = features.T * weight / weight.sum()
        ridge = torch.diag(torch.tensor([1e-7] * INPUTS + [1e-3] * (WIDTH - INPUTS) + [1e-9]))
        solution = torch.linalg.solve(
            weighted @ features + ridge, weighted @ wanted[0].flatten(1).T.cpu().double()
        )
        self.colours.load_state_dict({"weight": solution[:-1].T[..., None, None], "bias": solution[-1]})

    def _camouflaged(self, backdrop: Array, way: int) -> Tensor:
        """Faded tone on tone; or repainted, keeping its shadows, towards the backdrop's lightness."""
        lab = cv2.cvtColor(self.site.image, cv2.COLOR_RGB2Lab)
        own = lab[self.site.mask >= self.site.mask.max() / 2]
        mean, darkest = own.mean(0), np.percentile(own[:, 0], 8)
        if way == 0:
            self.contrast = float(np.clip(RELIEF / (own[:, 0].std() + 1e-3), 0.17, 0.6))
            level = 0.85 * backdrop[0] + 0.15 * mean[0]
        else:
            level = np.clip(backdrop[0] + 6, (0.3, 0.6)[way - 1] * mean[0], mean[0] + 3)
            self.contrast = float(0.55 * (level + 16) / (mean[0] + 16))
            level = min(level, darkest + 6 + self.contrast * (mean[0] - darkest))
        # Black and white have no room for a tint.
        lightness = level + self.contrast * (lab[..., :1] - mean[0])
        room = np.clip(np.minimum(lightness / max(backdrop[0], 20), (104 - lightness) / 15), 0, 1)
        painted = np.dstack([lightness, room * 0.85 * backdrop[1:] + 0.06 * lab[..., 1:]])
        return self.cut(cv2.cvtColor(painted.astype(np.float32), cv2.COLOR_Lab2RGB))

    def _blended_in(self) -> Tensor:
        """Each part in the colour of what lies behind it, with only its relief left."""
        lab = cv2.cvtColor(self.site.image, cv2.COLOR_RGB2Lab)
        own = lab[self.site.mask >= self.site.mask.max() / 2]
        self.contrast = float(min(0.7 * RELIEF / (own[:, 0].std() + 1e-3), 0.4))
        relief = (lab - own.mean(0)) * self.contrast * np.array([1, 0.3, 0.3], np.float32)
        return self.cut(
            cv2.cvtColor(cv2.cvtColor(self.behind, cv2.COLOR_RGB2Lab) + relief, cv2.COLOR_Lab2RGB)
        )

    def _features(self) -> Tensor:
        features: Tensor = self.features(torch.cat([self.seen, self.cut(self.behind)], 1))
        return features

    def forward(self) -> Tensor:
        output: Tensor = self.colours(self._features())
        return output.clamp(0, 1)

    def penalty(self, output: Tensor) -> Tensor:
        """Stray little from the start, least of all in hue or in fine detail."""
        drift = output - self.start
        hue = drift - drift.mean(1, keepdim=True)
        detail = drift - F.avg_pool2d(drift, 3, 1, 1, count_include_pad=False)
        cost = masked_mean(drift**2 + 30 * hue**2 + 30 * detail**2, self.alpha)
        return cost * (40 if self.task.hiding else 1)

    def bake(self) -> Baked:
        """Colour bleeds further past an outline than lightness does, so it is changed a little further."""
        site = self.site
        painted = site.with_detail(self.uncut(self()), 0 if self.blank else self.contrast)
        painted, original = (
            with_grain(site, painted, 0.004) if self.blank else painted,
            site.full / np.float32(255),
        )
        lightening = cv2.cvtColor(painted - original, cv2.COLOR_RGB2GRAY)
        tinted = site.colour_alpha if not self.blank else np.maximum(site.colour_alpha, self.full_alpha)
        share, self.full_alpha = np.minimum(self.full_alpha / np.maximum(tinted, 1e-3), 1), tinted
        return self.picture(painted - (lightening * (1 - share))[..., None])
