"""Filling a hole with patches from around it: PatchMatch (Barnes et al. 2009) inside the coarse-to-fine
voting of Wexler et al. (2007), with the texture channel of Newson et al. (2017).

A field of `offsets` gives, for each pixel near the hole, the step to the centre of its source patch.
"""

import cv2
import numpy as np

from calibrate import masks
from calibrate.tensors import to_bytes
from calibrate.vectors import lengths
from declutter_cam.arrays import Array, size_of, window
from declutter_cam.jit import compiled, inlined

RADIUS = 3
CELL, FREE_USES, TOLL, MOST_TOLL = 4, 2, 0.12, 2.5


@inlined
def _toll(uses: Array, y: int, x: int, most: float) -> float:
    """A factor on the cost of patches from a much-used cell. Capped, so that an edge can still go on."""
    return float(min(1 + TOLL * max(uses[y // CELL, x // CELL] / CELL**2 - FREE_USES, 0), most))


@inlined
def _cost(image: Array, usable: Array, y: int, x: int, dy: int, dx: int, limit: float) -> float:
    """The squared difference of two patches, forgiving most of a difference in their mean: light is
    corrected afterwards. Near sources are slightly preferred."""
    height, width = usable.shape
    red = green = blue = squares = count = np.float32(0)
    for row in range(max(y - RADIUS, 0), min(y + RADIUS + 1, height)):
        for column in range(max(x - RADIUS, 0), min(x + RADIUS + 1, width)):
            if usable[row, column]:
                r = image[row, column, 0] - image[row + dy, column + dx, 0]
                g = image[row, column, 1] - image[row + dy, column + dx, 1]
                b = image[row, column, 2] - image[row + dy, column + dx, 2]
                t = image[row, column, 3] - image[row + dy, column + dx, 3]
                red, green, blue, count = red + r, green + g, blue + b, count + np.float32(1)
                squares += r * r + g * g + b * b + t * t
        if 0.3 * squares > limit:
            return limit
    return float(
        squares - 0.7 * (red * red + green * green + blue * blue) / count + 2e-5 * (abs(dy) + abs(dx))
    )


@compiled
def _match(
    image: Array,
    usable: Array,
    targets: Array,
    centres: Array,
    offsets: Array,
    costs: Array,
    seed: int,
    toll: float,
) -> None:
    """One pass in each direction: try the neighbours' offsets, then random ones ever closer to the best."""
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator)
    height, width = usable.shape
    uses = np.zeros((height // CELL + 1, width // CELL + 1), np.int32)
    for y, x in targets:
        uses[(y + offsets[y, x, 0]) // CELL, (x + offsets[y, x, 1]) // CELL] += 1
    for step in (1, -1):
        for y, x in targets[::step]:
            best_y, best_x = offsets[y, x, 0], offsets[y, x, 1]
            uses[(y + best_y) // CELL, (x + best_x) // CELL] -= 1
            best = _cost(image, usable, y, x, best_y, best_x, 1e9) * _toll(uses, y + best_y, x + best_x, toll)
            reach, attempt = max(height, width), 0
            while reach >= 1:
                if attempt < 2:
                    row, column = (
                        min(max(y - step * attempt, 0), height - 1),
                        min(max(x - step * (1 - attempt), 0), width - 1),
                    )
                    dy, dx = offsets[row, column, 0], offsets[row, column, 1]
                else:
                    dy = best_y + np.random.randint(-reach, reach + 1)  # noqa: NPY002
                    dx = best_x + np.random.randint(-reach, reach + 1)  # noqa: NPY002
                    reach //= 2
                attempt += 1
                inside = 0 <= y + dy < height and 0 <= x + dx < width
                if inside and centres[y + dy, x + dx] and (dy != best_y or dx != best_x):
                    cost = _cost(image, usable, y, x, dy, dx, best) * _toll(uses, y + dy, x + dx, toll)
                    if cost < best:
                        best, best_y, best_x = cost, dy, dx
            offsets[y, x, 0], offsets[y, x, 1], costs[y, x] = best_y, best_x, best
            uses[(y + best_y) // CELL, (x + best_x) // CELL] += 1


@compiled
def vote(image: Array, wanted: Array, offsets: Array, trust: Array, scale: int, radius: int) -> Array:
    """A copy of `image` whose `wanted` pixels average what the patches over them propose.

    `image` may be `scale` times larger than the other arrays. `trust` is 0 where there is no offset.
    """
    result = image.copy()
    height, width, channels = image.shape
    total = np.zeros(channels, np.float32)
    for y in range(height):
        for x in range(width):
            cell_y, cell_x = y // scale, x // scale
            if not wanted[cell_y, cell_x]:
                continue
            total[:] = 0
            weights = 0.0
            for row in range(max(cell_y - radius, 0), min(cell_y + radius + 1, trust.shape[0])):
                tent = radius + 0.5 - abs((y + 0.5) / scale - 0.5 - row)
                for column in range(max(cell_x - radius, 0), min(cell_x + radius + 1, trust.shape[1])):
                    weight = (
                        trust[row, column] * tent * (radius + 0.5 - abs((x + 0.5) / scale - 0.5 - column))
                    )
                    if weight > 0:
                        from_y = min(y + scale * offsets[row, column, 0], height - 1)
                        from_x = min(x + scale * offsets[row, column, 1], width - 1)
                        for channel in range(channels):
                            total[channel] += weight * image[from_y, from_x, channel]
                        weights += weight
            if weights > 0:
                for channel in range(channels):
                    result[y, x, channel] = total[channel] / weights
    return result


def resharpened(filled: Array, hole: Array, source: Array) -> Array:
    """Matching favours calm patches. Make each band of detail as strong as it is just outside the hole."""
    result, finer = filled.copy(), filled[masks.nearest(hole | source)]
    inside = cv2.GaussianBlur(hole.astype(np.float32), (0, 0), 1) * hole
    outside = masks.nearest(source & ~masks.widened(hole, 5))
    for width in (0.9, 2.2):
        coarser = cv2.GaussianBlur(finer, (0, 0), width)
        band, finer = finer - coarser, coarser
        # The median, or one edge would speak for the surface around it.
        usual = cv2.medianBlur(to_bytes(4 * lengths(band)), 13).astype(np.float32)
        has, wanted = cv2.GaussianBlur(usual, (0, 0), 3), cv2.GaussianBlur(usual[outside], (0, 0), 9)
        gain = np.clip(wanted / (has + 2), 1, 1.9) - 1
        limit = (2.5 * has / (4 * 255))[..., None]
        result += np.clip(band, -limit, limit) * (gain * inside)[..., None]
    return result


def _eroded(source: Array) -> Array:
    """The centres of the patches that lie wholly in `source`."""
    side = 2 * RADIUS + 1
    return (
        cv2.erode(
            source.astype(np.uint8), np.ones((side, side)), borderType=cv2.BORDER_CONSTANT, borderValue=(0,)
        )
        > 0
    )


def matched(
    start: Array, hole: Array, source: Array, levels: int, *, varied: bool = False
) -> tuple[Array, Array] | None:
    """Offsets and their trust, refining the filled picture `start` over `levels` sizes.

    More levels invent more structure; fewer keep `start`'s own. None if no whole patch lies in `source`.
    `varied` keeps one calm patch from tiling the hole, which suits grass and spoils bricks.
    """
    grey = start.mean(2)
    slope = (np.abs(cv2.Sobel(grey, -1, 1, 0, ksize=1)) + np.abs(cv2.Sobel(grey, -1, 0, 1, ksize=1))) * source
    texture = cv2.blur(np.minimum(slope, 0.1), (7, 7)) / (cv2.blur(source.astype(np.float32), (7, 7)) + 1e-3)
    pyramid = [(np.dstack([start, 1.5 * texture[masks.nearest(source)]]), hole, source)]
    while len(pyramid) < levels:
        image, gap, known = pyramid[-1]
        size = (-(-image.shape[1] // 2), -(-len(image) // 2))
        known = masks.coverage(known, size) > 0.99
        if _eroded(known).sum() < 60:
            break
        pyramid.append(
            (cv2.resize(image, size, interpolation=cv2.INTER_AREA), masks.coverage(gap, size) > 0, known)
        )
    if not _eroded(source).any():
        return None
    offsets: Array | None = None
    for level, (image, gap, known) in reversed(list(enumerate(pyramid))):
        centres, near = _eroded(known), masks.widened(gap, RADIUS) & (gap | known)
        here = masks.coordinates(gap)
        inherited = offsets is not None
        if offsets is not None:
            offsets = 2 * offsets.repeat(2, 0).repeat(2, 1)[: len(gap), : gap.shape[1]]
        aim: Array = np.clip(here + (0 if offsets is None else offsets), 0, np.array(size_of(gap))[::-1] - 1)
        offsets = (np.dstack(masks.nearest(centres))[aim[..., 0], aim[..., 1]] - here).astype(np.int32)
        # Patches at the rim know the most, so their votes spread inwards.
        closeness = (near * 1.25 ** -np.minimum(masks.distance_to(known), 40)).astype(np.float32)
        costs, trust, targets = np.zeros(gap.shape, np.float32), closeness, np.argwhere(near).copy()
        for step in range(2 if level == 0 and inherited else 4):
            if step or inherited:
                image = vote(image, gap, offsets, trust, 1, RADIUS)
            _match(image, gap | known, targets, centres, offsets, costs, step, MOST_TOLL if varied else 1.0)
            trust = closeness * (np.exp(-costs / (2 * np.percentile(costs[near], 75) + 1e-6)) + 1e-3).astype(
                np.float32
            )
    assert offsets is not None
    return offsets, trust


def best_shift(image: Array, hole: Array, source: Array) -> tuple[Array, Array] | None:
    """The one offset whose copy meets the hole's rim best, as a field; None if no copy is large enough."""
    rim, needed = masks.widened(hole, 5) & source, masks.widened(hole, 1.5) & (hole | source)
    if not rim.any():
        return None
    x, y, _, _ = box = masks.bounds(rim | needed)
    weight, cut = rim[window(box)].astype(np.float32), image[window(box)]

    def slid(picture: Array, template: Array) -> Array:
        return cv2.matchTemplate(picture, template, cv2.TM_CCORR)

    squares = slid(np.square(image).sum(2), weight) - 2 * slid(image, cut * weight[..., None])
    squares += (np.square(cut).sum(2) * weight).sum()
    for plane, own in zip(cv2.split(image), cv2.split(cut), strict=True):
        squares -= 0.85 * np.square(slid(plane, weight) - (own * weight).sum()) / weight.sum()
    squares[slid((~source).astype(np.float32), needed[window(box)].astype(np.float32)) > 0.5] = np.inf
    top, left = np.unravel_index(squares.argmin(), squares.shape)
    if np.isinf(squares[top, left]):
        return None
    return np.full((*hole.shape, 2), (top - y, left - x), np.int32), needed.astype(np.float32)
