"""The distribution of the targets about the network's output, and the grid of its scale."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixcode import exact
from mixcode.models.distributions.v1.continuous import Gaussian, StudentT
from mixcode.models.regression.v1.perceptron import Floats

# Degrees of freedom of Student's t, by index. Index 0 is the Gaussian.
TAILS = (math.inf, 20.0, 12.0, 8.0, 6.0, 4.0, 3.0, 2.0, 1.0)
LN2 = 0.6931471805599453
MAX_LOG_SCALE = 20.0  # the scale network's output is clipped to ± this


@dataclass(frozen=True)
class Noise:
    """Noise for `count` targets that lie on a grid of 2**-exponent."""

    count: int
    exponent: int
    level: int = 0
    tail: int = 0

    @property
    def accuracy(self) -> float:
        return math.ldexp(1.0, -self.exponent)

    @property
    def level_step(self) -> float:
        """The step in ln σ at which a finer one would cost more than it saves."""
        return math.sqrt(6 / self.count)

    @property
    def levels(self) -> int:
        """How many levels there are: σ runs from 2 down to a 32nd of the accuracy."""
        return math.ceil((self.exponent + 6) * LN2 / self.level_step) + 1

    @cached_property
    def sigma(self) -> float:
        return 2 * float(exact.exp(-self.level * self.level_step))

    @property
    def dof(self) -> float:
        return TAILS[self.tail]

    @property
    def rounding_variance(self) -> float:
        """What rounding the targets to their grid adds to their variance."""
        return self.accuracy * self.accuracy / 12

    @property
    def inefficiency(self) -> float:
        """How many rows tell as much about the mean as one Gaussian row of the same scale."""
        return 1 + 2 / (self.dof + 1)

    @property
    def mean_step(self) -> float:
        """The best accuracy, √(12 / Fisher information), for an offset of the mean."""
        return self.sigma * math.sqrt(12 / self.count * self.inefficiency)

    @property
    def scale_step(self) -> float:
        """The best accuracy for an offset of ln σ."""
        return self.level_step * math.sqrt(1 + 3 / self.dof)

    def variances(self, factors: Floats | None) -> Floats:
        """The squared scale of each row, given the exponential of the scale network's output."""
        sigma = self.sigma
        if factors is None:
            return np.array([sigma * sigma])
        return sigma * sigma * factors * factors + self.rounding_variance

    def unrounded_scales(self, variances: Floats) -> Floats:
        """The scales to code with. Taking the probability of a bin adds the rounding back."""
        unrounded: Floats = np.maximum(variances - self.rounding_variance, variances / 4)
        return np.sqrt(unrounded)

    def distribution(
        self, means: Floats, scales: Floats, accuracy: float = 1
    ) -> Gaussian | StudentT:
        if self.tail:
            return StudentT(self.dof, means, scales, accuracy)
        return Gaussian(means, scales, accuracy)
