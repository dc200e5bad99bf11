"""A profile's regions in words and numbers."""

from typing import Any

import cv2
from rich.console import Console
from rich.table import Table

from declutter_cam.profile.model import Profile, Region


def source_box(profile: Profile, region: Region) -> list[int]:
    """The object's own box, in the pixels of the source that was calibrated."""
    x, y, width, height = cv2.boundingRect(region.mask)
    scale = profile.source_size[0] / profile.size[0]
    return [round(value * scale) for value in (x + region.box[0], y + region.box[1], width, height)]


def why_left(region: Region) -> str:
    if all(candidate.flaw for candidate in region.candidates.values()):
        return "every edit looked unnatural"
    return "you chose to keep it" if region.kept else "no natural edit quiets it enough"


def as_json(profile: Profile) -> dict[str, list[dict[str, Any]]]:
    listing: dict[str, list[dict[str, Any]]] = {"regions": [], "left_alone": []}
    for number, region in enumerate(profile.regions, 1):
        entry = {
            "number": number,
            "box": source_box(profile, region),
            "operator": region.choice,
            "saliency_before": round(region.saliency, 6),
            "scores": {
                name: None if each.flaw else round(each.score, 6) for name, each in region.candidates.items()
            },
        }
        if region.choice:
            listing["regions"].append(entry)
        else:
            listing["left_alone"].append(entry | {"reason": why_left(region)})
    return listing


def print_table(profile: Profile, console: Console) -> None:
    if not profile.regions:
        console.print("Nothing here pulls the eye, so nothing is edited.")
        return
    names = list(dict.fromkeys(name for region in profile.regions for name in region.candidates))
    table = Table("#", "Box", "Before", *names, "Edit", box=None, pad_edge=False)
    for number, region in enumerate(profile.regions, 1):
        entries = (region.candidates.get(name) for name in names)
        scores = ("-" if not each or each.flaw else f"{each.score:.3f}" for each in entries)
        edit = (region.choice or "none") + (f" {region.strength:.0%}" if region.strength < 1 else "")
        table.add_row(
            str(number),
            ",".join(map(str, source_box(profile, region))),
            f"{region.saliency:.3f}",
            *scores,
            edit,
        )
    console.print(table)
    console.print(
        "Scores are saliency, with the most salient spot at 1. A dash is an edit that looked unnatural."
    )
    for number, region in enumerate(profile.regions, 1):
        if not region.choice:
            console.print(f"Region {number} is left alone: {why_left(region)}.")
