"""The compiled side of `Categorical`: rows read in place, or tabulated when they are reused.

Both give the same shares, so the choice never shows in the bits.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import (
    Channel,
    Constant,
    DamagedError,
    PredictionError,
    compiled,
    exact,
    kernel,
    native,
)
from mixcode.models.distributions.v1.base import Series, frozen
from mixcode.plugin import TOTAL, Logits, Weights, up_to

_GUIDE_CELLS_A_SYMBOL = 16  # so that few points need a search
_MOST_GUIDE_CELLS = 1 << 17  # in all rows together, to stay in the cache


@native(boundscheck=False)
class Rows:
    def __init__(self, entries: NDArray[Any], offsets: NDArray[Any], logits: bool) -> None:
        self.entries = entries
        self.offsets = frozen(np.array(offsets, np.int64).reshape(-1))  # one, or one a row
        self.kind = (Logits if logits else Weights)(entries[:0].reshape(-1))

    def row(self, number: Any) -> Any:
        return self.kind.__class__(self.entries[number])

    def offset(self, number: Any) -> Any:
        return self.offsets[min(number, np.uint64(len(self.offsets) - 1))]

    def entry(self, number: Any, symbol: Any) -> int:
        """The symbol's place in its row."""
        return up_to(symbol - self.offset(number), self.entries.shape[1] - 1)

    def transmit_in(self, number: Any, channel: Channel, symbol: Any) -> Any:
        entry = 0 if channel.reading else self.entry(number, symbol)
        return self.row(number).transmit(channel, entry) + self.offset(number)

    def surprisal_in(self, number: Any, symbol: Any) -> Any:
        return self.row(number).surprisal(self.entry(number, symbol))

    def spread_in(self, number: Any, probabilities: NDArray[np.float64]) -> None:
        if self.offset(number):
            raise PredictionError("a member of a mixture cannot have an offset")
        self.row(number).spread(probabilities)


@native(boundscheck=False)
class Table:
    """Where each symbol's share starts, and a guide from a point's top bits to the first symbol
    that could hold it."""

    def __init__(self, rows: Rows) -> None:
        count, size = rows.entries.shape
        cells = min(_GUIDE_CELLS_A_SYMBOL * size, max(_MOST_GUIDE_CELLS // count, size // 4, 1))
        self.rows = compiled(rows)
        self.shift = 32 - (cells - 1).bit_length()
        starts = np.zeros((count, size + 1), np.int64)
        guide = np.empty((count, (TOTAL >> self.shift) + 1), np.uint32)
        sums, signatures = np.empty((count, 2)), np.empty(count, np.int64)
        _tabulate(self.rows, starts, sums, signatures)
        _fill_guide(starts, self.shift, guide)
        self.starts, self.guide = frozen(starts), frozen(guide)
        self.sums, self.signatures = frozen(sums), frozen(signatures)

    def transmit_in(self, number: Any, channel: Channel, symbol: Any) -> Any:
        if channel.reading:
            entry = self._find(number, channel.target())
        else:
            entry = np.uint64(self.rows.entry(number, symbol))
        low, high = self.starts[number, entry], self.starts[number, entry + np.uint64(1)]
        if low == high:
            channel.impossible()
        channel.witness(self.signatures[number])
        channel.narrow(low, high)
        return np.int64(entry) + self.rows.offset(number)

    def _find(self, number: Any, point: int) -> Any:
        one, cell = np.uint64(1), np.uint64(point >> self.shift)
        first = np.uint64(self.guide[number, cell])
        if point < self.starts[number, first + one]:
            return first
        last = np.uint64(self.guide[number, cell + one])
        while first < last:
            middle = (first + last) >> one
            if point < self.starts[number, middle + one]:
                last = middle
            else:
                first = middle + one
        if point >= self.starts[number, first + one]:
            raise DamagedError("the bits point between the symbols")
        return first

    def surprisal_in(self, number: Any, symbol: Any) -> Any:
        bias, total = self.sums[number, 0], self.sums[number, 1]
        entry = self.rows.entry(number, symbol)
        return exact.log2(total) - self.rows.row(number).log2_weight(entry, bias)

    def spread_in(self, number: Any, probabilities: NDArray[np.float64]) -> None:
        self.rows.spread_in(number, probabilities)


@kernel
def _tabulate(rows: Rows, starts: Any, sums: Any, signatures: Any) -> None:
    for number in range(len(starts)):
        row = rows.row(number)
        sums[number, 0], sums[number, 1] = row.tabulate(starts[number][1:])
        signatures[number] = row.signature()


@kernel
def _fill_guide(starts: Any, shift: int, guide: Any) -> None:
    last = starts.shape[1] - 2
    for number in range(len(starts)):
        entry = 0
        for cell in range(guide.shape[1]):
            while entry < last and starts[number, entry + 1] <= cell << shift:
                entry += 1
            guide[number, cell] = entry


@native(boundscheck=False)
class Choices(Series):
    """Steps through row numbers, and is its own prediction."""

    def __init__(self, rows: Any, numbers: NDArray[np.int64], forever: bool) -> None:
        super().__init__(len(numbers), Constant(0 if forever else 1))
        self.rows, self.numbers = rows, numbers
        self.only = int(numbers[0]) if forever else 0

    def predict(self) -> Any:
        return self

    def _number(self) -> Any:
        return np.uint64(self.numbers[self.here()] if self.step else self.only)

    def transmit(self, channel: Channel, symbol: Any) -> Any:
        return self.rows.transmit_in(self._number(), channel, symbol)

    def surprisal(self, symbol: Any) -> Any:
        return self.rows.surprisal_in(self._number(), symbol)

    def spread(self, probabilities: NDArray[np.float64]) -> None:
        self.rows.spread_in(self._number(), probabilities)
