"""What the regression codes share: inputs and targets, checked and in standard units, which both
sides must compute alike; and the digest of the inputs."""

import copy
import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mixcode import ArgumentError, ArgumentTypeError, Channel, DamagedError
from mixcode.grid import checked_accuracy, from_steps, to_steps
from mixcode.models.regression.v1.perceptron import Floats, Integers
from mixcode.plugin import default_fenv

_MAX_EXPONENT = 54
MAX_STEPS = 1 << 53
MAX_ROWS = 1_000_000


def real_array(values: ArrayLike, name: str) -> NDArray[np.float64]:
    """A private float64 copy, if every value is a finite real number."""
    causes = TypeError, ValueError, OverflowError
    with ArgumentTypeError.instead_of(*causes, why=f"{name} must be real numbers"):
        if np.iscomplexobj(values) or np.ma.is_masked(values):
            raise TypeError("some are complex or masked")
        if hasattr(values, "toarray"):
            raise TypeError("call toarray() on a sparse matrix")
        array = np.array(values, np.float64, order="C")
        if (given := np.asarray(values)).dtype.kind in "mM":
            array[np.isnat(given)] = np.nan  # or a missing time would be −2**63
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ArgumentError(f"{name}{place} is {np.atleast_1d(array)[*place]}, not a finite number")
    return array


def input_matrix(inputs: ArrayLike, flatten: bool = False) -> NDArray[np.float64]:
    """Inputs shaped (rows, inputs); a flat array is one input."""
    matrix = real_array(inputs, "inputs")
    if flatten and matrix.ndim > 2:
        matrix = matrix.reshape(len(matrix), math.prod(matrix.shape[1:]))
    if matrix.ndim not in (1, 2):
        raise ArgumentError(f"inputs must be shaped (rows, inputs), not {matrix.shape}")
    matrix += 0.0  # −0 becomes 0, so that equal inputs have equal digests
    return matrix[:, None] if matrix.ndim == 1 else matrix


def checked_key(key: int) -> int:
    if not isinstance(key, Integral) or not 0 <= key < 2**32:
        raise ArgumentError(f"a dither key is a whole number from 0 to 2**32 − 1, not {key!r}")
    return int(key)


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


class RegressionCode:
    """A code for one target a row, on a grid of `accuracy`, given inputs that both sides know."""

    most_inputs = 2_000
    takes_images = False

    @default_fenv
    def __init__(self, inputs: ArrayLike, accuracy: float = 1) -> None:
        self.inputs = input_matrix(inputs, self.takes_images)
        self.inputs.flags.writeable = False
        if len(self.inputs) > MAX_ROWS or self.inputs.shape[1] > self.most_inputs:
            raise ArgumentError(
                f"inputs shaped {self.inputs.shape} are over the limit of "
                f"{MAX_ROWS:,} rows of {self.most_inputs:,}"
            )
        self.accuracy = checked_accuracy(accuracy)
        self.standardiser = Standardiser(self.inputs, inputs)

    @cached_property
    @default_fenv
    def design(self) -> Floats:
        return self.standardiser.design(self.inputs)

    def start(self) -> Self:
        return copy.copy(self)  # coding changes nothing, so the inputs can be shared

    def settings(self) -> None:
        """A file cannot rebuild this model: its reader has to bring the inputs."""

    @default_fenv
    def side_data(self) -> bytes:
        digest = hashlib.sha256(self.inputs.astype("<f8", copy=False).reshape(-1).data)
        settings = f"{self.inputs.shape} {float(self.accuracy)} {self._format()}"
        return digest.digest() + settings.encode()

    def code(self, channel: Channel, symbols: Floats) -> None:
        self._check_count(symbols)
        if not len(symbols):
            return
        steps = np.zeros(len(symbols), np.int64) if channel.reading else self._steps(symbols)
        self._code_steps(channel, steps)
        if channel.reading:
            symbols[:] = from_steps(steps, self.accuracy)

    def _format(self) -> str:
        """Names the message's layout; models that share it read each other's files."""
        raise NotImplementedError

    def _code_steps(self, channel: Channel, steps: Integers) -> None:
        raise NotImplementedError

    def _check_count(self, targets: Floats) -> None:
        if targets.shape != (len(self.inputs),):
            raise ArgumentError(
                f"{len(self.inputs)} rows of inputs need as many targets, not {targets.shape}"
            )

    def _steps(self, targets: Floats) -> Integers:
        steps: Integers = to_steps(targets, self.accuracy)
        if np.abs(steps).max() > MAX_STEPS:
            raise ArgumentError("a target is more than 2**53 times the accuracy")
        return steps
