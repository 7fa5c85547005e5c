"""Bayesian linear regression as a sequential mixture, and as a two-part code under the same prior.

The prior is σ² ~ InvGamma(1, 0.1) and w ~ N(0, 4σ²I), on standardised inputs and targets.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

import mixcode
from mixcode import Channel, exact
from mixcode.models import Gaussian, StudentT
from mixcode.models.regression.message import (
    checked_key,
    dither,
    exact_exp,
    exact_sum,
    send_weights,
)
from mixcode.models.regression.noise import LN2
from mixcode.models.regression.perceptron import Floats, Integers
from mixcode.models.regression.units import Frame, RegressionCode

_BETA = 0.1
_WEIGHT_VARIANCE = 4.0  # in units of σ²
_SLICE_WORK = 1 << 24  # multiplications in one compiled call


@mixcode.native(boundscheck=False)
class _Posterior:
    """The normal–inverse-gamma posterior after the rows so far."""

    def __init__(self, inputs: Floats, unit: float) -> None:
        columns = inputs.shape[1]
        self.inputs, self.unit = inputs, unit
        self.weights, self.gain = np.zeros(columns), np.zeros(columns)
        self.covariance = _WEIGHT_VARIANCE * np.eye(columns)
        self.alpha, self.beta = 1.0, _BETA

    def code_rows(self, channel: Channel, steps: Integers, start: int, stop: int) -> None:
        for row in range(start, stop):
            centre, inflation = self.project(row)
            scale = math.sqrt(inflation * self.beta / self.alpha)
            predictive = StudentT(2 * self.alpha, centre * self.unit, scale * self.unit)
            steps[row] = channel.code(predictive, steps[row])
            self.learn(steps[row] / self.unit - centre, inflation)

    def project(self, row: int) -> tuple[float, float]:
        """The predicted target, and the factor by which doubt about w widens its variance."""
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


def _sent_frame(channel: Channel, steps: Integers) -> Frame:
    return (Frame() if channel.reading else Frame.around(steps)).sent(channel)


class BayesLinear(RegressionCode):
    """Codes each target by the posterior given the rows before it, so it sends no weights."""

    def two_part(self, key: int = 0) -> "TwoPartLinear":
        """The code that sends σ and the weights first, under the same prior."""
        return TwoPartLinear(self.inputs, self.accuracy, key)

    def _format(self) -> str:
        return "linear mixture"

    def _code_steps(self, channel: Channel, steps: Integers) -> None:
        frame = _sent_frame(channel, steps)
        inputs = np.ascontiguousarray(self.rows.values.T)
        posterior = mixcode.compiled(_Posterior(inputs, float(1 << frame.exponent)))
        steps -= frame.origin
        stride = max(_SLICE_WORK // (inputs.shape[1] ** 2 + 100), 1)
        for start in range(0, len(steps), stride):
            posterior.code_rows(channel, steps, start, min(start + stride, len(steps)))
        steps += frame.origin


class TwoPartLinear(RegressionCode):
    """Sends ln σ and the weights, each dithered at its best step, and then the targets."""

    def __init__(self, inputs: ArrayLike, accuracy: float = 1, key: int = 0) -> None:
        super().__init__(inputs, accuracy)
        self.key = checked_key(key)

    def _format(self) -> str:
        return f"linear two-part {self.key}"

    def _code_steps(self, channel: Channel, steps: Integers) -> None:
        frame, rows = _sent_frame(channel, steps), self.rows
        columns, count = rows.values.shape
        weights, sigma = (np.zeros(columns), 1.0) if channel.reading else self._best(frame, steps)
        shifts = dither(self.key, 0, columns + 1)
        sigma = _send_sigma(channel, sigma, count, float(shifts[0]))
        # A standardised column's squares sum to the number of rows, unless it was constant.
        information = count * rows.values.any(axis=1) + 1 / _WEIGHT_VARIANCE
        priors = np.full(columns, sigma * math.sqrt(_WEIGHT_VARIANCE))
        weights = send_weights(
            channel, weights, priors, sigma * np.sqrt(12 / information), shifts[1:]
        )
        unit = float(1 << frame.exponent)
        distribution = Gaussian(exact_sum(weights, rows) * unit, sigma * unit)
        steps[:] = distribution.code(channel, steps - frame.origin) + frame.origin

    def _best(self, frame: Frame, steps: Integers) -> tuple[Floats, float]:
        x, targets = self.rows.values, frame.standard(steps)
        weights = np.linalg.solve(x @ x.T + np.eye(len(x)) / _WEIGHT_VARIANCE, x @ targets)
        squares = np.sum((weights @ x - targets) ** 2) + weights @ weights / _WEIGHT_VARIANCE
        return weights, math.sqrt((squares + 2 * _BETA) / (len(targets) + 2))


def _send_sigma(channel: Channel, sigma: float, count: int, shift: float) -> float:
    """Send ln σ in cells of width √(6/n), from 2**-12 to 2**12, each with its prior mass."""
    width = math.sqrt(6 / count)
    half = math.ceil(12 * LN2 / width)
    edges = (np.arange(-half, half + 2) + (shift - 0.5)) * width
    below = exact_exp(np.maximum(-_BETA * exact_exp(-2 * edges), -700))  # the prior's CDF
    cell = min(max(round(math.log(sigma) / width - shift) + half, 0), 2 * half)
    cell = int(channel.code(np.maximum(np.diff(below), 1e-300), cell, "hyperparameters"))
    return float(exact.exp((cell - half + shift) * width))
