"""Sums of logarithms, in a fixed order."""

from typing import Any

import numpy as np

from mixcode import exact, kernel
from mixcode.models.arrays.v1.engine.mixer import rough_log2
from mixcode.models.arrays.v1.types import Floats


@kernel
def _total_log2(values: Floats, weights: Floats) -> float:
    total = 0.0
    for index in range(len(values)):
        total += exact.log2(values[index]) * weights[index]
    return total


@kernel
def length_of(number: Any) -> Any:
    """About the bits of a number, sign included."""
    return rough_log2(1.0 + 2.0 * abs(float(number)))


@kernel
def _total_length(residuals: Floats) -> float:
    total = 0.0
    for residual in residuals:
        total += length_of(residual)
    return total


def total_log2(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    weights = np.ones(values.size) if weights is None else weights.astype(np.float64)
    return _total_log2(values.astype(np.float64).ravel(), weights)


def mean_length(residuals: np.ndarray) -> float:
    return _total_length(residuals.astype(np.float64, copy=False).ravel()) / max(residuals.size, 1)
