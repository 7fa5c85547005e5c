"""Weights over experts that can follow a change of leader."""

import math

import numpy as np
from numpy.typing import NDArray

from mixcode import native


@native(boundscheck=False)
class Switcher:
    """Each row moves the weights half way to their posterior, and a little back to the prior."""

    def __init__(self, prior: NDArray[np.float64]) -> None:
        self.prior = prior / math.fsum(prior.tolist())
        self.weights, self.chances = self.prior.copy(), np.zeros(len(prior))
        self.rows = 0

    def update(self) -> float:
        """From the `chances` that each gave to what came. Gives their mean by the old weights."""
        total, self.rows = 0.0, self.rows + 1
        for index in range(len(self.weights)):
            total += self.weights[index] * self.chances[index]
        share = 0.5 / (self.rows + 1)
        for index in range(len(self.weights)):
            moved = self.weights[index] * (0.5 + 0.5 * self.chances[index] / total)
            self.weights[index] = moved * (1 - share) + self.prior[index] * share
        return total
