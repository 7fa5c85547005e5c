"""Standard units for inputs and targets, which encoder and decoder must compute alike."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mixcode import ArgumentError, Channel, DamagedError
from mixcode.models.regression.v1.arguments import input_matrix
from mixcode.models.regression.v1.perceptron import Floats, Integers

_MAX_EXPONENT = 54
MAX_STEPS = 1 << 53


class Standardiser:
    """Gives each input column mean 0 and variance 1, or makes it 0 if it is constant."""

    def __init__(self, matrix: Floats, frame: object = None) -> None:
        self._names = list(getattr(frame, "columns", ()))
        # Scaling by a power of two first is exact, and keeps squares from overflowing.
        self._shifts = -np.frexp(np.abs(matrix).max(axis=0, initial=0))[1]
        self._centres, self._gains = np.zeros((2, matrix.shape[1]))
        for index, column in enumerate(np.ldexp(matrix, self._shifts).T):
            if (column != column[:1]).any():
                self._centres[index] = centre = _mean(column)
                self._gains[index] = 1 / math.sqrt(_mean((column - centre) * (column - centre)))
            elif len(column):
                self._centres[index] = column[0]
        with np.errstate(over="ignore"):  # in the inputs' units; a gain is 1 / deviation, or 0
            self.centres: Floats = np.ldexp(self._centres, -self._shifts)
            self.gains: Floats = np.ldexp(self._gains, self._shifts)

    def new_design(self, inputs: ArrayLike) -> Floats:
        names = list(getattr(inputs, "columns", ()))
        if names and self._names and names != self._names:
            raise ArgumentError(f"expected the columns {self._names}, in that order, not {names}")
        return self.design(input_matrix(inputs))

    def design(self, matrix: Floats) -> Floats:
        """The design matrix, shaped (columns, rows): ones, then the standardised inputs."""
        if matrix.shape[1] != len(self._gains):
            raise ArgumentError(f"expected {len(self._gains)} inputs a row, not {matrix.shape[1]}")
        values = np.ones((matrix.shape[1] + 1, len(matrix)))
        values[1:] = ((np.ldexp(matrix, self._shifts) - self._centres) * self._gains).T
        return values


def _mean(column: Floats) -> float:
    return math.fsum(column.tolist()) / len(column)  # correctly rounded, unlike NumPy's sum


def send_count(channel: Channel, count: int, label: str) -> int:
    outer = channel.label(label)
    count = int(channel.count(count))
    channel.label(outer)
    return count


@dataclass(frozen=True)
class TargetScaling:
    """Models see a target of Y steps as y = Y / 2**exponent − offset."""

    exponent: int = 0
    offset: int = 0

    @property
    def origin(self) -> int:
        """The target, in steps, at which y is 0."""
        return self.offset << self.exponent

    @property
    def bits(self) -> int:
        return sum(2 * (count + 1).bit_length() - 1 for count in self._counts)

    @property
    def _counts(self) -> tuple[int, int]:
        return self.exponent, 2 * abs(self.offset) - (self.offset > 0)

    def standard(self, steps: Integers) -> Floats:
        return np.ldexp((steps - self.origin).astype(np.float64), -self.exponent)

    def sent(self, channel: Channel) -> Self:
        """Write this scaling and return it, or read one."""
        exponent, zigzag = (send_count(channel, count, "hyperparameters") for count in self._counts)
        if exponent > _MAX_EXPONENT or zigzag << exponent > 8 * MAX_STEPS:
            raise DamagedError("the targets' location or scale is out of range")
        return type(self)(exponent, (zigzag + 1) // 2 if zigzag % 2 else -zigzag // 2)
