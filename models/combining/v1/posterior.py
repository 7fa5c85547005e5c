"""Weights over models that never underflow, and how they change."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import exact, kernel, lanes, native
from mixcode.models.distributions.v1.base import frozen
from mixcode.models.distributions.v1.blend import add_probabilities

_LEVEL_BITS = 256
_LEVEL = 2.0**-_LEVEL_BITS


@native(boundscheck=False)
class Posterior:
    """Model i's weight is `masses[i] * 2**(-256 * levels[i])`, with a mass from 2**-256 to 1, so a
    model that is far behind can come back. A model that is ruled out has an infinite level.

    The lowest level is 0. In `factors`, all that are two or more levels behind count as two:
    nothing, but not zero.
    """

    def __init__(self, prior: NDArray[np.float64]) -> None:
        fractions, exponents = np.frexp(prior)
        levels, rest = np.divmod(exponents[fractions > 0].max() - exponents, _LEVEL_BITS)
        self.first_masses = frozen(np.where(fractions > 0, np.ldexp(fractions, -rest), 1.0))
        self.first_levels = frozen(np.where(fractions > 0, levels, math.inf))
        self.masses, self.levels = self.first_masses.copy(), self.first_levels.copy()
        self.factors = np.array([_factor(level) for level in self.levels.tolist()])
        self.moved = False

    def weight(self, index: int) -> Any:
        return self.masses[index] * self.factors[index]

    def bits(self, index: int) -> Any:
        """−log2 of the weight."""
        return _LEVEL_BITS * self.levels[index] - exact.log2(self.masses[index])

    def total_bits(self) -> float:
        total = math.inf
        for index in range(len(self.masses)):
            total = add_probabilities(total, self.bits(index))
        return total

    def total(self) -> float:
        total = 0.0
        for index in range(len(self.masses)):
            total += self.weight(index)
        return total

    def multiply(self, index: int, chance: float) -> None:
        """For a chance of at least 2**-256."""
        self.masses[index] = mass = self.masses[index] * chance
        if lanes.rarely(mass < _LEVEL):
            self.moved = True

    def penalise(self, index: int, bits: float) -> None:
        """Multiply one weight by 2**−bits."""
        whole = lanes.floor(bits / _LEVEL_BITS)
        self.levels[index] += whole
        self.moved = True
        if bits < math.inf:
            self.masses[index] *= exact.exp2(whole * _LEVEL_BITS - bits)

    def settle(self) -> None:
        """Call this once every model's weight has been multiplied."""
        if not lanes.rarely(self.moved):
            return
        lowest = math.inf
        for index in range(len(self.masses)):
            while self.masses[index] < _LEVEL:
                self.masses[index] /= _LEVEL
                self.levels[index] += 1
            lowest = min(lowest, self.levels[index])
        for index in range(len(self.masses)):
            if lowest == math.inf:  # all ruled out, which an outer model may survive
                self.masses[index] = self.first_masses[index]
                self.levels[index] = self.first_levels[index]
            else:
                self.levels[index] -= lowest
            self.factors[index] = _factor(self.levels[index])
        self.moved = False

    def write_probabilities(self, probabilities: NDArray[np.float64]) -> None:
        total = self.total_bits()
        for index in range(len(probabilities)):
            probabilities[index] = exact.exp2(total - self.bits(index))


@kernel
def _factor(level: float) -> float:
    if level < 2:
        return _LEVEL if level else 1.0
    return _LEVEL * _LEVEL if level < math.inf else 0.0


@native(boundscheck=False)
class SharingPosterior(Posterior):
    """After each symbol, a share of all weight is dealt out afresh by the prior."""

    _level = Posterior.settle  # compiled code has no `super`

    def __init__(self, prior: NDArray[np.float64], rate: float) -> None:
        super().__init__(prior)
        self.prior = self.masses * self.factors / math.fsum(self.masses * self.factors)
        self.rate, self.seen = rate, 0  # a rate of 0 stands for 1 / (seen + 1)

    def settle(self) -> None:
        self._level()
        self.seen += 1
        rate = self.rate or 1.0 / (self.seen + 1)
        kept = (1.0 - rate) / self.total()
        for index in range(len(self.masses)):
            if self.prior[index] > 0.0:
                mass = kept * self.weight(index) + rate * self.prior[index]
                self.masses[index] = max(mass, _LEVEL)
                self.levels[index], self.factors[index] = 0.0, 1.0
