"""Baked edits applied to a still RGB picture."""

import cv2
import numpy as np

from declutter_cam.arrays import Array, Box, grow, window
from declutter_cam.colour_table import look_up
from declutter_cam.profile.model import Baked, Profile, Region


def paint(rgb: Array, box: Box, baked: Baked, strength: float = 1.0) -> None:
    """Apply one edit in place."""
    crop = rgb[window(box)]
    edited = look_up(baked.values, crop) if baked.form == "table" else baked.values
    alpha = baked.alpha.astype(np.float32) * (strength / 255)
    crop[:] = np.where(baked.alpha[..., None] > 0, cv2.blendLinear(edited, crop, alpha, 1 - alpha), crop)


def edited(rgb: Array, regions: tuple[Region, ...], speaker: Array | None = None) -> Array:
    """A copy of `rgb` with each region's chosen edit, and the `speaker` mask's pixels left on top."""
    result = rgb.copy()
    for region in regions:
        if region.edit:
            paint(result, region.box, region.edit, region.strength)
    if speaker is not None:
        cv2.copyTo(rgb, speaker, result)
    return result


def close_up(profile: Profile, region: Region, operator: str | None) -> Array:
    """The region and a little around it, under one operator's edit at full strength, or under none."""
    shown = edited(profile.view, (region.replace(choice=operator, strength=1),), profile.speaker)
    return shown[window(grow(region.box, max(region.box[2:]) // 8, profile.size))]
