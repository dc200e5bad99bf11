"""The whole job: from a prompt and a wish for where eyes go, to a picture or a loop on disk."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

from calibrate.contest import Progress
from calibrate.gazefusion import correction, loops, maps, motion
from calibrate.gazefusion.diffusion import Diffusion
from calibrate.gazefusion.sampler import Request, Sampler
from calibrate.tensors import to_array, to_bytes
from declutter_cam.arrays import Array, Size
from declutter_cam.errors import DeclutterError
from declutter_cam.frame import Frame
from declutter_cam.media.pictures import is_still, write_picture
from declutter_cam.media.video import Clip, video_writer
from declutter_cam.profile.model import Profile
from declutter_cam.spots import Spots, read_spots

SWAY_KEYS = 6
"""Key frames for one turn of a still scene's slight motion, however long it lasts."""
REFERENCE_KEYS_A_SECOND = 4
RETURN = 0.25
"""The last part of a loop, in which a reference video's maps give way to its first."""


@dataclass(frozen=True)
class Wish:
    """Where the eyes should go. With no `source`, that is clear of the profile's speaker."""

    prompt: str
    size: Size
    source: Path | None = None
    profile: Profile | None = None
    suppress: tuple[maps.Quiet, ...] = ()
    correct: bool = False
    degrees: float | None = None

    def _quiet(self) -> list[maps.Quiet]:
        return [*self.suppress, *(() if self.source else maps.speaker_zones(self.profile))]

    def quiet(self) -> Array:
        size = maps.map_size(self.size)
        return np.asarray(
            np.max([np.zeros(size[::-1]), *(each.mask(size) for each in self._quiet())], 0), np.float32
        )

    def _drawn(self) -> Spots | Array:
        size = maps.map_size(self.size)
        drawn: Spots | Array
        if self.source is None:
            drawn = maps.default_spots(maps.speaker_zones(self.profile))
        elif self.source.suffix.lower() == ".json":
            drawn = read_spots(self.source)
        else:
            drawn = maps.from_picture(self.source, size)
        if self.correct:
            return correction.fit(correction.nearest(self.prompt), self._rendered(drawn)[1::3, 1::3])
        return drawn

    def _rendered(self, drawn: Spots | Array) -> Array:
        return maps.peaked(drawn.render(maps.map_size(self.size))) if isinstance(drawn, Spots) else drawn

    def spots(self) -> Spots:
        """As drawn or corrected, before suppression and fitting to the display."""
        drawn = self._drawn()
        return drawn if isinstance(drawn, Spots) else correction.as_spots(drawn)

    def _finished(self, attention: Array) -> Array:
        return maps.suppressed(maps.for_display(attention, self.size, self.degrees), self._quiet())

    def key_maps(self, seconds: float) -> list[Array]:
        """One map for a picture, or one for each key frame of a loop."""
        size = maps.map_size(self.size)
        if self.source is None or self.source.suffix.lower() == ".json" or is_still(self.source):
            return [self._finished(self._rendered(self._drawn()))] * (SWAY_KEYS if seconds else 1)
        if self.correct:
            raise DeclutterError(
                "A video's maps cannot be corrected. Drop --correct, or give a picture or spots."
            )
        count = max(round(seconds * REFERENCE_KEYS_A_SECOND), 2) if seconds else 1
        found = list(motion.from_video(Clip(self.source), np.arange(count) * seconds / count, size))
        homeward = np.clip((np.arange(count) / count - 1) / RETURN + 1, 0, 1)
        return [
            self._finished(maps.peaked(each + share * (found[0] - each)))
            for each, share in zip(found, homeward, strict=True)
        ]


def draw(model: Diffusion, request: Request, progress: Progress) -> list[Array]:
    """Each frame as RGB at the model's own resolution."""
    try:
        frames = Sampler(model, request).run(lambda share: progress("Drawing", 0.1 + 0.7 * share))
        pictures = []
        for index, latents in enumerate(frames):
            progress("Decoding", 0.8 + 0.1 * index / len(frames))
            pictures.append(to_array(model.decode(latents)))
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and "memory" not in str(error):
            raise
        raise DeclutterError("Memory ran out. Close other programs, or give a smaller --model.") from error
    if not all(np.isfinite(picture).all() for picture in pictures):
        raise DeclutterError(f"{model.name} drew no picture: its weights are damaged. Download it again.")
    return [to_bytes(picture) for picture in pictures]


def write(keys: list[Array], size: Size, seconds: float, output: Path, progress: Progress) -> None:
    def enlarged(rgb: Array) -> Array:
        return np.array(ImageOps.fit(Image.fromarray(rgb), size, Image.Resampling.LANCZOS))

    if not seconds:
        write_picture(output, enlarged(keys[0]))
        return
    count = max(round(seconds * loops.RATE), 2)
    with video_writer(output, size, Fraction(loops.RATE), looping=True) as add:
        for index, rgb in enumerate(loops.smooth_loop(keys, count)):
            progress("Writing the loop", 0.9 + 0.1 * index / count)
            add(Frame.from_rgb(enlarged(rgb)), index / loops.RATE)
