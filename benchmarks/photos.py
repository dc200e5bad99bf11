"""What `edit` achieves on photos with a mask, most of them outdoors: `python -m benchmarks.photos`.

distractors.csv boxes one distractor in each of some OSIE photos, and SAM turns the box into a mask.
Writes results/photos/<name>.jpg: the photo, the automatic edit, and each operator's by name.
"""

import csv
from pathlib import Path

import numpy as np

from benchmarks import footage
from benchmarks.rooms import OPERATORS, RESULTS, gaze, print_means, suits
from calibrate import masks
from calibrate.photo import edit_photo
from calibrate.segment import Segmenter
from declutter_cam.arrays import size_of
from declutter_cam.media.pictures import read_picture, write_picture
from declutter_cam.profile.stills import edited


def masked_photos():
    with Path(__file__).with_name("distractors.csv").open() as file:
        _, *rows = csv.reader(file)
    for name, *box in rows:
        photo = read_picture(footage.data_folder() / "osie" / "images" / f"{name}.jpg")
        path = RESULTS / "masks" / f"{name}.png"
        if not path.exists():
            outlines = Segmenter(photo).within(tuple(map(int, box)), size_of(photo))
            mask = masks.tidy(max(outlines, key=lambda each: each.quality).mask(size_of(photo)))
            write_picture(path, np.dstack([mask * np.uint8(255)] * 3))
        yield name, photo, read_picture(path)[..., 0] > 0


def edit(photo, mask, operator):
    profile = edit_photo(photo, mask * 1.0, operator, np.zeros((1, 1), np.float32), lambda *_: None)
    return edited(photo, profile.regions)


def main():
    totals = {}
    for name, photo, mask in masked_photos():
        before, pictures = gaze(photo)[mask].sum(), [photo]
        for operator in (None, *(each for each in OPERATORS if suits(each, photo, mask))):
            pictures.append(edit(photo, mask, operator))
            drop = 1 - gaze(pictures[-1])[mask].sum() / before
            totals.setdefault(operator or "winning edit", []).append(drop)
            print(f"{name} {operator or 'auto':8} {drop:4.0%}", flush=True)
        write_picture(RESULTS / "photos" / f"{name}.jpg", np.hstack(pictures))
    print_means(totals)


if __name__ == "__main__":
    main()
