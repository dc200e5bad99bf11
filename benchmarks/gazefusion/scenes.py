"""Drawn rooms with captions: a world simple enough for a diffusion model to learn on a CPU."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

SIDE, OVERSAMPLING = 64, 3
WALLS = {
    "white": (226, 224, 218),
    "grey": (150, 152, 156),
    "blue": (140, 168, 198),
    "green": (156, 182, 156),
    "beige": (214, 194, 160),
    "pink": (216, 172, 172),
}
PAINTS = [(205, 40, 40), (235, 130, 20), (30, 70, 180), (120, 40, 150), (15, 130, 130)]
DARK = (45, 36, 32)


def _picture(draw, at, paint):
    draw.rectangle(at(-1, -0.8, 1, 0.8), DARK)
    draw.rectangle(at(-0.75, -0.55, 0.75, 0.55), (240, 235, 220))
    draw.polygon(at(-0.75, 0.55, 0, -0.4, 0.75, 0.55), paint)


def _clock(draw, at, paint):
    draw.ellipse(at(-1, -1, 1, 1), paint)
    draw.ellipse(at(-0.7, -0.7, 0.7, 0.7), (250, 250, 250))
    draw.line(at(0, -0.55, 0, 0, 0.45, 0.1), DARK, OVERSAMPLING + 1)


def _lamp(draw, at, paint):
    draw.rectangle(at(-0.12, 0, 0.12, 1), DARK)
    draw.rectangle(at(-0.55, 0.85, 0.55, 1.1), paint)
    draw.polygon(at(-0.5, -1, 0.5, -1, 0.95, 0.15, -0.95, 0.15), (255, 215, 50))


def _plant(draw, at, paint):
    for x, y in ((-0.5, -0.2), (0.5, -0.2), (0, -0.65)):
        draw.ellipse(at(x - 0.5, y - 0.5, x + 0.5, y + 0.5), (25, 110, 40))
    draw.polygon(at(-0.55, 0.25, 0.55, 0.25, 0.4, 1.1, -0.4, 1.1), paint)


THINGS = {"picture": _picture, "clock": _clock, "lamp": _lamp, "plant": _plant}


def scene(seed, shift=(0.0, 0.0)):
    """A (64, 64, 3) picture and its caption, which never says where things are. `shift` moves the things."""
    random, side = np.random.default_rng(seed), SIDE * OVERSAMPLING
    wall = random.choice(list(WALLS))
    picture = Image.new("RGB", (side, side), WALLS[wall])
    draw = ImageDraw.Draw(picture)
    floor = tuple(
        int(0.55 * value + 0.25 * wood) for value, wood in zip(WALLS[wall], (190, 130, 80), strict=True)
    )
    draw.rectangle((0, side * random.uniform(0.75, 0.92), side, side), floor)
    names, places = [], []
    for name in random.choice(list(THINGS), random.choice([1, 2, 2, 3]), replace=False):
        place, radius = random.uniform(0.14, 0.86, 2), random.uniform(0.09, 0.13)
        if all(np.abs(place - other).max() > 0.28 for other in places):

            def at(*values, centre=place + shift, radius=radius):
                return ((np.reshape(values, (-1, 2)) * radius + centre) * side).ravel().tolist()

            THINGS[name](draw, at, PAINTS[random.integers(len(PAINTS))])
            names.append(name)
            places.append(place)
    light = 1 + random.uniform(-0.12, 0.12) * np.linspace(-1, 1, SIDE)[:, None]
    small = cv2.resize(np.array(picture), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return (small * light).clip(0, 255).astype(np.uint8), f"a {wall} room with a {' and a '.join(names)}"
