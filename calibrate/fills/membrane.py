"""The smoothest surface that meets the rim of a hole: the heart of gradient-domain blending."""

from threading import Lock

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from calibrate import masks
from declutter_cam.arrays import Array

PULL = 1e-7
"""A slight pull to the mean, which keeps a part of the hole that meets no source solvable."""


def _by_link(across: Array, down: Array) -> Array:
    return np.concatenate([each.reshape(-1, *each.shape[2:]) for each in (across[:, :-1], down[:-1])])


class Membrane:
    """Solves Poisson's equation in `hole`, fixed where it meets `source` and free elsewhere.

    `stiffness` weighs each pixel's link to its neighbour on the right, and to the one below.
    """

    def __init__(
        self, hole: Array, source: Array, stiffness: tuple[Array, Array] | None = None, pull: float = PULL
    ) -> None:
        self._hole, self._pull = hole, pull
        index = np.arange(hole.size).reshape(hole.shape)
        first = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
        second = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
        inside, usable = hole.ravel(), (hole | source).ravel()
        linked = usable[first] & usable[second] & (inside[first] | inside[second])
        first, second = first[linked], second[linked]
        links = np.arange(len(first))
        self._weights = np.sqrt(_by_link(*stiffness)[linked]) if stiffness else np.ones(len(first))
        # Each row takes the step between two neighbours. The fill is the least-squares fit to wanted steps.
        steps = sparse.csc_array(
            (
                np.concatenate([-self._weights, self._weights]),
                (np.tile(links, 2), np.concatenate([first, second])),
            ),
            (len(first), hole.size),
        )
        self._linked, self._inner, self._outer = linked, steps[:, inside], steps[:, ~inside]
        system = self._inner.T @ self._inner + pull * sparse.eye_array(int(inside.sum()))
        self._solver = splu(system.tocsc(), "MMD_AT_PLUS_A")
        self._solving = Lock()
        self._rim = masks.widened(hole, 1.5) & source

    def __call__(self, values: Array, slopes: tuple[Array, Array] | None = None) -> Array:
        """A copy of (H, W, C) `values` with the hole replaced by the smoothest surface, or by the one whose
        steps to the right and downwards are nearest to `slopes`."""
        wanted = -(self._outer @ values[~self._hole])
        if slopes:
            wanted += self._weights[:, None] * _by_link(*slopes)[self._linked]
        mean = values[self._rim].mean(0) if self._rim.any() else values.mean((0, 1))
        result = values.copy()
        with self._solving:
            result[self._hole] = self._solver.solve(self._inner.T @ wanted + self._pull * mean)
        return result
