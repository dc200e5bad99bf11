"""A picture of what calibration did: before, after, where eyes go, and every candidate."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from calibrate.gaze import heat_layer, share_inside
from calibrate.saliency.referee import load_referee
from declutter_cam.arrays import Array
from declutter_cam.profile.model import Profile
from declutter_cam.profile.stills import close_up, edited
from declutter_cam.profile.summary import why_left

WIDTH, GAP, LINE = 1500, 12, 24
PAPER, INK, CHOSEN, REJECTED = (24, 26, 30), (235, 235, 235), (110, 220, 140), (240, 140, 120)
Tile = tuple[Array, str, tuple[int, int, int]]


def heat_map(rgb: Array, saliency: Array) -> Array:
    return cv2.addWeighted(rgb, 0.35, cv2.cvtColor(heat_layer(saliency), cv2.COLOR_BGRA2RGB), 0.65, 0)


def draw_report(profile: Profile) -> Array:
    before, after = profile.view, edited(profile.view, profile.regions, profile.speaker)
    outlined, heat = before.copy(), []
    for number, region in enumerate(profile.regions, 1):
        outlines, _ = cv2.findContours(
            region.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=region.box[:2]
        )
        cv2.drawContours(outlined, outlines, -1, CHOSEN, len(before) // 400 + 1)
        x, y, _, height = cv2.boundingRect(np.vstack(outlines))
        for colour, thickness in ((PAPER, 6), (CHOSEN, 2)):
            cv2.putText(
                outlined,
                str(number),
                (x, y + height),
                cv2.FONT_HERSHEY_SIMPLEX,
                len(before) / 600,
                colour,
                thickness,
            )
    for picture in (before, after):
        saliency = load_referee().predict(picture)
        share = share_inside(saliency, profile.speaker)
        heat.append(
            (
                heat_map(picture, saliency),
                f"{share:.0%} of gaze on the speaker" if share else "Predicted gaze",
                INK,
            )
        )
    height = min(round(WIDTH / 2 * len(before) / before.shape[1]), 700)
    rows = [_row([(outlined, "Before", INK), (after, "After", INK)], height), _row(heat, height)]
    for number, region in enumerate(profile.regions, 1):
        note = "" if region.choice else f"\nLeft alone: {why_left(region)}"
        tiles: list[Tile] = [
            (close_up(profile, region, None), f"Region {number}: {region.saliency:.3f}{note}", INK)
        ]
        for name, candidate in region.candidates.items():
            verdict, colour = ("In use", CHOSEN) if name == region.choice else ("", INK)
            if candidate.flaw and not verdict:
                verdict, colour = f"Rejected: {candidate.flaw}", REJECTED
            tiles.append(
                (close_up(profile, region, name), f"{name}: {candidate.score:.3f}\n{verdict}", colour)
            )
        rows.append(_row(tiles, 190))
    return np.vstack(rows)


def _row(tiles: list[Tile], height: int) -> Array:
    lines = max(caption.count("\n") for _, caption, _ in tiles) + 1
    row = Image.new("RGB", (WIDTH, height + 2 * GAP + lines * LINE - 8), PAPER)
    step = (WIDTH - GAP) // len(tiles)
    for index, (pixels, caption, colour) in enumerate(tiles):
        picture = ImageOps.contain(Image.fromarray(pixels), (step - GAP, height))
        row.paste(picture, (GAP + index * step, GAP + height - picture.height))
        font = ImageFont.load_default(18 if len(tiles) <= 2 else 12)
        ImageDraw.Draw(row).text((GAP + index * step, GAP + height + 4), caption, colour, font)
    return np.array(row)
