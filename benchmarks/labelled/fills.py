"""Model-labelled fills. Each row of fills.csv names some rows of outlines.csv, a margin and a fill.

The grades are of the pictures that `calibrate/fills` makes: 0 is clean, 1 has a fault that a viewer would
have to look for, and 2 has one that shows. After a change to a fill, grade its rows again.
"""

from functools import cache

import numpy as np

from benchmarks.labelled.outlines import outlines, room
from calibrate.fills.choices import Fills
from calibrate.regions import traced
from calibrate.sites import Cutter


@cache
def mask_of(row):
    return traced(room(outlines()[row].picture), outlines()[row].outline)


@cache
def cutter(picture):
    things = [row for row, each in enumerate(outlines()) if each.picture == picture and each.kind == "thing"]
    return Cutter(room(picture), map(mask_of, things))


def fills_of(members, margin):
    mask = np.any([mask_of(row) for row in members], 0)
    return Fills(cutter(outlines()[members[0]].picture).site(mask, margin))
