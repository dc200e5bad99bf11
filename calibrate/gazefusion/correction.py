"""The paper's correction of a drawn map (section 5.1).

A real picture with a like prompt has a map that suits the subject. That map is moved, turned and scaled
to lie as near to the user's as it can.
"""

import math
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import torch
import transformers
from pydantic import TypeAdapter
from scipy.optimize import least_squares
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer

from calibrate.gazefusion import models
from declutter_cam.arrays import Array, size_of
from declutter_cam.spots import Spot, Spots

LIBRARY = Path(__file__).parent / "library.json"
SHELF = TypeAdapter(dict[str, Spots])
"""The library: each photo's name, with its caption as the spots' `reference`."""
MOST_SCALED = 2.5


def _embed(sentences: list[str]) -> Tensor:
    transformers.logging.disable_progress_bar()
    folder = models.locate(models.SENTENCES, models.ENCODER)
    tokens = AutoTokenizer.from_pretrained(folder)(
        sentences, padding=True, truncation=True, return_tensors="pt"
    )
    with torch.no_grad():
        states = AutoModel.from_pretrained(folder)(**tokens).last_hidden_state
    return F.normalize((states * tokens.attention_mask[..., None]).sum(1))


@cache
def nearest(prompt: str) -> Spots:
    entries = list(SHELF.validate_json(LIBRARY.read_bytes()).values())
    embedded = _embed([prompt, *(entry.reference or "" for entry in entries)])
    return entries[int((embedded[1:] @ embedded[0]).argmax())]


def _spot(weight: float, mean: Array, covariance: Array) -> Spot:
    return Spot(weight=weight, mean=np.clip(mean, -1, 2).tolist(), covariance=covariance.tolist())


def as_spots(attention: Array, count: int = 5) -> Spots:
    """A Gaussian mixture fitted to a map by expectation maximisation."""
    points = np.dstack(np.meshgrid(*((np.arange(side) + 0.5) / side for side in size_of(attention)))).reshape(
        -1, 2
    )
    mass, left = attention.ravel() / attention.sum(), attention.ravel().copy()
    claims = []
    for _ in range(count):  # Each spot starts on the highest peak that the earlier ones leave.
        claims.append(np.exp(-np.square(points - points[left.argmax()]).sum(1) / (2 * 0.1**2)))
        left *= 1 - claims[-1]
    for _ in range(40):
        shares = mass * (claims / (np.sum(claims, 0) + 1e-300)) + 1e-300
        claims, spots = [], []
        for share in shares:
            mean = share @ points / share.sum()
            covariance = np.cov(points.T, aweights=share / share.sum(), bias=True) + 1e-4 * np.eye(2)
            spots.append((share.sum() / math.sqrt(np.linalg.det(covariance)), mean, covariance))
            offsets = points - mean
            claims.append(
                spots[-1][0] * np.exp(-0.5 * (offsets @ np.linalg.inv(covariance) * offsets).sum(1))
            )
    top = max(height for height, _, _ in spots)
    return Spots(spots=tuple(_spot(height / top, *shape) for height, *shape in spots if height > 0.02 * top))


def fit(reference: Spots, drawn: Array) -> Spots:
    """`reference` under the translation, rotation and scaling that bring it nearest to `drawn`."""
    size, target = size_of(drawn), drawn / np.linalg.norm(drawn)
    centre = np.array(as_spots(reference.render(size), 1).spots[0].mean)

    def moved(values: Array) -> Spots:
        cos, sin = math.cos(values[2]), math.sin(values[2])
        matrix = np.array([[cos, -sin], [sin, cos]]) * np.exp(values[3:])
        spots = (
            _spot(
                each.weight, matrix @ (each.mean - centre) + values[:2], matrix @ each.covariance @ matrix.T
            )
            for each in reference.spots
        )
        return reference.replace(spots=tuple(spots))

    def error(values: Array) -> Array:
        rendered = moved(values).render(size)
        result: Array = (rendered / (np.linalg.norm(rendered) + 1e-12) - target).ravel()
        return result

    # The error has many hollows. Try each of the reference's spots on each drawn one, turned and scaled.
    limit, places = math.log(MOST_SCALED), (*as_spots(drawn, 1).spots, *as_spots(drawn, 2).spots)
    starts = []
    for angle, scale in product(np.arange(8) * math.pi / 4, (-0.6, 0, 0.6)):
        turned = moved(np.array([0, 0, angle, scale, scale]))
        for place, own in product(places, [(0, 0), *(spot.mean for spot in turned.spots[:3])]):
            starts.append(np.array([*np.clip(np.subtract(place.mean, own), -0.5, 1.5), angle, scale, scale]))
    starts.sort(key=lambda start: float(np.square(error(start)).sum()))
    bounds = ([-0.5, -0.5, -np.inf, -limit, -limit], [1.5, 1.5, np.inf, limit, limit])
    tries = (least_squares(error, start, bounds=bounds, max_nfev=30) for start in starts[:5])
    return moved(min(tries, key=lambda result: result.cost).x)
