"""Choosing the targets' location and scale."""

import math

import numpy as np

from mixcode.models.regression.v1.perceptron import Integers
from mixcode.models.regression.v1.units import TargetScaling


def choose_scaling(steps: Integers) -> TargetScaling:
    """A scaling for the bulk of the targets: a stray value far outside does not stretch it."""
    low, high = (
        np.quantile(steps, 0.02, method="higher"),
        np.quantile(steps, 0.98, method="lower"),
    )
    reach = 5.0 * (high - low)
    bulk = np.clip(steps, low - reach, high + reach) if reach > 0 else steps
    exponent = round(math.log2(max(float(bulk.std()), 1)))
    return TargetScaling(exponent, round(math.ldexp(float(bulk.mean()), -exponent)))
