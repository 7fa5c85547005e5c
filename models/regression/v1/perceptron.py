"""A network's weights, with everything that the message says about them.

    f(x) = c + Σᵢ sᵢxᵢ + Σⱼ vⱼ tanh(Σᵢ Wⱼᵢxᵢ)

Weights are kept in one vector, in the order c, s, v, W. Column 0 of the inputs is all ones, so c
goes with s as the direct weights, and Wⱼ₀ is the bias of unit j.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import exact, kernel

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

OFFSET, SKIP, OUTPUT, INNER = range(4)  # the groups c, s, v and W
LOG_PRIORS = range(-10, 6)  # log₂ of a group's prior standard deviation
INNER_SHIFTS = range(-8, 8)  # log₂ of the step of W over the step of the other weights
MAX_HIDDEN = 256


@lru_cache(maxsize=64)
def _groups(columns: int, hidden: int) -> Integers:
    return np.repeat(np.arange(4), [1, columns - 1, hidden, hidden * columns])


@dataclass(frozen=True, eq=False)
class Perceptron:
    """One hidden layer beside direct weights. Weights that are not `live` are 0 and not sent."""

    columns: int
    weights: Floats
    live: Mask
    log_priors: tuple[int, ...] = (0, 0, 0, 0)  # by group; that of c is fixed
    inner_shift: int = 0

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
    def optional(self) -> Mask:
        """The weights that may be dropped."""
        return np.asarray((self.groups == SKIP) | (self.groups == INNER))

    @property
    def priors(self) -> Floats:
        """The prior standard deviation of each weight."""
        return np.ldexp(1.0, self.log_priors)[self.groups]

    def steps(self, base: float) -> Floats:
        """The accuracy to which each weight is sent; 0 for those that are not."""
        by_group = np.array([base, base, base, math.ldexp(base, self.inner_shift)])
        return np.where(self.live, by_group[self.groups], 0.0)

    def round_off(self, base: float) -> Floats:
        """The variance that rounding with dither adds to each weight."""
        return self.steps(base) ** 2 / 12

    def split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Views of one value per weight as (c and s, v, W)."""
        start, stop = self.columns, self.columns + self.hidden
        return values[:start], values[start:stop], values[stop:].reshape(-1, self.columns)

    def with_live_weights(self, values: Floats) -> "Perceptron":
        weights = np.zeros(len(self.live))
        weights[self.live] = values
        return replace(self, weights=weights)

    def picked(self, places: Integers) -> "Perceptron":
        return replace(self, weights=self.weights[places], live=self.live[places])


@kernel
def _tanh_in_place(values: Floats) -> None:
    for index in range(len(values)):
        values[index] = exact.tanh(values[index])


@kernel
def _exp_in_place(values: Floats) -> None:
    for index in range(len(values)):
        values[index] = exact.exp(values[index])


def exact_exp(values: Floats) -> Floats:
    result = np.array(values, np.float64)
    _exp_in_place(result)
    return result


def exact_sum(weights: Floats, design: Floats) -> Floats:
    """Σᵢ weightᵢ·xᵢ for each row, added in the order of the columns."""
    total = np.zeros(design.shape[1])
    for column in np.flatnonzero(weights):
        total += weights[column] * design[column]
    return total


def exact_outputs(net: Perceptron, design: Floats) -> Floats:
    """The same bits on every CPU, as are those of `exact_exp` and `exact_sum`."""
    direct, output, inner = net.split(net.weights)
    total = exact_sum(direct, design)
    for weight, unit in zip(output, inner, strict=True):
        activity = exact_sum(unit, design)
        _tanh_in_place(activity)
        total += weight * activity
    return total
