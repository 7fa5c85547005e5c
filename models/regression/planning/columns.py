"""An order of the input columns for the search, whose random starts and sums depend on one."""

from dataclasses import replace

import numpy as np

from mixcode.models.regression.v1.message import Hypothesis
from mixcode.models.regression.v1.perceptron import Floats, Integers, Perceptron


def order_by_content(design: Floats) -> Integers:
    """The ones stay first. High bytes lead, so that a change of units does not change the order."""
    inputs = range(1, len(design))
    return np.array([0, *sorted(inputs, key=lambda i: design[i].astype(">f8").tobytes())])


def rearranged(hypothesis: Hypothesis, columns: Integers) -> Hypothesis:
    scale = hypothesis.scale and _rearranged(hypothesis.scale, columns)
    return Hypothesis(_rearranged(hypothesis.mean, columns), hypothesis.noise, scale)


def _rearranged(net: Perceptron, columns: Integers) -> Perceptron:
    """The same function of inputs whose column i is this one's `columns[i]`."""
    direct, output, inner = net.split(np.arange(len(net.live)))
    places = np.concatenate([direct[columns], output, inner[:, columns].ravel()])
    return replace(net, weights=net.weights[places], live=net.live[places])
