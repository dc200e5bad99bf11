"""Muon (Jordan et al. 2024) for convolutional networks. It reaches a loss in far fewer steps than Adam,
which is what makes training on a CPU bearable. torch's own takes only matrices, and works in bfloat16.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


class Muon:
    """Muon for the hidden weights and Adam for the rest, with a warm-up and a final linear decay."""

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float, steps: int) -> None:
        everything = [each for each in parameters if each.requires_grad]
        self._momenta = {
            each: torch.zeros_like(each) for each in everything if each.ndim > 1 and min(each.shape[:2]) > 8
        }
        self._adam = torch.optim.Adam([each for each in everything if each not in self._momenta], rate)
        self._rate, self._steps, self._taken = rate, steps, 0

    def descend(self, loss: Tensor) -> None:
        loss.backward()
        self._taken += 1
        rate = self._rate * max(min(self._taken / 50, 1, 2 * (1 - self._taken / self._steps)), 0.02)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self._adam.zero_grad()
        with torch.no_grad():
            for weight, momentum in self._momenta.items():
                if weight.grad is not None:
                    step = weight.grad.lerp(momentum.lerp_(weight.grad, 0.05), 0.95).flatten(1)
                    weight -= rate * 0.2 * max(step.shape) ** 0.5 * _orthogonal(step).view_as(weight)
                    weight.grad = None
