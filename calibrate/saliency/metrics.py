"""The five saliency metrics, as defined by Bylinskii et al., "What do different evaluation metrics
tell us about saliency models?" (2019). Maps are (H, W); fixations are (N, 2) integer rows and columns.
"""

import numpy as np

from declutter_cam.arrays import Array

EPSILON = 2.2e-16


def _distribution(values: Array) -> Array:
    result: Array = values.astype(np.float64) / (values.sum(dtype=np.float64) + EPSILON)
    return result


def _standardised(values: Array) -> Array:
    centred = values.astype(np.float64) - values.mean(dtype=np.float64)
    result: Array = centred / (centred.std() + EPSILON)
    return result


def auc(predicted: Array, fixations: Array) -> float:
    """The chance that a fixated pixel outranks one that is not, ties counting half. 0.5 is chance."""
    fixated = np.zeros(predicted.shape, bool)
    fixated[fixations[:, 0], fixations[:, 1]] = True
    others, hits = np.sort(predicted[~fixated]), predicted[fixated]
    ranks = np.searchsorted(others, hits, "left") + np.searchsorted(others, hits, "right")
    return float(ranks.mean() / (2 * others.size))


def nss(predicted: Array, fixations: Array) -> float:
    """The mean of the standardised map at the fixations. 0 is chance."""
    return float(_standardised(predicted)[fixations[:, 0], fixations[:, 1]].mean())


def cc(predicted: Array, reference: Array) -> float:
    """Pearson's correlation."""
    return float((_standardised(predicted) * _standardised(reference)).mean())


def kl(predicted: Array, reference: Array) -> float:
    """The divergence of the prediction from the reference, in nats. Lower is better."""
    p, q = _distribution(predicted), _distribution(reference)
    return float((q * np.log(EPSILON + q / (p + EPSILON))).sum())


def sim(predicted: Array, reference: Array) -> float:
    """The overlap of the two distributions, from 0 to 1."""
    return float(np.minimum(_distribution(predicted), _distribution(reference)).sum())
