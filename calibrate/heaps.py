"""Which objects are edited together.

One cup gone from a tray of them takes no gaze away, and leaves a hole with no clean rim. So a heap goes
whole where that looks natural, and is otherwise split at its loosest joint, again and again.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from calibrate import blanks, masks
from calibrate.contours import is_leaf_green, to_lab
from calibrate.regions import LARGEST, working_size
from calibrate.sites import Cutter
from calibrate.threads import in_parallel
from declutter_cam.arrays import Array, size_of
from declutter_cam.profile.model import Profile

SETTLED, PROMISING = 0.27, 0.6
"""The doubts in a quick fill below which a heap is not split, and below which a better fill may pass."""


@dataclass(frozen=True, eq=False)
class Find:
    mask: Array
    gaze: float
    """How much there is to gain from it. With none, it only ever goes along with another find."""

    def inside(self, mask: Array) -> bool:
        return bool(mask[self.mask].mean() > 0.7)


def union(finds: list[Find]) -> Array:
    mask: Array = np.logical_or.reduce([find.mask for find in finds])
    return mask


def _gaze(finds: list[Find]) -> float:
    return sum(find.gaze for find in finds)


def _gaps(objects: list[Array]) -> Array:
    """Between each two objects, as a share of the picture's height."""
    size = working_size(size_of(objects[0]))
    small = [masks.coverage(mask, size) > 0 for mask in objects]
    distances = map(masks.distance_to, small)
    gaps = np.array([[distance[other].min(initial=1e6) for other in small] for distance in distances])
    return np.asarray(np.minimum(gaps, gaps.T) / size[1])


def grouped(objects: list[Array], reach: float = 0.008) -> list[list[int]]:
    """The indices of objects within `reach` of each other, or twice that if both are small."""
    if not objects:
        return []
    small = np.array([mask.mean() < 0.012 for mask in objects])
    count, labels = connected_components(_gaps(objects) < reach * (1 + np.outer(small, small)))
    return [np.flatnonzero(labels == label).tolist() for label in range(count)]


@dataclass
class Heap:
    finds: list[Find]
    halves: list["Heap"] = field(default_factory=list)
    doubt: float = 1.0
    """In taking it away whole."""

    def best(self) -> tuple[float, list[list[Find]]]:
        """The most gaze that can be expected to go, and the parts of the heap to take away for it."""
        whole = _gaze(self.finds) * min((PROMISING - self.doubt) / (PROMISING - SETTLED), 1)
        halves = [half.best() for half in self.halves]
        apart = sum(gain for gain, _ in halves)
        return (
            (whole, [self.finds]) if whole > apart else (apart, [one for _, parts in halves for one in parts])
        )


def _heap(finds: list[Find]) -> Heap:
    """A large object splits off before a small one."""

    def built(node: ClusterNode) -> Heap:
        halves = [] if node.is_leaf() else [built(node.left), built(node.right)]
        return Heap([finds[index] for index in node.pre_order()], halves)

    if len(finds) == 1:
        return Heap(finds)
    widths = np.sqrt([find.mask.mean() for find in finds])
    looseness = _gaps([find.mask for find in finds]) + 0.15 * np.add.outer(widths, widths)
    return built(to_tree(linkage(squareform(looseness, checks=False), "single")))


def _groups(finds: list[Find], reach: float) -> list[list[Find]]:
    return [[finds[index] for index in group] for group in grouped([find.mask for find in finds], reach)]


def removable(finds: list[Find], cutter: Cutter, trials: int) -> list[list[Find]]:
    """The heaps that promise a natural fill, strongest first, after at most `trials` new quick fills."""
    waiting = roots = [_heap(group) for group in _groups(finds, 0.02)]
    while waiting:
        chosen = []
        for heap in sorted(waiting, key=lambda heap: -_gaze(heap.finds)):
            mask = union(heap.finds)
            cost = 0 if cutter.has_tried(mask) else 1
            if _gaze(heap.finds) and mask.mean() < LARGEST and cost <= trials:
                trials -= cost
                chosen.append(heap)
        doubts = in_parallel(cutter.quick, [union(heap.finds) for heap in chosen])
        for heap, doubt in zip(chosen, doubts, strict=True):
            heap.doubt = doubt
        waiting = [half for heap in waiting if heap.doubt > SETTLED for half in heap.halves]
    return sorted((part for root in roots for part in root.best()[1]), key=_gaze, reverse=True)


def _is_plant(plate: Array, mask: Array) -> bool:
    return bool(is_leaf_green(to_lab(plate[mask][None] / np.float32(255))[0, :, 1:]).mean() > 0.15)


def repaintable(finds: list[Find], room: Profile) -> list[Array]:
    """Masks for what stays, strongest first: simple printed things one by one, the rest a heap at a time.

    Plants must stay green, so they come last and by themselves, or nothing beside them could be repainted.
    """
    plants = [find for find in finds if find.gaze and _is_plant(room.plate, find.mask)]
    finds = [find for find in finds if find.gaze and find not in plants]
    blank = [
        find
        for find in finds
        # A label is no thing of its own.
        if not any(find.inside(other.mask) for other in finds if other is not find)
        and blanks.printed_shape(room.plate, find.mask, room.seen == 0)
    ]
    rest = _groups([find for find in finds if find not in blank], 0.008)
    regions = [[find] for find in blank] + [group for group in rest if union(group).mean() < LARGEST]
    plant_groups = [group for group in _groups(plants, 0.008) if union(group).mean() < LARGEST]
    return [union(each) for part in (regions, plant_groups) for each in sorted(part, key=_gaze, reverse=True)]
