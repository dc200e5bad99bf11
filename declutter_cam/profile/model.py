"""What a profile holds, and the checks that make a loaded one safe to use. See docs/profile-format.md."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
    model_validator,
)

from declutter_cam.arrays import Array, Box, Size, size_of

MAX_REGIONS = 64
TABLE_SIDE = 33


def _fetch(value: Any, info: ValidationInfo) -> Array:
    array = info.context(value) if info.context else value
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "uif":
        raise ValueError("expected an array of numbers")
    return array


def _store(array: Array, info: SerializationInfo) -> Any:
    return info.context(array) if info.context else array


Stored = Annotated[Any, PlainValidator(_fetch), PlainSerializer(_store)]
"""An array. In a file it is the name of a member, which the context function resolves."""
Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=1, le=65535)]


def _expect(name: str, array: Array, *shape: int) -> None:
    if array.dtype != np.uint8 or array.shape != shape:
        raise ValueError(f"{name} is {array.dtype} {array.shape}, not uint8 {shape}")


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return type(self)(**{**dict(self), **changes})


class Baked(Part):
    """An edit in a form that the live loop can apply without knowing which operator made it."""

    form: Literal["fill", "cover", "table"]
    """`fill`: a picture of the room without the object. `cover`: a picture of the changed object.
    `table`: a colour lookup table for live pixels."""
    values: Stored
    alpha: Stored


class Candidate(Part):
    """One operator's best attempt at one region."""

    score: Annotated[float, Field(ge=0)]
    """The region's saliency by the referee after the edit."""
    flaw: str | None = None
    """Why the naturalness check rejected it, if it did."""
    parameters: dict[str, Stored]
    baked: Baked


class Region(Part):
    """One object. Its arrays cover `box`, which includes a margin around the object."""

    box: Box
    mask: Stored
    vacant: Stored
    """A rough picture of the spot without the object, to notice when it is taken away."""
    saliency: Annotated[float, Field(ge=0)]
    candidates: dict[Annotated[str, Field(pattern=r"^[a-z0-9_]{1,32}$")], Candidate]
    choice: str | None
    """The operator in use. None leaves the object alone."""
    kept: bool = False
    """Whether it is left alone because the user asked."""
    strength: Share = 1.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        width, height = self.box[2:]
        _expect("mask", self.mask, height, width)
        _expect("vacant", self.vacant, height, width, 3)
        if not self.mask.any():
            raise ValueError("a region's mask is empty")
        for name, candidate in self.candidates.items():
            baked = candidate.baked
            _expect(f"{name}'s alpha", baked.alpha, height, width)
            _expect(name, baked.values, *((TABLE_SIDE,) * 3 if baked.form == "table" else (height, width)), 3)
        if self.choice is not None and self.choice not in self.candidates:
            raise ValueError(f"the chosen operator {self.choice!r} has no candidate")
        return self

    @property
    def best(self) -> str | None:
        """The operator with the lowest score, natural results first."""
        entries = self.candidates
        return min(entries, key=lambda name: (bool(entries[name].flaw), entries[name].score), default=None)

    @property
    def edit(self) -> Baked | None:
        return self.candidates[self.choice].baked if self.choice and self.strength else None


class Background(Part):
    name: str
    content: Stored
    """The bytes of the picture or video file."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _expect("the background", self.content, self.content.size)
        return self


class Profile(Part):
    source_size: tuple[Side, Side]
    view: Stored
    """RGB: the unedited room, with the speaker in it if there was one."""
    speaker: Stored
    """255 where `view` shows a speaker or what moves with them."""
    plate: Stored
    """RGB: the room alone."""
    seen: Stored
    """255 where `plate` was really observed."""
    peak: Share = 1.0
    """The saliency of the most salient spot in `view`: 1 with a speaker, less in an empty room."""
    regions: Annotated[tuple[Region, ...], Field(max_length=MAX_REGIONS)] = ()
    blur: Share = 0.0
    background: Background | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.plate.ndim != 3 or min(self.plate.shape[:2]) < 2:
            raise ValueError("the plate is not a picture")
        width, height = self.size
        _expect("plate", self.plate, height, width, 3)
        _expect("view", self.view, height, width, 3)
        _expect("seen", self.seen, height, width)
        _expect("speaker", self.speaker, height, width)
        for x, y, w, h in (region.box for region in self.regions):
            if x < 0 or y < 0 or x + w > width or y + h > height:
                raise ValueError("a region lies outside the plate")
        return self

    def with_look_of(self, other: "Profile") -> Self:
        return self.replace(blur=other.blur, background=other.background)

    @property
    def size(self) -> Size:
        return size_of(self.plate)
