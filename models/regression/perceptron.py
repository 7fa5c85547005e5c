"""A network's weights, with everything that the message says about them.

    f(x) = c + Σᵢ sᵢxᵢ + Σⱼ vⱼ tanh(Σᵢ Wⱼᵢxᵢ)

Weights are kept in one vector, in the order c, s, v, W. Column 0 of the inputs is all ones, so c
goes with s as the direct weights, and Wⱼ₀ is the bias of unit j.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
_Item = TypeVar("_Item", bound=np.generic)

OFFSET, SKIP, OUTPUT, INNER = range(4)  # the groups c, s, v and W
SPREADS = range(-10, 6)  # log₂ of a group's prior standard deviation
COARSENESSES = range(-8, 8)  # log₂ of the step of W over the step of the other weights
MAX_HIDDEN = 256


@lru_cache(maxsize=64)
def _groups(columns: int, hidden: int) -> Integers:
    return np.repeat(np.arange(4), [1, columns - 1, hidden, hidden * columns])


def mask_nats(ones: int, size: int) -> float:
    """The length of a mask under the Krichevsky–Trofimov code."""
    counts = math.lgamma(ones + 0.5) + math.lgamma(size - ones + 0.5)
    return math.lgamma(size + 1) + math.log(math.pi) - counts


@dataclass(frozen=True, eq=False)
class Perceptron:
    """One hidden layer beside direct weights. Weights that are not `live` are 0 and not sent."""

    columns: int
    weights: Floats
    live: Mask
    spreads: tuple[int, ...] = (0, 0, 0, 0)  # by group; that of c is fixed
    coarseness: int = 0

    @staticmethod
    def constant(columns: int, offset: float = 0.0) -> "Perceptron":
        live = np.arange(columns) == 0
        return Perceptron(columns, np.where(live, offset, 0.0), live)

    @property
    def hidden(self) -> int:
        return (len(self.weights) - self.columns) // (self.columns + 1)

    @property
    def groups(self) -> Integers:
        return _groups(self.columns, self.hidden)

    @property
    def priors(self) -> Floats:
        """The prior standard deviation of each weight."""
        return np.ldexp(1.0, self.spreads)[self.groups]

    def steps(self, base: float) -> Floats:
        """The accuracy to which each weight is sent; 0 for those that are not."""
        by_group = np.array([base, base, base, math.ldexp(base, self.coarseness)])
        return np.where(self.live, by_group[self.groups], 0.0)

    def split(
        self, values: NDArray[_Item]
    ) -> tuple[NDArray[_Item], NDArray[_Item], NDArray[_Item]]:
        """Views of one value per weight as (c and s, v, W)."""
        start, stop = self.columns, self.columns + self.hidden
        return values[:start], values[start:stop], values[stop:].reshape(-1, self.columns)

    def with_live_weights(self, values: Floats) -> "Perceptron":
        weights = np.zeros(len(self.live))
        weights[self.live] = values
        return replace(self, weights=weights)

    def with_unit(self, inner: Floats) -> "Perceptron":
        """One more unit, whose output weight is still 0."""
        at = self.columns + self.hidden
        weights = np.concatenate([self.weights[:at], [0.0], self.weights[at:], inner])
        live = np.concatenate([self.live[:at], [True], self.live[at:], inner != 0])
        return replace(self, weights=weights, live=live)

    def without_unit(self, unit: int) -> "Perceptron":
        _, output, inner = self.split(np.arange(len(self.live)))
        gone = [output[unit], *inner[unit]]
        return replace(self, weights=np.delete(self.weights, gone), live=np.delete(self.live, gone))

    def rearranged(self, columns: Integers) -> "Perceptron":
        """The same function of inputs whose column i is this one's `columns[i]`."""
        direct, output, inner = self.split(np.arange(len(self.live)))
        places = np.concatenate([direct[columns], output, inner[:, columns].ravel()])
        return replace(self, weights=self.weights[places], live=self.live[places])

    def side_nats(self) -> float:
        """The length of the size, the masks, the spreads and the coarseness."""
        _, skips, outputs, inners = np.bincount(self.groups[self.live], minlength=4).tolist()
        size_bits = 2 * (self.hidden + 1).bit_length() - 1
        index_bits = 4 * ((skips > 0) + (outputs > 0) + 2 * (inners > 0))
        masks = mask_nats(skips, self.columns - 1) + mask_nats(inners, self.hidden * self.columns)
        return float((size_bits + index_bits) * math.log(2) + masks)
