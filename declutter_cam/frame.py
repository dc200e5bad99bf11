"""The one picture format of the live half: planar 4:2:0, BT.601, limited range."""

from typing import Literal, Self

import cv2
import numpy as np

from declutter_cam.arrays import Array, Box, Size, size_of
from declutter_cam.jit import compiled

PixelFormat = Literal["I420", "NV12", "UYVY"]

RGB_TO_YUV = np.array(
    [
        [0.256788, 0.504129, 0.097906, 16],
        [-0.148223, -0.290993, 0.439216, 128],
        [0.439216, -0.367788, -0.071427, 128],
    ]
)
FULL_TO_LIMITED = ((220, 16 * 256), (225, 128 * 31), (225, 128 * 31))
YUV_TO_RGB = np.linalg.inv(np.vstack([RGB_TO_YUV, [0, 0, 0, 1]]))[:3]


def resize(image: Array, size: Size, out: Array | None = None) -> Array:
    """Bilinear, after as many exact halvings as fit: free of aliasing, at a fraction of INTER_AREA's cost."""
    while image.shape[1] >= 3 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, dst=out, interpolation=cv2.INTER_LINEAR)


@compiled
def _squeeze(source: Array, target: Array, scale: np.uint16, offset: np.uint16) -> None:
    """Levels times `scale` plus `offset`, in 256ths. A `source` twice as tall has its rows averaged.

    Keeping every step in 16 bits lets the loop do 16 pixels at a time.
    """
    step, one, eight = len(source) // len(target), np.uint16(1), np.uint16(8)
    for row in range(len(target)):
        upper, lower, line = source[step * row], source[step * row + step - 1], target[row]
        for column in range(len(line)):
            level = np.uint8((np.uint16(upper[column]) + np.uint16(lower[column]) + one) >> one)
            line[column] = np.uint16(level * scale + offset) >> eight


class Frame:
    """Three uint8 planes, `y`, `u` and `v`, that are views of one I420 buffer, `data`.

    Any size is allowed; the chroma planes round odd sides up.
    """

    def __init__(self, size: Size, data: Array | None = None) -> None:
        width, height = self.size = size
        half = ((height + 1) // 2, (width + 1) // 2)
        luma, chroma = width * height, half[0] * half[1]
        self.data: Array = np.empty(luma + 2 * chroma, np.uint8) if data is None else data.reshape(-1)
        self.y = self.data[:luma].reshape(height, width)
        self.u, self.v = self.data[luma:].reshape(2, *half)
        self.planes = (self.y, self.u, self.v)

    @classmethod
    def from_planes(cls, y: Array, u: Array, v: Array, *, full_range: bool = False) -> Self:
        """Copy planes with any chroma subsampling. JPEG, and so MJPEG, is `full_range`."""
        frame = cls(size_of(y))
        for source, target, levels in zip((y, u, v), frame.planes, FULL_TO_LIMITED, strict=True):
            if source.shape not in (target.shape, (2 * len(target), target.shape[1])):
                source = resize(source, size_of(target))
            source = np.ascontiguousarray(source).view()
            source.flags.writeable = False  # One compiled version then serves every caller.
            scale, offset = levels if full_range else (256, 0)
            _squeeze(source, target, np.uint16(scale), np.uint16(offset + 128))
        return frame

    @classmethod
    def from_rgb(cls, rgb: Array, *, bgr: bool = False) -> Self:
        """Convert (H, W, 3) uint8."""
        width, height = size_of(rgb)
        if width % 2 or height % 2:
            even = cls.from_rgb(np.pad(rgb, ((0, height % 2), (0, width % 2), (0, 0)), "edge"), bgr=bgr)
            return cls.from_planes(even.y[:height, :width], even.u, even.v)
        return cls(
            (width, height), cv2.cvtColor(rgb, cv2.COLOR_BGR2YUV_I420 if bgr else cv2.COLOR_RGB2YUV_I420)
        )

    def to_rgb(self, *, bgr: bool = False) -> Array:
        width, height = self.size
        if width % 2 or height % 2:
            even = Frame.from_planes(
                np.pad(self.y, ((0, height % 2), (0, width % 2)), "edge"), self.u, self.v
            )
            return even.to_rgb(bgr=bgr)[:height, :width].copy()
        code = cv2.COLOR_YUV2BGR_I420 if bgr else cv2.COLOR_YUV2RGB_I420
        return cv2.cvtColor(self.data.reshape(-1, width), code)

    def copy(self) -> "Frame":
        return Frame(self.size, self.data.copy())

    def crop(self, box: Box) -> tuple[Array, Array, Array]:
        """Views of the three planes inside `box`, whose left and top are even."""
        x, y, width, height = box
        half = np.s_[y // 2 : (y + height + 1) // 2, x // 2 : (x + width + 1) // 2]
        return self.y[y : y + height, x : x + width], self.u[half], self.v[half]

    def fitted(self, size: Size) -> "Frame":
        """Scale to cover `size` and trim the overhang evenly. Returns `self` if it already fits."""
        if size == self.size:
            return self
        scale = min(self.size[0] / size[0], self.size[1] / size[1])
        width, height = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
        box = ((self.size[0] - width) // 4 * 2, (self.size[1] - height) // 4 * 2, width, height)
        frame = Frame(size)
        for source, target in zip(self.crop(box), frame.planes, strict=True):
            resize(source, size_of(target), target)
        return frame

    def packed(self, layout: PixelFormat) -> Array:
        """The bytes that a virtual camera takes. The size must be even."""
        if layout == "I420":
            return self.data
        chroma = cv2.merge([self.u, self.v]).reshape(len(self.u), -1)
        if layout == "NV12":
            return np.concatenate([self.y, chroma]).reshape(-1)
        return cv2.merge([chroma.repeat(2, axis=0), self.y]).reshape(-1)
