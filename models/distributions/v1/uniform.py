"""Equally likely symbols."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mixcode import Channel, PredictionError, exact, kernel, native
from mixcode.models.distributions.v1.base import Elementwise, Rule, Series, Shape, parameter, within
from mixcode.plugin import TOTAL, Batch, Direct, range_check, up_to

MAX_SIZE = 2**63
_DIGIT_BITS = 16
_IN_RANGE = range_check((1, MAX_SIZE))


@native(boundscheck=False)
class _Draws(Direct):
    def code(self, channel: Channel, batch: Batch, symbols: np.ndarray) -> None:
        sizes = batch.integers(0)
        for index in range(len(symbols)):
            symbols[index] = channel.code(_Range(sizes[index] - 1), symbols[index])


class Uniform(Elementwise):
    """The symbols 0 to `size - 1`, for a size of up to 2**63."""

    direct, size = _Draws, parameter("size")
    rules: Mapping[str, Rule] = {"size": Rule(1, MAX_SIZE, "from 1 to 2**63", "iu")}

    def __init__(self, size: ArrayLike) -> None:
        self.parameters = (size,)
        if type(size) is not int:
            self._check(_IN_RANGE)
        elif not 0 < size <= MAX_SIZE:
            raise PredictionError(f"size must be from 1 to 2**63, but is {size}")

    @property
    def alphabet(self) -> int:
        return int(np.max(self.size, initial=1))

    def checked_sizes(self) -> np.ndarray:
        """A copy of them as they are now: the caller may change the array."""
        return within("size", np.array(self.parameters[0]), *self.rules["size"][:3])

    @staticmethod
    @kernel
    def in_kernel(size: int) -> Any:
        return _Range(int(size) - 1)

    def single(self) -> Any:
        return _Range(self.checked_sizes().item() - 1)

    def series(self, shape: Shape, piece: slice) -> Any:
        return _Ranges(*self.columns(shape, piece, np.uint64))


@native(boundscheck=False)
@dataclass
class _Range:
    last: int

    @property
    def alphabet(self) -> int:
        return self.last + 1

    def transmit(self, channel: Channel, symbol: Any) -> int:
        """Digit by digit. Only the top digit's last value can stand for fewer symbols than the
        rest, which wastes under 2**-14 bits."""
        self._check()
        rest = 0 if channel.reading else up_to(symbol, self.last)
        last, result = self.last, 0
        while last:
            shift = max(exact.bit_length(last) - _DIGIT_BITS, 0)
            digit = transmit_digit(channel, rest >> shift, (last >> shift) + 1)
            last = min(last - (digit << shift), (1 << shift) - 1)
            rest -= digit << shift
            result += digit << shift
        return result

    def surprisal(self, symbol: Any) -> float:
        self._check()
        up_to(symbol, self.last)
        return exact.log2(self.last + 1.0)

    def spread(self, probabilities: NDArray[np.float64]) -> None:
        if self.last >= len(probabilities):
            raise PredictionError("a member of a mixture changed the size of its alphabet")
        for symbol in range(len(probabilities)):
            probabilities[symbol] = (symbol <= self.last) / (self.last + 1.0)

    def _check(self) -> None:
        if self.last < 0:
            raise PredictionError("size must be at least 1")


@kernel
def transmit_digit(channel: Channel, digit: int, base: int) -> int:
    if channel.reading:
        digit = channel.target() * base // TOTAL
    channel.narrow(_share_start(digit, base), _share_start(digit + 1, base))
    return digit


@kernel
def _share_start(digit: int, base: int) -> int:
    return int(np.uint64(digit * TOTAL + base - 1) // np.uint64(base))


@native(boundscheck=False)
class _Ranges(Series):
    def __init__(self, sizes: NDArray[np.uint64]) -> None:
        super().__init__(len(sizes))
        self.sizes = sizes

    def predict(self) -> Any:
        return _Range(np.int64(self.sizes[self.here()] - np.uint64(1)))  # type: ignore[arg-type]
