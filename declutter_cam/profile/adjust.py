"""The user's say over single regions. Every candidate is already baked, so none of this needs torch."""

from typing import Any

from declutter_cam.errors import DeclutterError
from declutter_cam.profile.model import Profile, Region


def region(profile: Profile, number: int) -> Region:
    if not 1 <= number <= len(profile.regions):
        raise DeclutterError(
            f"There is no region {number}: the profile has {len(profile.regions)}. "
            "`declutter-cam profiles show` lists them."
        )
    return profile.regions[number - 1]


def _changed(profile: Profile, number: int, **changes: Any) -> Profile:
    changed = region(profile, number).replace(**changes)
    return profile.replace(regions=(*profile.regions[: number - 1], changed, *profile.regions[number:]))


def keep(profile: Profile, number: int) -> Profile:
    return _changed(profile, number, choice=None, kept=True)


def use(profile: Profile, number: int, operator: str) -> Profile:
    """Force an operator, even one whose result was rejected. `auto` is the best there is."""
    chosen = region(profile, number)
    if operator != "auto" and operator not in chosen.candidates:
        raise DeclutterError(f"{operator!r} is not an operator. Give auto, {', '.join(chosen.candidates)}.")
    return _changed(profile, number, choice=chosen.best if operator == "auto" else operator, kept=False)


def set_strength(profile: Profile, number: int, strength: float) -> Profile:
    if not 0 <= strength <= 1:
        raise DeclutterError(f"A strength of {strength} is out of range. Give a number from 0 to 1.")
    return _changed(profile, number, strength=strength)


def merged(before: Profile, grown: Profile, now: Profile) -> Profile:
    """`now` with the regions that `grown` added to `before` or took from it. All else stays as it is now."""
    old, new = ({(each.box, each.saliency) for each in profile.regions} for profile in (before, grown))
    kept = (each for each in now.regions if (each.box, each.saliency) not in old - new)
    return now.replace(
        regions=(*kept, *(each for each in grown.regions if (each.box, each.saliency) not in old))
    )
