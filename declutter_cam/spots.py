"""Attention drawn as Gaussian spots: what the control page's editor and generation exchange."""

import json
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from declutter_cam.arrays import Array, Size
from declutter_cam.errors import DeclutterError
from declutter_cam.profile.model import Part

MAX_SPOTS = 32
MAX_BYTES = 2**16
Place = Annotated[float, Field(ge=-1, le=2)]
Spread = Annotated[float, Field(ge=-100, le=100)]


class Spot(Part):
    """Lengths are shares of the picture's width and height. `weight` is the height of the peak."""

    weight: Annotated[float, Field(gt=0, le=1000)] = 1.0
    mean: tuple[Place, Place]
    covariance: tuple[tuple[Spread, Spread], tuple[Spread, Spread]] = ((0.005, 0.0), (0.0, 0.015))

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        (xx, xy), (yx, yy) = self.covariance
        if abs(xy - yx) > 1e-6 or xx <= 0 or xx * yy - xy * yx < 1e-14:
            raise ValueError("a covariance must be symmetric and positive definite")
        return self


class Spots(Part):
    spots: Annotated[tuple[Spot, ...], Field(min_length=1, max_length=MAX_SPOTS)]
    reference: str | None = None
    """The library prompt whose map these came from, after a correction."""

    def render(self, size: Size) -> Array:
        """The mixture as a map, unscaled."""
        points = np.dstack(np.meshgrid(*((np.arange(side) + 0.5) / side for side in size)))
        total = np.zeros(size[::-1])
        for spot in self.spots:
            offsets = points - spot.mean
            total += spot.weight * np.exp(-0.5 * (offsets @ np.linalg.inv(spot.covariance) * offsets).sum(2))
        return total


def read_spots(path: Path) -> Spots:
    example = '{"spots": [{"weight": 1, "mean": [0.2, 0.4], "covariance": [[0.005, 0], [0, 0.015]]}]}'
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DeclutterError(f"{path} is past {MAX_BYTES >> 10} KB. Give at most {MAX_SPOTS} spots.")
        # Given bytes, the json module detects UTF-16 and byte order marks, which Windows editors write.
        return Spots.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        raise DeclutterError(f"Could not read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        first = error.errors()[0] if isinstance(error, ValidationError) else None
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}" if first else error
        raise DeclutterError(f"{path} is not a list of spots ({cause}). Write it like {example}.") from error
