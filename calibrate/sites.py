"""Deciding how much to cut out for each object, by trying quick fills."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch

from calibrate import blanks, masks, naturalness
from calibrate.fills.choices import Fills
from calibrate.observe import picture_area
from calibrate.regions import LARGEST
from calibrate.site import Margin, Site
from declutter_cam.arrays import Array
from declutter_cam.profile.model import Profile
from declutter_cam.profile.stills import edited

Result = TypeVar("Result")
PROMISING = 0.85
"""The roughness of a quick fill below which the full set of fills usually has a natural one."""


def in_parallel(work: Callable[..., Result], *arguments: Iterable[object]) -> list[Result]:
    with ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool:
        return list(pool.map(work, *arguments))


class Cutter:
    """Cuts sites out of a room, with its present edits applied. No fill copies from any of `objects`."""

    def __init__(self, room: Profile, objects: Iterable[Array], *, exact: bool = False) -> None:
        self._plate, self._unseen, self._exact = edited(room.plate, room.regions), room.seen == 0, exact
        self._objects: Array = np.logical_or.reduce(list(objects))
        self._room = picture_area(self._plate) & ~self._unseen

    def palette(self) -> Array:
        return naturalness.palette_of(self._plate, self._room & ~self._objects)

    def quick(self, mask: Array) -> Fills:
        """With the object's shadow; or with more or less of a margin, where that looks clearly better."""

        def cut(margin: Margin) -> Fills:
            return Fills(
                Site(
                    self._plate,
                    mask,
                    self._objects,
                    self._room,
                    self._unseen,
                    exact=self._exact,
                    margin=margin,
                )
            )

        usual = cut("shadow")
        if self._exact or usual.ranked[0].roughness < 0.5:
            return usual
        # A narrow margin leaves shadows behind, so it is a last resort.
        margins: list[Margin] = ["border"] if usual.ranked[0].roughness < PROMISING else ["border", "rim"]
        other = min(map(cut, margins), key=lambda fills: fills.ranked[0].roughness)
        return other if other.ranked[0].roughness < 0.85 * usual.ranked[0].roughness else usual


def grouped(objects: list[Array]) -> list[list[int]]:
    """The indices of objects that touch, or are small and huddle, in the order of their first members."""
    groups: list[list[int]] = []
    shares = [mask.mean() for mask in objects]
    for index, mask in enumerate(objects):
        distance = masks.distance_to(mask) / len(mask)
        near = {
            other
            for other in range(index)
            if distance[objects[other]].min()
            < (0.025 if max(shares[index], shares[other]) < 0.008 else 0.008)
        }
        joined = [group for group in groups if near.intersection(group)]
        members = sorted([index, *(member for group in joined for member in group)])
        if sum(shares[member] for member in members) < LARGEST:
            groups = [*(group for group in groups if group not in joined), members]
        else:
            groups.append([index])
    return sorted(groups)


def arranged(room: Profile, objects: list[Array]) -> list[Array]:
    """The regions to edit, strongest first.

    A heap is best taken away whole. Where that would not look natural, the pieces that can go by themselves
    are split off, as are those that can be blanked, and the rest stay together so that they get one colour.
    """
    if not objects:
        return []
    cutter = Cutter(room, objects)

    def union(group: list[int]) -> Array:
        mask: Array = np.any([objects[index] for index in group], 0)
        return mask

    def removable(groups: list[list[int]]) -> list[bool]:
        return in_parallel(
            lambda mask: cutter.quick(mask).ranked[0].roughness < PROMISING, map(union, groups)
        )

    groups = grouped(objects)
    heaps = [group for group in groups if len(group) > 1]
    stuck = [index for heap, goes in zip(heaps, removable(heaps), strict=True) if not goes for index in heap]
    goes = dict(zip(stuck, removable([[index] for index in stuck]), strict=True))

    def blankable(index: int) -> bool:
        """And no part of another find, as a label is of a bottle."""
        shared = max((objects[index] & objects[other]).sum() for other in stuck if other != index)
        return shared < 0.5 * objects[index].sum() and bool(blanks.printed_shape(room.plate, objects[index]))

    loose = [index for index in stuck if goes[index] or blankable(index)]
    rest = [index for index in stuck if index not in loose]
    regrouped = [[rest[member] for member in group] for group in grouped([objects[index] for index in rest])]
    final = [group for group in groups if group[0] not in stuck] + [[index] for index in loose] + regrouped
    return [union(group) for group in sorted(final)]
