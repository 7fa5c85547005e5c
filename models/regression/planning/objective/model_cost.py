"""The expected length of a network by itself, in nats."""

import math

import numpy as np

from mixcode.models.regression.v1.perceptron import Floats, Perceptron


def weight_nats(weights: Floats, priors: Floats, steps: Floats) -> Floats:
    """The mean length of each weight, sent with dither at its step under a Gaussian prior."""
    squares = (weights**2 + steps**2 / 12) / priors**2
    return np.log(math.sqrt(2 * math.pi) * priors / steps) + squares / 2


def model_nats(net: Perceptron, step: float) -> float:
    """The mean length of a network: its side information and its weights."""
    live = net.live
    weights = weight_nats(net.weights[live], net.priors[live], net.steps(step)[live])
    return _side_nats(net) + float(weights.sum())


def _side_nats(net: Perceptron) -> float:
    """The length of the size, the masks, the priors and the step of W."""
    _, skips, outputs, inners = np.bincount(net.groups[net.live], minlength=4).tolist()
    size_bits = 2 * (net.hidden + 1).bit_length() - 1
    index_bits = 4 * ((skips > 0) + (outputs > 0) + 2 * (inners > 0))
    masks = _mask_nats(skips, net.columns - 1) + _mask_nats(inners, net.hidden * net.columns)
    return float((size_bits + index_bits) * math.log(2) + masks)


def _mask_nats(ones: int, size: int) -> float:
    """The length of a mask under the Krichevsky–Trofimov code."""
    counts = math.lgamma(ones + 0.5) + math.lgamma(size - ones + 0.5)
    return math.lgamma(size + 1) + math.log(math.pi) - counts
