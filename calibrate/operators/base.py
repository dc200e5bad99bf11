"""What every operator is given, and what it must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from torch import Tensor, nn

from calibrate import blanks, critic, naturalness
from calibrate.fills.choices import Fills
from calibrate.fills.light import evened, evening
from calibrate.site import Site
from calibrate.tensors import to_array, to_bytes, to_tensor
from declutter_cam.arrays import Array, window
from declutter_cam.profile.model import Baked


@dataclass
class Task:
    site: Site
    fills: Fills
    palette: Array
    """The room's colours, (N, 3) in Lab."""
    hiding: bool = True
    """Whether the target saliency is 0. Otherwise operators start from the picture as it is."""
    insisted: bool = False
    """Whether the user named the operator, and so expects to see it at work."""
    shape: blanks.Shape | None = None
    """What kind of simple, printed thing the object is, if it is one."""
    limit: float = critic.LIMIT
    """The most doubt in a fill that looks natural."""

    @cached_property
    def backdrops(self) -> list[Array]:
        """The Lab colours that the object would stand out least from: the two commonest around it."""
        site = self.site
        lab = cv2.cvtColor(site.image, cv2.COLOR_RGB2Lab)
        around = lab[site.ring] if site.ring.any() else lab.reshape(-1, 3)
        around = around[:: len(around) // 400 + 1]
        alike = np.exp(-np.square((around[:, None] - around) / (18, 7, 7)).sum(2))
        first = alike.sum(1).argmax()
        second = (alike.sum(1) * (1 - alike[first]) ** 2).argmax()
        return [np.average(around, 0, alike[index]).astype(np.float32) for index in (first, second)]


class Operator(nn.Module, ABC):
    """A differentiable edit of the site's `focus`. Tensors are (1, C, H, W) at the working size."""

    rate: float
    """Adam's learning rate."""
    steps = 16
    starts = 1
    """How many starting points `begin` offers. The guide picks the best one that looks natural."""

    def __init__(self, task: Task, *, erases: bool) -> None:
        super().__init__()
        self.task, self.site, self.erases = task, task.site, erases
        if erases:
            self.steps = 4  # A fill starts from nearly the best that it can be.
        self.image = self.cut(self.site.image)
        self.full_alpha = self.site.hole_alpha if erases else self.site.object_alpha
        self.alpha = self.cut(self.site.shrunk(self.full_alpha))
        self.outside = self.cut(self.site.source)

    @abstractmethod
    def forward(self) -> Tensor:
        """The edited RGB in 0..1, before it is blended in by `alpha`."""

    @abstractmethod
    def penalty(self, output: Tensor) -> Tensor:
        """The weighted regulariser, Γ in the paper. The saliency term beside it starts at 1."""

    @abstractmethod
    def bake(self) -> Baked:
        """The result at full size, in a form that needs no torch."""

    def begin(self, start: int) -> None:
        """Called without gradients, to move to one of the starting points."""

    def after_step(self) -> None:
        """Called without gradients after each of Adam's steps."""

    def flaws(self) -> dict[str, float]:
        if not self.erases:
            return naturalness.change_flaws(self.site, self.result(), self.task.palette)
        fault, doubt = self.verdict()
        return {fault: doubt / self.task.limit}

    def verdict(self) -> tuple[str, float]:
        """The critic's, on an edit that erases."""
        result = self.result()
        return critic.verdict(self.site, result + evening(self.site, result))

    def result(self) -> Array:
        """The whole site at its working size, with the edit blended in."""
        return self.uncut(self.image.lerp(self(), self.alpha))

    def cut(self, array: Array) -> Tensor:
        return to_tensor(array[window(self.site.focus)])

    def uncut(self, tensor: Tensor) -> Array:
        whole = self.site.image.copy()
        whole[window(self.site.focus)] = to_array(tensor)
        return whole

    def picture(self, full: Array) -> Baked:
        """Bake float RGB at full size."""
        worthwhile = self.erases and self.task.fills.doubt < critic.LIMIT_IF_ASKED
        full, alpha = evened(self.site, full) if worthwhile else (full, self.full_alpha)
        return Baked(form="fill" if self.erases else "cover", values=to_bytes(full), alpha=to_bytes(alpha))


def total_variation(grid: Tensor) -> Tensor:
    return grid.diff(dim=2).abs().mean() + grid.diff(dim=3).abs().mean()


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / (mask.sum() * values.shape[1] + 1e-6)
