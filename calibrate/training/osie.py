"""The OSIE data set (Xu et al. 2014): photos with eye fixations and mouse tracks."""

import csv
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.io import loadmat

from calibrate.saliency import metrics
from calibrate.saliency.model import SaliencyModel
from declutter_cam.arrays import Array

TRAINING = range(1001, 1541)
HELD_OUT = range(1541, 1601)
SHAPE = (600, 800)
SIGMA = 24


def density(points: Array) -> Array:
    """(N, 2) rows and columns to a blurred map that sums to 1."""
    counts = np.zeros(SHAPE, np.float32)
    np.add.at(counts, tuple(np.clip(points, 0, np.array(SHAPE) - 1).T), 1)
    blurred: Array = cv2.GaussianBlur(counts, (0, 0), SIGMA, borderType=cv2.BORDER_CONSTANT)
    blurred /= blurred.sum()
    return blurred


class Osie:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._fixations: dict[str, list[tuple[float, float]]] = defaultdict(list)
        with (folder / "fixations.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                self._fixations[row["image"]].append((float(row["y"]), float(row["x"])))

    def image(self, number: int) -> Array:
        return np.array(Image.open(self.folder / "images" / f"{number}.jpg").convert("RGB"))

    def fixations(self, number: int) -> Array:
        return np.asarray(np.clip(self._fixations[f"{number}.jpg"], 0, np.array(SHAPE) - 1), int)

    def target(self, number: int) -> Array:
        """What the models learn: the eye density, steadied by the far more numerous mouse samples."""
        mouse = loadmat(self.folder / "mouse" / f"{number}.mat", simplify_cells=True)["fixations"]["coord"]
        return 0.7 * density(self.fixations(number)) + 0.3 * density(mouse.astype(int) - 1)

    def evaluate(self, model: SaliencyModel, numbers: range = HELD_OUT) -> dict[str, float]:
        """The five metrics against eye fixations, averaged over the photos."""
        rows = []
        for number in numbers:
            predicted, fixations = model.predict(self.image(number)), self.fixations(number)
            reference = density(fixations)
            rows.append(
                [metric(predicted, fixations) for metric in (metrics.auc, metrics.nss)]
                + [metric(predicted, reference) for metric in (metrics.cc, metrics.kl, metrics.sim)]
            )
        return dict(zip(("AUC", "NSS", "CC", "KL", "SIM"), np.mean(rows, 0).round(3).tolist(), strict=True))
