"""What a writer finds before it fits: the targets' scale, an order of the inputs, and images."""

import math

import numpy as np

from mixcode.models.regression.v1.base import TargetScaling
from mixcode.models.regression.v1.learning.inputs import Picture
from mixcode.models.regression.v1.message import Hypothesis
from mixcode.models.regression.v1.perceptron import Floats, Integers, Perceptron

_SHORTEST = 5  # pixels on a side
_SAMPLE = 256  # rows


def choose_scaling(steps: Integers) -> TargetScaling:
    """A scaling for the bulk of the targets: a stray value far outside does not stretch it."""
    low = np.quantile(steps, 0.02, method="higher")
    high = np.quantile(steps, 0.98, method="lower")
    reach = 5.0 * (high - low)
    bulk = np.clip(steps, low - reach, high + reach) if reach > 0 else steps
    exponent = round(math.log2(max(float(bulk.std()), 1)))
    return TargetScaling(exponent, round(math.ldexp(float(bulk.mean()), -exponent)))


def order_by_content(design: Floats) -> Integers:
    """For the search, whose random starts and sums depend on an order. The ones stay first. High
    bytes lead, so that a change of units does not change the order."""
    inputs = range(1, len(design))
    return np.array([0, *sorted(inputs, key=lambda i: design[i].astype(">f8").tobytes())])


def rearranged(hypothesis: Hypothesis, columns: Integers) -> Hypothesis:
    scale = hypothesis.scale and _rearranged(hypothesis.scale, columns)
    return Hypothesis(_rearranged(hypothesis.mean, columns), hypothesis.noise, scale)


def _rearranged(net: Perceptron, columns: Integers) -> Perceptron:
    """The same function of inputs whose column i is this one's `columns[i]`."""
    direct, output, inner = net.split(np.arange(len(net.live)))
    return net.picked(np.concatenate([direct[columns], output, inner[:, columns].ravel()]))


def find_picture(inputs: Floats) -> Picture:
    """In an image, an input is like its neighbour, and like the one a whole line on."""
    columns, sample = inputs.shape[1], inputs[:: len(inputs) // _SAMPLE + 1]
    lines = [n for n in range(_SHORTEST, columns // _SHORTEST + 1) if not columns % n]
    sample = sample / max(np.abs(sample).max(initial=0), 1e-300)
    spans = np.sort(np.ptp(sample, axis=0))
    if not lines or not 0 < spans[-1] < 2 * spans[columns // 2]:
        return Picture()
    sample = sample - sample.mean(axis=0)

    def gap(lag: int) -> float:
        return float(np.mean((sample[:, lag:] - sample[:, :-lag]) ** 2))

    line, pixel = min(lines, key=gap), min(1, 3, 4, key=gap)
    aside = min(gap(line - 2 * pixel), gap(line + 2 * pixel)) if line > 2 * pixel else 0
    alike = gap(line) < 0.85 * aside and max(gap(line), gap(pixel)) < 1.6 * np.mean(sample**2)
    return Picture(line, pixel) if alike else Picture()
