"""Bayesian linear regression as a sequential mixture, and as a two-part code under one prior."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mixcode import Channel
from mixcode.models.regression.planning.survey import choose_scaling
from mixcode.models.regression.v1.base import RegressionCode, checked_key
from mixcode.models.regression.v1.linear import BETA, WEIGHT_VARIANCE, code_mixture, code_two_part
from mixcode.models.regression.v1.perceptron import Floats, Integers


class BayesLinear(RegressionCode):
    """Codes each target by the posterior given the rows before it, so it sends no weights."""

    def two_part(self, key: int = 0) -> "TwoPartLinear":
        """The code that sends σ and the weights first, under the same prior."""
        return TwoPartLinear(self.inputs, self.accuracy, key)

    def _format(self) -> str:
        return "linear mixture"

    def _code_steps(self, channel: Channel, steps: Integers) -> None:
        code_mixture(channel, steps, self.design, choose_scaling(steps))


class TwoPartLinear(RegressionCode):
    """Sends ln σ and the weights, each dithered at its best step, and then the targets."""

    def __init__(self, inputs: ArrayLike, accuracy: float = 1, key: int = 0) -> None:
        super().__init__(inputs, accuracy)
        self.key = checked_key(key)

    def _format(self) -> str:
        return f"linear two-part {self.key}"

    def _code_steps(self, channel: Channel, steps: Integers) -> None:
        x, scaling, sigma = self.design, choose_scaling(steps), 1.0
        weights: Floats = np.zeros(len(x))
        if not channel.reading:  # the posterior's mode
            targets = scaling.standard(steps)
            weights = np.linalg.solve(x @ x.T + np.eye(len(x)) / WEIGHT_VARIANCE, x @ targets)
            squares = np.sum((weights @ x - targets) ** 2) + weights @ weights / WEIGHT_VARIANCE
            sigma = math.sqrt((squares + 2 * BETA) / (len(targets) + 2))
        code_two_part(channel, steps, x, self.key, (scaling, weights, sigma))
