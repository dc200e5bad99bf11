"""Every operator on every region; the referee picks among the results that look natural."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch

from calibrate import blanks, critic, masks, naturalness
from calibrate.attention import Judge
from calibrate.fills.choices import Fills
from calibrate.fills.light import reach_of
from calibrate.operators import all_operators
from calibrate.operators.base import Operator, Task
from calibrate.optimise import Objective
from calibrate.site import Site
from calibrate.sites import Cutter
from calibrate.tensors import to_bytes
from calibrate.threads import in_parallel
from declutter_cam.arrays import Array, Box, grow, window
from declutter_cam.profile.model import Baked, Candidate, Profile, Region
from declutter_cam.profile.stills import edited, paint

Progress = Callable[[str, float], None]
"""Takes what is being done and the share of the job that is finished."""

WORTHWHILE = 0.22
"""The least share of a region's distance to the target that an edit must cover to beat leaving it,
unless the user drew the mask."""


def within(progress: Progress, start: float, end: float) -> Progress:
    return lambda doing, share: progress(doing, start + share * (end - start))


class Attempt(NamedTuple):
    baked: Baked
    flaws: dict[str, float]
    parameters: dict[str, Array]
    score: float = 0.0


@dataclass
class Contest:
    """For new regions in `room`, whose existing regions stay as they are.

    `target` is the wanted saliency, a float32 map of any size. With `exact`, masks are obeyed as given.
    """

    room: Profile
    objects: Sequence[Array]
    target: Array | None = None
    exact: bool = False
    fills: Sequence[Fills] = ()
    """For each object, if they have been made already."""
    asked: bool = False
    """Whether the user chose the objects, and so will put up with a more doubtful fill."""

    def run(self, progress: Progress, only: str | None = None) -> tuple[Region, ...]:
        """With `only`, that operator alone is fitted, and is chosen whatever comes of it."""
        if not self.objects:
            return ()
        torch.manual_seed(0)
        room = self.room
        target = np.zeros((1, 1), np.float32) if self.target is None else self.target
        view = edited(room.view, room.regions, room.speaker)
        judge, objective = Judge(view, room.peak), Objective(view, room.speaker > 0, target)
        areas = [judge.area(mask & (room.speaker == 0)) for mask in self.objects]
        goals = [judge.mean(judge.resized(target), area) for area in areas]
        if not self.fills:
            progress("Continuing the room behind each object", 0)
        cutter = Cutter(room, self.objects, exact=self.exact)
        palette, fills = cutter.palette(), self.fills or cutter.in_turn(self.objects)
        tasks = [
            Task(
                each.site,
                each,
                palette,
                goal < 0.01,
                only is not None,
                blanks.printed_shape(room.plate, mask, room.seen == 0),
                critic.LIMIT_IF_ASKED if self.asked else critic.LIMIT,
            )
            for each, goal, mask in zip(fills, goals, self.objects, strict=True)
        ]
        boxes = [_reach(task.site) for task in tasks]

        attempts: list[dict[str, Attempt]] = [{} for _ in tasks]
        kinds = {name: kind for name, kind in all_operators().items() if only in (None, name)}
        stages = np.linspace(0 if self.fills else 0.3, 1, len(kinds) + 1)
        for index, (name, kind) in enumerate(kinds.items()):
            operators = [kind(task) for task in tasks]  # type: ignore[call-arg]
            objective.minimise(
                operators, partial(within(progress, *stages[index : index + 2]), f"Fitting {name}")
            )
            results = in_parallel(_finished, operators, boxes)
            # Gaze spills from one object to the next, so each is judged with its neighbours edited too.
            trial = view.copy()
            for box, result in zip(boxes, results, strict=True):
                paint(trial, box, result.baked)
            cv2.copyTo(view, room.speaker, trial)
            saliency = judge.after(trial, np.max(areas, 0))
            for tried, result, area in zip(attempts, results, areas, strict=True):
                tried[name] = result._replace(score=judge.mean(saliency, area))

        regions = []
        for number, (task, box) in enumerate(zip(tasks, boxes, strict=True)):
            before = judge.mean(judge.before, areas[number])
            candidates = _checked(attempts[number], task.hiding)
            region = Region(
                box=box,
                mask=self.objects[number][window(box)] * np.uint8(255),
                vacant=_cropped(to_bytes(task.site.enlarged(task.fills.ranked[0].image)), task.site, box),
                saliency=before,
                candidates=candidates,
                choice=only or winner(candidates, before, goals[number], 0 if self.exact else WORTHWHILE),
            )
            regions.append(region)
        return tuple(regions)


def _checked(attempts: dict[str, Attempt], hiding: bool) -> dict[str, Candidate]:
    """All fills of one hole score nearly alike, so a clearly odder one must not win by a hair.

    Nor must a repainting beat by a hair a mere change of colour, which keeps the object's own shading.
    """
    oddness = {name: max(each.flaws.values()) for name, each in attempts.items() if each.baked.form == "fill"}
    passing = [odd for name, odd in oddness.items() if not naturalness.worst(attempts[name].flaws)]
    gentle = [
        each.score
        for each in attempts.values()
        if each.baked.form == "table" and not naturalness.worst(each.flaws)
    ]
    candidates = {}
    for name, each in attempts.items():
        flaw = naturalness.worst(each.flaws)
        if not flaw and name in oddness and oddness[name] > min(passing) + 0.1:
            flaw = "a rougher fill than another"
        elif (
            not flaw
            and hiding
            and each.baked.form == "cover"
            and any(0.92 * score < each.score <= score for score in gentle)
        ):
            flaw = "duller shading, for little gain"
        candidates[name] = Candidate(
            score=each.score, flaw=flaw, parameters=each.parameters, baked=each.baked
        )
    return candidates


def winner(candidates: dict[str, Candidate], before: float, goal: float, worthwhile: float) -> str | None:
    """The natural result nearest to `goal`; None if leaving the object is about as good."""
    gaps = {name: abs(each.score - goal) for name, each in candidates.items() if not each.flaw}
    best = min(gaps, key=gaps.__getitem__, default=None)
    needed = worthwhile * min(abs(before - goal), before)
    return best if best and abs(before - goal) - gaps[best] > needed else None


def _reach(site: Site) -> Box:
    """The part of the picture that any of the site's edits can touch."""
    tight = masks.bounds((site.hole_alpha > 0) | (site.colour_alpha > 0))
    x, y, width, height = grow(tight, 2 + int(reach_of(site) * site.scale), site.box[2:])
    return x + site.box[0], y + site.box[1], width, height


def _cropped(array: Array, site: Site, box: Box) -> Array:
    return array[window((box[0] - site.box[0], box[1] - site.box[1], *box[2:]))].copy()


@torch.no_grad()
def _finished(operator: Operator, box: Box) -> Attempt:
    baked, site = operator.bake(), operator.site
    values = baked.values if baked.form == "table" else _cropped(baked.values, site, box)
    parameters = {name: value.cpu().numpy() for name, value in operator.state_dict().items()}
    # Drawing attention means standing out, which is what the check exists to prevent.
    flaws = operator.flaws() if operator.task.hiding else {"nothing left to look at": 2.0 * operator.erases}
    return Attempt(baked.replace(values=values, alpha=_cropped(baked.alpha, site, box)), flaws, parameters)
