"""The two codes of Bayesian linear regression. The prior is σ² ~ InvGamma(1, 0.1) and w ~ N(0,
4σ²I), on standardised inputs and targets."""

import math

import numpy as np

import mixcode
from mixcode import Channel, exact
from mixcode.models.distributions.v1.continuous import Gaussian, StudentT
from mixcode.models.regression.v1.base import TargetScaling
from mixcode.models.regression.v1.message import dither, send_weights
from mixcode.models.regression.v1.noise import LN2
from mixcode.models.regression.v1.perceptron import Floats, Integers, exact_exp, exact_sum
from mixcode.plugin import pieces

BETA = 0.1
WEIGHT_VARIANCE = 4.0  # in units of σ²
_SLICE_WORK = 1 << 24  # multiplications in one compiled call

Fit = tuple[TargetScaling, Floats, float]  # with the weights and σ; a reader passes blanks


@mixcode.native(boundscheck=False)
class Posterior:
    """The normal–inverse-gamma posterior after the rows so far."""

    def __init__(self, inputs: Floats, unit: float) -> None:
        columns = inputs.shape[1]
        self.inputs, self.unit = inputs, unit
        self.weights, self.gain = np.zeros(columns), np.zeros(columns)
        self.covariance = WEIGHT_VARIANCE * np.eye(columns)
        self.alpha, self.beta = 1.0, BETA

    def code_rows(self, channel: Channel, steps: Integers, start: int, stop: int) -> None:
        for row in range(start, stop):
            centre, inflation = self.project(row)
            scale = math.sqrt(inflation * self.beta / self.alpha)
            predictive = StudentT(2 * self.alpha, centre * self.unit, scale * self.unit)
            steps[row] = channel.code(predictive, steps[row])
            self.learn(steps[row] / self.unit - centre, inflation)

    def project(self, row: int) -> tuple[float, float]:
        """The predicted target, and the factor by which uncertainty in w widens its variance."""
        centre, inflation = 0.0, 1.0
        for i in range(len(self.weights)):
            gain = 0.0
            for j in range(len(self.weights)):
                gain += self.covariance[i, j] * self.inputs[row, j]
            self.gain[i] = gain
            centre += self.weights[i] * self.inputs[row, i]
            inflation += gain * self.inputs[row, i]
        return centre, max(inflation, 1.0)

    def learn(self, residual: float, inflation: float) -> None:
        shrink = 1 / inflation
        for i in range(len(self.weights)):
            self.weights[i] += self.gain[i] * residual * shrink
            for j in range(len(self.weights)):
                self.covariance[i, j] -= self.gain[i] * self.gain[j] * shrink
        self.alpha += 0.5
        self.beta += residual * residual * shrink / 2


def code_mixture(channel: Channel, steps: Integers, design: Floats, scaling: TargetScaling) -> None:
    """Each target by the Student t that the rows before it predict."""
    scaling = scaling.sent(channel)
    inputs = np.ascontiguousarray(design.T)
    posterior = mixcode.compiled(Posterior(inputs, float(1 << scaling.exponent)))
    steps -= scaling.origin
    for rows in pieces(len(steps), max(_SLICE_WORK // (len(design) ** 2 + 100), 1)):
        posterior.code_rows(channel, steps, rows.start, rows.stop)
    steps += scaling.origin


def code_two_part(channel: Channel, steps: Integers, design: Floats, key: int, fit: Fit) -> None:
    scaling, weights, sigma = fit
    scaling, (columns, count) = scaling.sent(channel), design.shape
    shifts = dither(key, 0, columns + 1)
    sigma = _send_sigma(channel, sigma, count, float(shifts[0]))
    # A standardised column's squares sum to the number of rows, unless it was constant.
    information = count * design.any(axis=1) + 1 / WEIGHT_VARIANCE
    priors = np.full(columns, sigma * math.sqrt(WEIGHT_VARIANCE))
    weights = send_weights(channel, weights, priors, sigma * np.sqrt(12 / information), shifts[1:])
    unit = float(1 << scaling.exponent)
    distribution = Gaussian(exact_sum(weights, design) * unit, sigma * unit)
    steps[:] = distribution.code(channel, steps - scaling.origin) + scaling.origin


def _send_sigma(channel: Channel, sigma: float, count: int, shift: float) -> float:
    """Send ln σ in cells of width √(6/n), from 2**-12 to 2**12, each with its prior mass."""
    width = math.sqrt(6 / count)
    half = math.ceil(12 * LN2 / width)
    edges = (np.arange(-half, half + 2) + (shift - 0.5)) * width
    below = exact_exp(np.maximum(-BETA * exact_exp(-2 * edges), -700))  # the prior's CDF
    cell = min(max(round(math.log(sigma) / width - shift) + half, 0), 2 * half)
    cell = int(channel.code(np.maximum(np.diff(below), 1e-300), cell, "hyperparameters"))
    return float(exact.exp((cell - half + shift) * width))
