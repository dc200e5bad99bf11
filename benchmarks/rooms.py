"""What the edits achieve on every clip and room: `python -m benchmarks.rooms`.

Gaze is the share of the referee's density inside an area, measured on the live filter's own output.
Writes results/rooms/<name>.png (before and after, full size) and results/contact_sheet.jpg.
With --osie, the rooms are 16 of OSIE's photos.
"""

from pathlib import Path

import cv2
import numpy as np
import typer

from benchmarks import footage
from calibrate import masks
from calibrate.contest import Contest
from calibrate.saliency.referee import load_referee
from declutter_cam import Clip, Filter
from declutter_cam.arrays import window
from declutter_cam.media.pictures import write_picture
from declutter_cam.profile.stills import edited

RESULTS = Path("results")
OPERATORS = ("recolor", "conv", "warp")


def other_profiles():
    for name, picture in footage.other_rooms():
        yield name, footage.calibrated(name, [picture])


def profiles():
    for path in sorted((footage.data_folder() / "clips").iterdir()):
        yield path.stem, footage.clip_profile(path.stem)
    for name, picture in footage.furnished_rooms():
        yield name, footage.calibrated(name, [picture])


def gaze(picture):
    saliency = load_referee().predict(picture)
    return saliency / saliency.sum()


def whole_mask(profile, region):
    mask = np.zeros(profile.seen.shape, bool)
    mask[window(region.box)] = region.mask > 0
    return mask


def suits(operator, picture, mask, seen=True):
    """Decided from the unedited picture alone. Recolor suits a colourful object on a duller ground; conv,
    one that is colourful or lighter than its ground; warp, one on a plain ground."""
    unit = min(mask.shape) / 720
    ring = masks.widened(mask, 35 * unit) & ~masks.widened(mask, 10 * unit) & seen
    lab = cv2.cvtColor(picture / np.float32(255), cv2.COLOR_RGB2Lab)
    inside, around = lab[mask], np.median(lab[ring], 0)
    colourful = np.linalg.norm(inside[:, 1:] - around[1:], axis=1).mean() > 15
    if operator == "recolor":
        return colourful and np.linalg.norm(inside[:, 1:], axis=1).mean() > np.linalg.norm(around[1:])
    if operator == "conv":
        return colourful or inside[:, 0].mean() > around[0] + 10
    return np.percentile(np.linalg.norm(lab[ring] - around, axis=1), 75) < 15


def measure(profile):
    """The drops in gaze for one room, as lists by name, and its picture after the edits."""
    view, room = profile.view, profile.speaker == 0
    bare = profile.replace(regions=())
    after, blurred, both = (
        Filter(each, blur=blur).process_array(view)
        for each, blur in ((profile, 0), (bare, 0.5), (profile, 0.5))
    )
    before, now, with_blur, with_both = map(gaze, (Filter(bare).process_array(view), after, blurred, both))
    utmost = gaze(Filter(bare, blur=1).process_array(view))
    drops = {
        name: [1 - density[room].sum() / before[room].sum()]
        for name, density in (
            ("room, edits", now),
            ("room, blur 0.5", with_blur),
            ("room, both", with_both),
            ("room, blur 1", utmost),
        )
    }

    found = np.any([np.zeros_like(room), *(whole_mask(profile, each) for each in profile.regions)], 0)
    drops["share on the objects found"] = [before[found & room].sum() / before[room].sum()]

    def drop(density, region):
        inside = (region.mask > 0) & room[window(region.box)]
        return 1 - density[window(region.box)][inside].sum() / before[window(region.box)][inside].sum()

    drops["winning edit"] = [drop(now, region) for region in profile.regions if region.edit]
    for operator in OPERATORS:
        suited = [
            region
            for region in profile.regions
            if suits(operator, profile.plate, whole_mask(profile, region), profile.seen > 0)
        ]
        if operator == "conv":  # Asked for by name, it may fade an object further than it may in a contest.
            suited = Contest(bare, [whole_mask(profile, each) for each in suited]).run(
                lambda *_: None, operator
            )
        alone = (edited(view, (each.replace(choice=operator),), profile.speaker) for each in suited)
        drops[operator] = [drop(gaze(picture), each) for picture, each in zip(alone, suited, strict=True)]
    return drops, after


def print_means(totals):
    for key, values in sorted(totals.items()):
        print(f"{key:36} mean {np.mean(values):4.0%}  worst {min(values):4.0%}  of {len(values)}")


def main(osie: bool = False):
    totals, tiles, winners = {}, [], []
    for name, profile in other_profiles() if osie else profiles():
        drops, after = measure(profile)
        for key, values in drops.items():
            totals.setdefault(key, []).extend(values)
            if key.startswith("room") and any(region.edit for region in profile.regions):
                totals.setdefault(f"{key} (rooms with edits)", []).extend(values)
        winners += [region.choice or "left alone" for region in profile.regions]
        print(
            f"{name:20}",
            *(f"{key}: {values[0]:4.0%} " for key, values in drops.items() if key.startswith("room")),
            flush=True,
        )
        write_picture(RESULTS / "rooms" / f"{name}.png", np.hstack([profile.view, after]))
        tiles.append(
            np.hstack(
                [cv2.resize(each, (384, 256), interpolation=cv2.INTER_AREA) for each in (profile.view, after)]
            )
        )
    print_means(totals)
    print({name: winners.count(name) for name in sorted(set(winners))})
    backdrop = Clip(footage.data_folder() / "people" / "greenscreen_man_192p.mp4").first.to_rgb()
    print(
        "Edits on a bare backdrop:",
        sum(bool(each.edit) for each in footage.calibrated("backdrop", [backdrop]).regions),
    )
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % 3)
    write_picture(
        RESULTS / ("contact_sheet_osie.jpg" if osie else "contact_sheet.jpg"),
        np.vstack([np.hstack(tiles[i : i + 3]) for i in range(0, len(tiles), 3)]),
    )


if __name__ == "__main__":
    typer.run(main)
