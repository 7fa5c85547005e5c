"""The base of the range coder's channels."""

from typing import Any

import numpy as np

from mixcode import lanes
from mixcode.compiler.labels import label_number
from mixcode.compiler.marks import by_class, kernel
from mixcode.errors import DamagedError, LimitError, PredictionError, SymbolError
from mixcode.exact import bit_length, float_bits
from mixcode.protocol.predictions import transmit, unchanged
from mixcode.protocol.shares import TOTAL, outside_alphabet

DATA = label_number("data")
NO_LIMIT = 2**63 - 1
WORD = np.uint64(32)
SMALLEST_RANGE = np.uint64(TOTAL)
WIDEST_RANGE = np.uint64(2**64 - 1)

_RAW_STEP = 16  # bits; a larger step would lose up to a bit where the range is at its smallest
_STIR = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _zero(value: None) -> int:
    return 0


@by_class
def _given(cls: type) -> Any:
    """A decoder may pass None for the value that it is about to read."""
    return _zero if cls is type(None) else unchanged


def checked_limit(memory_limit: int | None) -> int:
    return NO_LIMIT if memory_limit is None else int(min(memory_limit, NO_LIMIT))


class RangeChannel:
    """The part of `Channel` that writing, reading and measuring share."""

    reading = False
    checking = False
    gapless = False

    def __init__(self, memory_limit: int | None = None) -> None:
        self.range = SMALLEST_RANGE
        self.position = 0  # of the next symbol
        self.part = DATA
        self.digest = np.uint64(0)
        self.memory_limit = checked_limit(memory_limit)

    def code(self, distribution: Any, value: Any, label: Any = "") -> Any:
        outer = self.label(label) if label else self.part
        coded = self._code(distribution, _given(value))
        self.witness(coded)
        self.advance()
        if label:
            self.label(outer)
        return coded

    def _code(self, distribution: Any, value: Any) -> Any:
        return transmit(distribution, self, value)

    def bit(self, probability: float, bit: Any) -> int:
        if not self.reading and bit != 0 and bit != 1:
            outside_alphabet()
        self.witness(probability)
        if not lanes.rarely(not 0.0 < probability < 1.0):
            return self._uncertain_bit(float(probability), int(bit))
        if probability != 0.0 and probability != 1.0:
            raise PredictionError("a probability must lie between 0 and 1")
        if not self.reading and bit != probability:
            self.impossible()
        return int(probability)

    def _uncertain_bit(self, probability: float, bit: int) -> int:
        return self.decide(share_of(probability), bit)

    def decide(self, ones: int, bit: int) -> int:
        raise NotImplementedError

    def target(self) -> int:
        return 0

    def estimate(self) -> int:
        return 0

    def holds(self, low: int, high: int) -> bool:
        return True

    def narrow(self, low: int, high: int) -> None:
        raise NotImplementedError

    def low_bits(self, value: int, bits: int) -> int:
        result, left = 0, int(bits)
        while left > 0:
            step = min(left, _RAW_STEP)
            left -= step
            if self.reading:
                digit = self.target() >> (32 - step)
            else:
                digit = (lanes.convert(value, np.int64) >> left) & ((1 << step) - 1)
            self.narrow(digit << (32 - step), (digit + 1) << (32 - step))
            result = (result << step) | digit
        return result

    def count(self, value: int) -> int:
        if not self.reading and not 0 <= value < NO_LIMIT:
            outside_alphabet()
        number, length = int(value) + 1, 0
        while self.decide(TOTAL // 2, int(bit_length(number) > length + 1)):
            length += 1
            if length > 62:
                raise DamagedError("a count is longer than 63 bits")
        return ((1 << length) | self.low_bits(number, length)) - 1

    def plain(self, words: Any) -> None:
        raise NotImplementedError

    def label(self, label: Any) -> Any:
        outer, self.part = self.part, label
        return outer

    def advance(self) -> None:
        self.position += self.part == DATA

    def rearrange(self, places: Any) -> None:
        pass

    def ran_out(self) -> bool:
        """Whether bits past the end could have changed what was read."""
        return False

    def impossible(self) -> None:
        raise SymbolError("has probability zero")

    def reserve(self, size: int) -> None:
        if size > self.memory_limit:
            raise LimitError("the model needs more memory than the limit allows")

    def witness(self, number: Any) -> None:
        if self.checking:
            stirred = (self.digest ^ np.uint64(float_bits(number + 0.0))) * _STIR
            self.digest = stirred ^ (stirred >> WORD)

    def _scaled(self, share: int) -> Any:
        """For a share below TOTAL."""
        return lanes.mulhi(self.range, np.uint64(share) << WORD)

    def _end(self, high: int) -> Any:
        return lanes.select(high == TOTAL, self.range, self._scaled(high))

    def _keep_side(self, split: Any, bit: Any) -> Any:
        """A 1 takes the range below `split`. Gives how far the low end moves."""
        self.range = lanes.select(bit, split, self.range - split)
        self.witness(lanes.select(bit, split, ~split))
        return lanes.select(bit, 0, split)

    def _keep_share(self, low: int, high: int) -> Any:
        """Gives how far the low end moves."""
        skipped = self._scaled(low)
        self.range = self._end(high) - skipped
        self.witness(low)
        self.witness(high)
        return skipped


@kernel
def share_of(probability: float) -> int:
    """The nearest share that leaves room for both values."""
    return min(max(int(probability * TOTAL + 0.5), 1), TOTAL - 1)
