"""The paper's objective, minimised with Adam for many regions in shared passes through the guide."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from calibrate import masks
from calibrate.operators.base import Operator, masked_mean
from calibrate.saliency.guide import load_guide
from calibrate.saliency.model import to_density
from calibrate.tensors import to_tensor
from declutter_cam.arrays import Array, size_of

SIMILARITY = 2.0
"""β in the paper: the weight of leaving the picture outside the region as it was."""
JITTER = 4
"""Each step sees the picture shifted by up to this much, and perhaps mirrored. An edit that only works on
one exact alignment is fooling the guide."""


class Objective:
    """For one picture. `front` masks what stays on top of every edit; `target` is a map in 0..1."""

    def __init__(self, view: Array, front: Array, target: Array) -> None:
        self._guide = load_guide()
        self._size = self._guide.input_size(size_of(view))
        self._zoom = np.array(self._size) / size_of(view)
        self._view = to_tensor(cv2.resize(view, self._size, interpolation=cv2.INTER_AREA))
        self._front = to_tensor(masks.coverage(front, self._size))
        self._target = to_tensor(cv2.resize(target, self._size, interpolation=cv2.INTER_AREA))
        self._random = np.random.default_rng(0)
        self._before = self._density(self._view, jitter=False)

    def minimise(
        self, operators: Sequence[Operator], stepped: Callable[[float], None], steps: int | None = None
    ) -> None:
        """Fit each operator to its own region, in place. `stepped` is told the share that is done."""
        regions = [self._placed(each, each.cut(each.site.mask)) for each in operators]
        untouched = 1.001 - torch.stack(regions).amax(0)
        # S is scaled so that the untouched picture keeps the saliency it had when the peak was 1.
        level = (self._before * untouched).sum() / self._before.max()

        def errors(density: Tensor) -> Tensor:
            error = (density * level / (density * untouched).sum() - self._target).square()
            return torch.stack([masked_mean(error, region) for region in regions])

        initial = errors(self._before) + 1e-6

        def saliency_terms(outputs: list[Tensor]) -> Tensor:
            picture = self._view
            for each, output in zip(operators, outputs, strict=True):
                colour, alpha = self._placed(each, torch.cat([output * each.alpha, each.alpha], 1)).split(
                    3, 1
                )
                picture = picture * (1 - alpha) + colour
            return errors(self._density(picture.lerp(self._view, self._front))) / initial

        _pick_starts(operators, saliency_terms)
        adam = torch.optim.Adam([{"params": each.parameters(), "lr": each.rate} for each in operators])
        steps = operators[0].steps if steps is None else steps
        for step in range(steps):
            outputs = [each() for each in operators]
            loss = saliency_terms(outputs).sum()
            for each, output in zip(operators, outputs, strict=True):
                similarity = masked_mean((output - each.image).square(), each.outside)
                loss = loss + SIMILARITY * similarity + each.penalty(output)
            adam.zero_grad()
            loss.backward()
            adam.step()
            with torch.no_grad():
                for each in operators:
                    each.after_step()
            stepped((step + 1) / steps)

    def _placed(self, operator: Operator, layer: Tensor) -> Tensor:
        """A layer over the operator's focus, drawn on an empty picture of the guide's size."""
        site = operator.site
        corner = np.array(site.focus[:2]) * site.scale + site.box[:2]
        first = np.minimum(np.rint(corner * self._zoom), np.array(self._size) - 1)
        last = np.clip(
            np.rint((corner + np.array(site.focus[2:]) * site.scale) * self._zoom), first + 1, self._size
        )
        (left, top), (right, bottom) = first.astype(int).tolist(), last.astype(int).tolist()
        # Pooling first keeps the bilinear step from aliasing, with operations that every device has.
        factor = max(min(layer.shape[2] // (bottom - top), layer.shape[3] // (right - left)), 1)
        small = F.interpolate(F.avg_pool2d(layer, factor), (bottom - top, right - left), mode="bilinear")
        return F.pad(small, (left, self._size[0] - right, top, self._size[1] - bottom))

    def _density(self, picture: Tensor, *, jitter: bool = True) -> Tensor:
        x, y = self._random.integers(-JITTER, JITTER + 1, 2).tolist() if jitter else (0, 0)
        mirror = [3] if jitter and self._random.random() < 0.5 else []
        logits = self._guide(F.pad(picture, (x, -x, y, -y), "replicate").flip(mirror)).flip(mirror)
        logits = F.interpolate(logits, picture.shape[2:], mode="bilinear")
        return to_density(F.pad(logits, (-x, x, -y, y), "replicate"))


@torch.no_grad()
def _pick_starts(operators: Sequence[Operator], saliency_terms: Callable[[list[Tensor]], Tensor]) -> None:
    """Descent is local, so where it begins decides most of the result."""
    count, costs = max(each.starts for each in operators), []
    for start in range(count if count > 1 else 0):
        for each in operators:
            each.begin(min(start, each.starts - 1))
        outputs = [each() for each in operators]
        saliency = torch.stack([saliency_terms(outputs) for _ in range(3)]).mean(0).sqrt().cpu().numpy()
        # The margin leaves the descent some room before the check's limit.
        costs.append(saliency + np.array([5 * max(_worst_flaw(each) - 0.8, 0) for each in operators]))
    for each, start in zip(operators, np.argmin(costs, 0) if costs else [0] * len(operators), strict=True):
        each.begin(min(int(start), each.starts - 1))


def _worst_flaw(operator: Operator) -> float:
    """A faded look gives an edit away, but it is what someone who asks for camouflage is asking for."""
    flaws = operator.flaws()
    return max(value for name, value in flaws.items() if not (operator.task.insisted and name == "a haze"))
