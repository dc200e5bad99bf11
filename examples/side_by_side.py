"""Filter a video with a profile, and write it beside the original.

python examples/side_by_side.py PROFILE VIDEO OUTPUT.mp4
"""

import sys
from pathlib import Path

import numpy as np

from declutter_cam import Clip, DeclutterError, Filter, Frame, load_profile, video_writer


def side_by_side(profile: str, video: Path, output: Path) -> None:
    live, clip = Filter(load_profile(profile)), Clip(video)
    width, height = clip.first.size
    with video_writer(output, (2 * width, height), clip.rate) as write:
        for seconds, before in clip.once():
            after = live.process(before, seconds)
            write(Frame.from_rgb(np.hstack([before.to_rgb(), after.to_rgb()])), seconds)
    print(f"Wrote {output}. In the last frame, the profile was {live.state}.")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        side_by_side(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
    except DeclutterError as error:
        sys.exit(f"Error: {error}")
