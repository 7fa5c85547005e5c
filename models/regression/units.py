"""Standard units for inputs and targets, which encoder and decoder must compute alike."""

import copy
import hashlib
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mixcode import Channel
from mixcode.errors import ArgumentError, ArgumentTypeError, DamagedError
from mixcode.fenv import default_fenv
from mixcode.grid import checked_accuracy, from_steps, to_steps
from mixcode.models.regression.moments import Rows
from mixcode.models.regression.perceptron import Floats, Integers

MAX_ROWS = 1_000_000
MAX_INPUTS = 2_000
_MAX_EXPONENT = 54
_MAX_STEPS = 1 << 53


def real_array(values: ArrayLike, name: str) -> NDArray[np.float64]:
    """A private float64 copy, if every value is a finite real number."""
    try:
        if np.iscomplexobj(values) or np.ma.is_masked(values):
            raise TypeError("some are complex or masked")
        array = np.array(values, np.float64, order="C")
        if (given := np.asarray(values)).dtype.kind in "mM":
            array[np.isnat(given)] = np.nan  # or a missing time would be −2**63
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentTypeError(f"{name} must be real numbers: {error}") from None
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise ArgumentError(f"{name}{place} is {np.atleast_1d(array)[*place]}, not a finite number")
    return array


def input_matrix(inputs: ArrayLike) -> NDArray[np.float64]:
    """Inputs shaped (rows, inputs); a flat array is one input."""
    matrix = real_array(inputs, "inputs")
    if matrix.ndim not in (1, 2):
        raise ArgumentError(f"inputs must be shaped (rows, inputs), not {matrix.shape}")
    matrix += 0.0  # −0 becomes 0, so that equal inputs have equal digests
    return matrix[:, None] if matrix.ndim == 1 else matrix


def column_names(inputs: object) -> list[object] | None:
    """Of a data frame."""
    return list(inputs.columns) if hasattr(inputs, "columns") else None


class Standardiser:
    """Gives each input column mean 0 and variance 1, or makes it 0 if it is constant."""

    def __init__(self, matrix: Floats, names: list[object] | None = None) -> None:
        self._names = names
        # Scaling by a power of two first is exact, and keeps squares from overflowing.
        self._shifts = -np.frexp(np.abs(matrix).max(axis=0, initial=0))[1]
        self._centres, self._gains = np.zeros((2, matrix.shape[1]))
        for index, column in enumerate(np.ldexp(matrix, self._shifts).T):
            if (column != column[:1]).any():
                self._centres[index] = centre = _mean(column)
                self._gains[index] = 1 / math.sqrt(_mean((column - centre) * (column - centre)))
            elif len(column):
                self._centres[index] = column[0]

    @property
    def centres(self) -> Floats:
        return np.asarray(np.ldexp(self._centres, -self._shifts))

    @property
    def gains(self) -> Floats:
        """The reciprocal of each column's standard deviation, or 0."""
        return np.asarray(np.ldexp(self._gains, self._shifts))

    def new_rows(self, inputs: ArrayLike) -> Rows:
        names = column_names(inputs)
        if names and self._names and names != self._names:
            raise ArgumentError(f"expected the columns {self._names}, in that order, not {names}")
        return self.rows(input_matrix(inputs))

    def rows(self, matrix: Floats) -> Rows:
        if matrix.shape[1] != len(self._gains):
            raise ArgumentError(f"expected {len(self._gains)} inputs a row, not {matrix.shape[1]}")
        values = np.ones((matrix.shape[1] + 1, len(matrix)))
        values[1:] = ((np.ldexp(matrix, self._shifts) - self._centres) * self._gains).T
        return Rows(values)


def _mean(column: Floats) -> float:
    return math.fsum(column.tolist()) / len(column)  # correctly rounded, unlike NumPy's sum


def send_count(channel: Channel, count: int, label: str) -> int:
    outer = channel.label(label)
    count = int(channel.count(count))
    channel.label(outer)
    return count


@dataclass(frozen=True)
class Frame:
    """Models see a target of Y steps as y = Y / 2**exponent − offset."""

    exponent: int = 0
    offset: int = 0

    @classmethod
    def around(cls, steps: Integers) -> Self:
        """A frame for the bulk of the targets: a stray value far outside does not stretch it."""
        low, high = (
            np.quantile(steps, 0.02, method="higher"),
            np.quantile(steps, 0.98, method="lower"),
        )
        reach = 5.0 * (high - low)
        bulk = np.clip(steps, low - reach, high + reach) if reach > 0 else steps
        exponent = round(math.log2(max(float(bulk.std()), 1)))
        return cls(exponent, round(math.ldexp(float(bulk.mean()), -exponent)))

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
        """Write this frame and return it, or read one."""
        exponent, folded = (send_count(channel, count, "hyperparameters") for count in self._counts)
        if exponent > _MAX_EXPONENT or folded << exponent > 8 * _MAX_STEPS:
            raise DamagedError("the targets' location or scale is out of range")
        return type(self)(exponent, (folded + 1) // 2 if folded % 2 else -folded // 2)


class RegressionCode:
    """A code for one target a row, on a grid of `accuracy`, given inputs that both sides know."""

    @default_fenv
    def __init__(self, inputs: ArrayLike, accuracy: float = 1) -> None:
        self.inputs = input_matrix(inputs)
        self.inputs.flags.writeable = False
        if len(self.inputs) > MAX_ROWS or self.inputs.shape[1] > MAX_INPUTS:
            raise ArgumentError(
                f"inputs shaped {self.inputs.shape} are over the limit of "
                f"{MAX_ROWS:,} rows of {MAX_INPUTS:,}"
            )
        self.accuracy = checked_accuracy(accuracy)
        self.standardiser = Standardiser(self.inputs, column_names(inputs))
        self.rows = self.standardiser.rows(self.inputs)

    def start(self) -> Self:
        return copy.copy(self)  # coding changes nothing, so the inputs can be shared

    def settings(self) -> None:
        """A file cannot rebuild this model: its reader has to bring the inputs."""

    @default_fenv
    def side_data(self) -> bytes:
        digest = hashlib.sha256(self.inputs.astype("<f8", copy=False).tobytes())
        return (
            digest.digest()
            + f"{self.inputs.shape} {float(self.accuracy)} {self._format()}".encode()
        )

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
        if np.abs(steps).max() > _MAX_STEPS:
            raise ArgumentError("a target is more than 2**53 times the accuracy")
        return steps
