"""Sums and functions of arrays that give the same bits on every CPU."""

import numpy as np

import mixcode
from mixcode import exact
from mixcode.models.regression.v1.perceptron import Floats, Perceptron


@mixcode.kernel
def _tanh_in_place(values: Floats) -> None:
    for index in range(len(values)):
        values[index] = exact.tanh(values[index])


@mixcode.kernel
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
    direct, output, inner = net.split(net.weights)
    total = exact_sum(direct, design)
    for weight, unit in zip(output, inner, strict=True):
        activity = exact_sum(unit, design)
        _tanh_in_place(activity)
        total += weight * activity
    return total
