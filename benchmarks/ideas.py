"""What each idea adds to recolor, conv and warp: `python -m benchmarks.ideas [OTHER_GUIDE.safetensors]`.

Each line changes one thing. It gives the gaze removed from the objects that suit the operator, by the guide
that it was fitted on and by the referee, and the share of results that pass the naturalness check.
"""

import sys
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import torch
from safetensors.torch import load_file

from benchmarks import rooms
from calibrate import blanks, naturalness, optimise
from calibrate.operators import all_operators
from calibrate.operators.base import Task
from calibrate.saliency.guide import Guide, load_guide
from calibrate.saliency.referee import load_referee
from calibrate.sites import Cutter
from declutter_cam.profile.stills import paint


def tasks(profile, name):
    objects = [rooms.whole_mask(profile, each) for each in profile.regions]
    cutter = Cutter(profile.replace(regions=()), objects)
    for mask in objects:
        if rooms.suits(name, profile.plate, mask, profile.seen > 0):
            fills = cutter.thorough(mask)
            shape = blanks.printed_shape(profile.plate, mask, profile.seen == 0)
            yield mask, Task(fills.site, fills, cutter.palette(), insisted=True, shape=shape)


def ideas(kind):
    """For each idea: changes to the task, the number of steps, and patches."""
    yield "as shipped", {}, None, []
    yield "the paper's: from the identity, unbounded", {"hiding": False}, None, []
    yield "the starting point alone", {}, 0, []
    yield "no random shifts", {}, None, [patch.object(optimise, "JITTER", 0)]
    if kind.__name__ == "Recolor":
        yield "no bounds on colour", {}, None, [patch.object(kind, "after_step", lambda _: None)]
    if kind.__name__ == "Conv":
        yield "no blanks", {"shape": None}, None, []
    for path in sys.argv[1:]:
        other = Guide().requires_grad_(False).eval()
        other.load_state_dict(load_file(path))
        yield (
            f"fitted on {path}",
            {},
            None,
            [patch.object(optimise, "load_guide", lambda o=other: o)],
        )


def drops(profile, suited, operators):
    after = profile.view.copy()
    with torch.no_grad():
        passed = [not naturalness.worst(each.flaws()) for each in operators]
        for each in operators:
            paint(after, each.site.box, each.bake())
    after[profile.speaker > 0] = profile.view[profile.speaker > 0]
    columns = []
    for model in (load_guide(), load_referee()):
        was, now = (each / each.sum() for each in map(model.predict, (profile.view, after)))
        columns.append([1 - now[mask].sum() / was[mask].sum() for mask, _ in suited])
    return list(zip(*columns, passed, strict=True))


def main():
    profiles = [profile for _, profile in rooms.profiles() if profile.regions][::3]
    for name in rooms.OPERATORS:
        kind, cases = all_operators()[name], [(each, list(tasks(each, name))) for each in profiles]
        for idea, changes, steps, patches in ideas(kind):
            results = []
            with ExitStack() as stack:
                for each in patches:
                    stack.enter_context(each)
                for profile, suited in (case for case in cases if case[1]):
                    torch.manual_seed(0)
                    operators = [kind(replace(task, **changes)) for _, task in suited]
                    objective = optimise.Objective(
                        profile.view, profile.speaker > 0, np.zeros((1, 1), np.float32)
                    )
                    objective.minimise(operators, lambda _: None, steps)
                    results += drops(profile, suited, operators)
            figures = "guide {:4.0%}  referee {:4.0%}  natural {:4.0%}".format(*np.mean(results, 0))
            print(f"{name:8} {idea:44} {figures}  of {len(results)}", flush=True)


if __name__ == "__main__":
    main()
