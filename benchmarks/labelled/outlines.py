"""Model-labelled outlines. Each row of outlines.csv is a box prompt and which of SAM's answers to take."""

import csv
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import footage
from calibrate.observe import observe
from calibrate.regions import working_size
from calibrate.segment import Outline, Segmenter
from declutter_cam import Clip, Profile
from declutter_cam.media.pictures import read_picture
from declutter_cam.media.sampling import CLIP_SECONDS, sample


class Labelled(NamedTuple):
    picture: str
    outline: Outline
    kind: str


def rows(name):
    with Path(__file__).with_name(name).open(newline="") as file:
        return list(csv.DictReader(file))


@cache
def room(name):
    """An OSIE photo by its number, or a clip or a furnished room by its name, with no regions."""
    if name.isdigit():
        photo = read_picture(footage.data_folder() / "osie" / "images" / f"{name}.jpg")
        nobody = np.zeros(photo.shape[:2], np.uint8)
        return Profile(source_size=(800, 600), view=photo, plate=photo, speaker=nobody, seen=~nobody)
    for path in (footage.data_folder() / "clips").glob(f"{name}.*"):
        return observe(sample(Clip(path).once(), CLIP_SECONDS))
    return observe([dict(footage.furnished_rooms())[name]])


@cache
def outlines():
    found = []
    for name, group in groupby(rows("outlines.csv"), lambda row: row["picture"]):
        segmenter, size = Segmenter(room(name).plate), working_size(room(name).size)
        for row in group:
            box = tuple(int(row[key]) for key in ("x", "y", "width", "height"))
            found.append(Labelled(name, segmenter.within(box, size)[int(row["answer"])], row["kind"]))
    return found
