"""The channels that add up ideal lengths."""

import math
from typing import Any

import numpy as np

from mixcode import exact
from mixcode.compiler.marks import by_class, kernel, native
from mixcode.entropy.base import DATA, RangeChannel, share_of
from mixcode.entropy.writer import Writer
from mixcode.errors import LimitError, SymbolError
from mixcode.protocol.predictions import surprisal, transmit
from mixcode.protocol.shares import TOTAL

MAX_LABELS = 256
_SMALL = 2.0**-900


@native(boundscheck=False)
class Meter(Writer):
    """A writer that also keeps each label's and each symbol's ideal length."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.unbooked = 0.0
        self.symbol_bits = np.zeros(count)
        self.labels = np.zeros(MAX_LABELS, np.int64)
        self.sums = np.zeros((MAX_LABELS, 2))  # each with what rounding took from it
        self.lines = 0

    def _code(self, distribution: Any, value: Any) -> Any:
        before = self.unbooked
        coded = transmit(distribution, self, value)
        self.unbooked = before + surprisal(distribution, coded)
        return coded

    def _uncertain_bit(self, probability: float, bit: int) -> int:
        self.unbooked -= exact.log2(probability if bit else 1.0 - probability)
        return Writer.decide(self, share_of(probability), bit)

    def decide(self, ones: int, bit: int) -> int:
        return self._uncertain_bit(ones / TOTAL, bit)

    def narrow(self, low: int, high: int) -> None:
        self.unbooked -= exact.log2((high - low) / TOTAL)
        Writer.narrow(self, low, high)

    def plain(self, words: Any) -> None:
        self.unbooked += 32 * len(words)
        Writer.plain(self, words)

    def label(self, label: Any) -> Any:
        if self.unbooked:
            self.book()
        outer, self.part = self.part, label
        return outer

    def advance(self) -> None:
        if self.part == DATA:
            if 0 <= self.position < len(self.symbol_bits):
                self.symbol_bits[self.position] = self.unbooked
            self.position += 1
        self.book()

    def rearrange(self, places: Any) -> None:
        first = self.position - len(places)
        if first < 0 or self.position > len(self.symbol_bits):
            return
        bits = self.symbol_bits[first : self.position]
        for index in range(len(places)):
            while 0 <= places[index] < len(places) and places[places[index]] != places[index]:
                other = places[index]
                bits[index], bits[other] = bits[other], bits[index]
                places[index], places[other] = places[other], other

    def book(self) -> None:
        """Add the cost so far to the current line, by a compensated sum, which does not drift."""
        line = self._line()
        total = self.sums[line, 0] + self.unbooked
        added = total - self.sums[line, 0]
        self.sums[line, 1] += (self.sums[line, 0] - (total - added)) + (self.unbooked - added)
        self.sums[line, 0], self.unbooked = total, 0.0

    def _line(self) -> int:
        for line in range(self.lines):
            if self.labels[line] == self.part:
                return line
        if self.lines == MAX_LABELS:
            raise LimitError("a ledger holds at most 256 labels")
        self.labels[self.lines] = self.part
        self.lines += 1
        return self.lines - 1


@kernel
def _add_surprisal(distribution: Any, trial: Any, value: Any) -> Any:
    bits = surprisal(distribution, value)
    if bits == math.inf:
        trial.impossible()
    trial.bits += bits
    return value


@by_class
def _add_cost(cls: type) -> Any:
    return transmit if cls in (float, int) else _add_surprisal


@native(boundscheck=False)
class Trial(RangeChannel):
    """Finds a model's ideal length quickly, for a code that is choosing among models.

    Probabilities are multiplied into `chance`, as a logarithm each would take most of the time.
    """

    def __init__(self) -> None:
        super().__init__()
        self.chance, self.bits, self.ruled_out = 1.0, 0.0, False

    def clear(self) -> None:
        self.chance, self.bits, self.ruled_out = 1.0, 0.0, False
        self.position, self.part = 0, DATA

    def length(self) -> float:
        return self.bits - exact.log2(self.chance)

    def _code(self, distribution: Any, value: Any) -> Any:
        return _add_cost(distribution, self, value)

    def _uncertain_bit(self, probability: float, bit: int) -> int:
        self._multiply(abs(probability - (bit == 0)))
        return int(bit != 0)

    def decide(self, ones: int, bit: int) -> int:
        return self._uncertain_bit(ones / TOTAL, bit)

    def narrow(self, low: int, high: int) -> None:
        self._multiply((high - low) / TOTAL)

    def plain(self, words: Any) -> None:
        self.bits += 32 * len(words)

    def impossible(self) -> None:
        self.ruled_out = True
        raise SymbolError("has probability zero")

    def _multiply(self, probability: float) -> None:
        if self.chance * probability >= _SMALL:
            self.chance *= probability
        else:
            self.bits -= exact.log2(self.chance) + exact.log2(probability)
            self.chance = 1.0
