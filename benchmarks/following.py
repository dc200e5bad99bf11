"""How well edits follow a change: `python -m benchmarks.following`.

A clip is filtered twice: as it is, and with a change from its second second on. One second later, the
changed run's edits are compared with the plain run's, put through the same change.
"""

import cv2
import numpy as np

from benchmarks import footage
from declutter_cam import Filter
from declutter_cam.live.alignment import edited_area

CHANGES = {
    "light down 30% and warmer": lambda rgb: (rgb * np.array([0.76, 0.7, 0.6])).astype(np.uint8),
    "view shifted 20 px": lambda rgb: cv2.warpAffine(
        rgb, np.array([[1.0, 0, 16], [0, 1, 12]]), rgb.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
    ),
}


def last_frame(profile, pictures, rate):
    live = Filter(profile)
    return [live.process_array(picture, index / rate) for index, picture in enumerate(pictures)][-1]


if __name__ == "__main__":
    for name in ("doorway", "plants", "meeting", "office"):
        profile, (pictures, rate) = footage.clip_profile(name), footage.clip_frames(name, 60)
        second = round(rate)
        plain = last_frame(profile, pictures[: 2 * second], rate)
        area = cv2.cvtColor(edited_area(profile), cv2.COLOR_GRAY2RGB)
        for label, change in CHANGES.items():
            changed = last_frame(
                profile, [*pictures[:second], *map(change, pictures[second : 2 * second])], rate
            )
            inside = change(area) > 100
            print(f"{name}, {label}: {cv2.absdiff(changed, change(plain))[inside].mean():.1f} / 255")
