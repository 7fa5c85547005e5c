"""The compiled side of `Categorical`: rows read in place, or tabulated when they are reused. Both
give the same shares, so the choice never shows in the bits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, Constant, exact, kernel, lanes, native
from mixcode.errors import DamagedError, PredictionError
from mixcode.models.distributions.v1.base import Series, frozen, variant
from mixcode.plugin import TOTAL, Batch, Direct, Logits, Weights, up_to

USES_TO_TABULATE = 16  # a row's table takes about this many passes over it to build
_WIDEST_ON_STACK, _STACK_GUIDE_BITS = 4096, 13
_STACK_STARTS, _STACK_GUIDE = _WIDEST_ON_STACK + 1, (1 << _STACK_GUIDE_BITS) + 1
_GUIDE_CELLS_A_SYMBOL = 16  # so that few points need a search
_MAX_GUIDE_CELLS = 1 << 17  # in all rows together, to stay in the cache


@native(boundscheck=False)
class Rows:
    def __init__(self, entries: np.ndarray, offsets: np.ndarray, logits: bool) -> None:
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
@dataclass
class TabulatedRow:
    """Where each symbol's share starts, and a guide from a point's top bits to the first symbol
    that could hold it."""

    starts: NDArray[np.int64]
    guide: NDArray[np.uint32]
    shift: int

    def code(self, channel: Channel, batch: Batch, symbols: np.ndarray) -> None:
        for index in range(len(symbols)):
            symbol = channel.code(self, symbols[index])
            if channel.reading:
                symbols[index] = symbol

    def transmit(self, channel: Channel, symbol: Any) -> int:
        last = len(self.starts) - 2
        return self.transmit_entry(channel, 0 if channel.reading else up_to(symbol, last))

    def transmit_entry(self, channel: Channel, entry: int) -> int:
        if channel.reading:
            entry = self._first(channel.estimate() >> self.shift)
        low, high = self._start(entry), self._start(entry + 1)
        if channel.reading and lanes.rarely(not channel.holds(low, high)):
            point = channel.target()
            entry = self._find(min(point, self._end() - 1) if channel.gapless else point)
            low, high = self._start(entry), self._start(entry + 1)
        if not channel.reading and lanes.rarely(low == high):
            channel.impossible()
        channel.narrow(low, TOTAL if channel.gapless and high == self._end() else high)
        return entry

    def _end(self) -> Any:
        return self._start(len(self.starts) - 1)

    def _start(self, entry: int) -> Any:
        return lanes.load(self.starts, entry, 0)

    def _first(self, cell: int) -> int:
        return int(np.int64(lanes.load(self.guide, cell, 0)))

    def _find(self, point: int) -> int:
        first, last = self._first(point >> self.shift), self._first((point >> self.shift) + 1)
        while first < last:
            middle = (first + last) >> 1
            if point < self._start(middle + 1):
                last = middle
            else:
                first = middle + 1
        if point >= self._start(first + 1):
            raise DamagedError("the bits point between the symbols")
        return first

    def fill_guide(self) -> None:
        """Each cell's entry is the number of shares that end by its start."""
        guide, last = self.guide, len(self.starts) - 2
        for cell in range(len(guide)):
            lanes.store(guide, cell, 0)
        for entry in range(1, last + 1):
            cell = -(-self._start(entry) >> self.shift)
            lanes.store(guide, cell, entry)
        latest = np.uint32(0)
        for cell in range(len(guide)):
            latest = max(latest, lanes.load(guide, cell, 0))
            lanes.store(guide, cell, latest)


@native(boundscheck=False)
class Table(Rows):
    """With a `TabulatedRow` for each."""

    def __init__(self, entries: np.ndarray, offsets: np.ndarray, logits: bool) -> None:
        super().__init__(entries, offsets, logits)
        count, size = entries.shape
        cells = min(_GUIDE_CELLS_A_SYMBOL * size, max(_MAX_GUIDE_CELLS // count, size // 4, 1))
        self.shift = 32 - (cells - 1).bit_length()
        starts = np.zeros((count, size + 1), np.int64)
        guide = np.empty((count, (TOTAL >> self.shift) + 1), np.uint32)
        sums, signatures = np.empty((count, 2)), np.empty(count, np.int64)
        _tabulate(Rows(entries, offsets, logits), starts, sums, signatures, guide, self.shift)
        self.starts, self.guide = frozen(starts), frozen(guide)
        self.sums, self.signatures = frozen(sums), frozen(signatures)

    def transmit_in(self, number: Any, channel: Channel, symbol: Any) -> Any:
        entry = 0 if channel.reading else self.entry(number, symbol)
        channel.witness(self.signatures[number])
        row = TabulatedRow(self.starts[number], self.guide[number], self.shift)
        return row.transmit_entry(channel, entry) + self.offset(number)

    def surprisal_in(self, number: Any, symbol: Any) -> Any:
        bias, total = self.sums[number, 0], self.sums[number, 1]
        return exact.log2(total) - self.row(number).log2_weight(self.entry(number, symbol), bias)


@kernel
def _tabulate(rows: Rows, starts: Any, sums: Any, signatures: Any, guide: Any, shift: int) -> None:
    for number in range(len(starts)):
        row = rows.row(number)
        sums[number, 0], sums[number, 1] = row.tabulate(starts[number][1:])
        signatures[number] = row.signature()
        TabulatedRow(starts[number], guide[number], shift).fill_guide()


@native(boundscheck=False)
class Choices(Series):
    """Steps through row numbers, and is its own prediction."""

    def __init__(self, rows: Rows, numbers: NDArray[np.int64], forever: bool) -> None:
        super().__init__(len(numbers), Constant(0 if forever else 1))
        self.rows, self.numbers = rows, numbers
        self.only = int(numbers[0]) if forever else 0

    def predict(self) -> Any:
        return self

    def _number(self) -> Any:
        number = np.uint64(self.numbers[self.here()] if self.step else self.only)
        if lanes.rarely(number >= np.uint64(len(self.rows.entries))):  # the caller may change them
            raise PredictionError("index must be a row of the table")
        return number

    def transmit(self, channel: Channel, symbol: Any) -> Any:
        return self.rows.transmit_in(self._number(), channel, symbol)

    def surprisal(self, symbol: Any) -> Any:
        return self.rows.surprisal_in(self._number(), symbol)

    def spread(self, probabilities: NDArray[np.float64]) -> None:
        self.rows.spread_in(self._number(), probabilities)


class _DirectRows(Direct):
    kind: Any
    like: np.ndarray

    def code(self, channel: Channel, batch: Batch, symbols: np.ndarray) -> None:
        rows = batch.rows(0)
        for index in range(len(symbols)):
            row = self.kind(rows.row(batch.start + index, self.like))
            symbols[index] = channel.code(row, symbols[index])

    def code_all(self, channel: Channel, whole: Batch) -> Any:
        rows = whole.rows(0)
        if rows.size > 1 or whole.count < USES_TO_TABULATE:
            return whole.code_by(self, channel, self.dtype)
        row = self.kind(rows.row(0, self.like))
        if row.alphabet > _WIDEST_ON_STACK:
            raise NotImplementedError  # the general way makes room for it
        bits = min(exact.bit_length(whole.count), _STACK_GUIDE_BITS)
        starts = lanes.scratch(np.int64, _STACK_STARTS)[: row.alphabet + 1]
        guide = lanes.scratch(np.uint32, _STACK_GUIDE)[: (1 << bits) + 1]
        table, starts[0] = TabulatedRow(starts, guide, 32 - bits), 0
        row.tabulate(starts[1:])
        if channel.reading:
            table.fill_guide()
        return whole.code_by(table, channel, self.dtype)


Weights32 = variant("Weights32", _DirectRows, kind=Weights, like=np.zeros(0, np.float32))
Weights64 = variant("Weights64", _DirectRows, kind=Weights, like=np.zeros(0, np.float64))
Logits32 = variant("Logits32", _DirectRows, kind=Logits, like=np.zeros(0, np.float32))
Logits64 = variant("Logits64", _DirectRows, kind=Logits, like=np.zeros(0, np.float64))
