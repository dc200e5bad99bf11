"""Edge quality on composites with a known alpha: `python -m benchmarks.edges`.

Both filters put the same magenta behind the speaker. A pixel is wrong if a channel is over 24 from the true
composite. Flicker is the share of pixels that change between right and wrong from one frame to the next.
"""

from pathlib import Path

import cv2
import numpy as np

from benchmarks import footage
from benchmarks.baseline import UsualFilter
from calibrate.observe import observe
from declutter_cam import Clip, Filter, Frame
from declutter_cam.media.pictures import write_picture

BACKDROP = (200, 60, 200)
FRAMES = 60


def scenes():
    """Each scene's name, empty room, and frames as (picture, true composite on the backdrop)."""
    for index, name in enumerate(
        ("living", "kitchen", "bedroom", "flat_000187", "flat_001225", "flat_000063")
    ):
        room = footage.room_picture(name)
        people = (
            footage.dancer(10 + 150 * index, FRAMES)
            if index % 2
            else footage.keyed_speaker(70 * index, FRAMES)
        )
        yield f"{name}, {'dancer' if index % 2 else 'seated'}", room, _composites(room, people, index)


def _composites(room, people, index):
    random, plain = np.random.default_rng(index), np.full_like(room, BACKDROP)
    for number, person in enumerate(people):
        place = (0.5, 1.0) if index % 2 else (0.5 + 0.07 * np.sin(number / 9), 0.8)
        picture = footage.seated(room, person, *place)[0]
        noisy = cv2.add(picture, 2 * random.standard_normal(picture.shape, np.float32), dtype=cv2.CV_8U)
        yield noisy, footage.seated(plain, person, *place)[0]


def errors(room, frames, backdrop_file):
    """For each filter, the wrong pixels and the flicker, as percentages; and its last picture."""
    usual, plain = UsualFilter(), np.full_like(room, BACKDROP)
    with_plate, without = (
        Filter(profiles, background=Clip(backdrop_file)) for profiles in (observe([room]), ())
    )
    filters = {
        "usual": lambda rgb, _: Frame.from_rgb(
            usual.filtered(rgb[..., ::-1].copy(), plain), bgr=True
        ).to_rgb(),
        "ours": with_plate.process_array,
        "ours, no profile": without.process_array,
    }
    wrong, last = {name: [] for name in filters}, {}
    for number, (picture, truth) in enumerate(frames):
        truth = Frame.from_rgb(truth).to_rgb()
        for name, run in filters.items():
            last[name] = run(picture, number / 30)
            wrong[name].append(cv2.absdiff(last[name], truth).max(2) > 24)
    return {
        name: (100 * np.mean(each), 100 * np.diff(each, axis=0).mean()) for name, each in wrong.items()
    }, last


def main(output=Path("results")):
    write_picture(output / "backdrop.png", np.full((72, 128, 3), BACKDROP, np.uint8))
    rows, sheet = [], []
    for scene, room, frames in scenes():
        figures, pictures = errors(room, frames, output / "backdrop.png")
        rows.append(list(figures.values()))
        sheet.append(np.hstack([picture[:, 240:1040] for picture in pictures.values()]))
        print(f"{scene:22}", "  ".join(f"{name}: {a:.2f} / {b:.2f}" for name, (a, b) in figures.items()))
    means = zip(figures, np.mean(rows, 0), strict=True)
    print(f"{'% wrong / % flicker':22}", "  ".join(f"{name}: {a:.2f} / {b:.2f}" for name, (a, b) in means))
    write_picture(output / "edges.jpg", np.vstack(sheet))


if __name__ == "__main__":
    main()
