"""Sums over a picture's channels, several times quicker than numpy's reductions along a short axis."""

import numpy as np

from declutter_cam.arrays import Array


def dots(first: Array, second: Array) -> Array:
    products: Array = np.einsum("...c,...c->...", first, second)
    return products


def lengths(vectors: Array) -> Array:
    result: Array = np.sqrt(dots(vectors, vectors))
    return result
