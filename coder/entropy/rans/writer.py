"""The writing side. It records a model's calls, for rANS encodes from the last one back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.entropy.rans.base import LaneCoder
from mixcode.entropy.rans.description import (
    GROUP,
    LEAST_STATE,
    STARTS,
    SYMBOL_BITS,
    TABLE_LANES,
    WORD_BITS,
    Roots,
    Words,
    cumulate,
    span_of,
)
from mixcode.errors import ModelError, SymbolError
from mixcode.lanes import Lanes

_WORD = (1 << WORD_BITS) - 1
_BYTES = 2 * GROUP  # of a group's words
_RAW = 1 << 30  # marks a record of a width and raw bits; any other has a context and a symbol
# For each set of a group's lanes, the order of bytes that puts those lanes' words last.
_SET_LAST = np.argsort(np.arange(256)[:, None] >> np.arange(_BYTES) // 2 & 1, kind="stable").astype(
    "u1"
)


@native(boundscheck=False)
class RansWriter(LaneCoder):
    reading = False

    def __init__(self) -> None:
        self.records = np.zeros(0, np.int32)
        self.chosen = np.zeros(0, np.int32)
        self.recorded = 0
        self.bank = self.choosing = self.other = 0
        self.contexts = 0
        self.alphabet = 0

    def choose(self, contexts: Lanes) -> None:
        contexts = lanes.minimum(lanes.reinterpret(contexts, np.uint32), self.contexts)
        self.choosing ^= self.other
        lanes.store(self.chosen, self.choosing, lanes.reinterpret(contexts, np.int32))

    def code(self, symbols: Lanes) -> Lanes:
        self.bank ^= self.other
        contexts = lanes.load(self.chosen, self.bank, TABLE_LANES)
        symbols = lanes.select(contexts == self.contexts, 0, symbols)
        if lanes.largest(lanes.reinterpret(symbols, np.uint32)) >= self.alphabet:
            raise SymbolError("is outside the alphabet")
        self._record(contexts << SYMBOL_BITS | symbols)
        return symbols

    def _word_bits(self, values: Lanes, widths: Lanes) -> Lanes:
        values = values & (1 << widths) - 1
        self._record(widths << WORD_BITS | values | _RAW)
        return values

    def _record(self, records: Lanes) -> None:
        if self.recorded == len(self.records):
            raise ModelError("an rANS code was called more often than it was told")
        lanes.store(self.records, self.recorded, records)
        self.recorded += TABLE_LANES


@kernel
def count_records(writer: RansWriter, counts: NDArray[np.int32]) -> int:
    """Add up each context's symbols, and give the number of raw bits."""
    records, raw_bits = writer.records, 0
    for first in range(0, writer.recorded, TABLE_LANES):
        if lanes.load(records, first, 0) & _RAW:
            raw_bits += lanes.total(lanes.load(records, first, TABLE_LANES) >> WORD_BITS & 31)
        else:
            for lane in range(TABLE_LANES):
                place = lanes.load(records, first + lane, 0)
                lanes.store(counts, place, lanes.load(counts, place, 0) + 1)
    return raw_bits


@kernel
def _fill_shares(roots: Roots, precision: int, shares: NDArray[np.int32]) -> None:
    """Each symbol's frequency in the upper half, and its first slot in the lower."""
    starts, span = lanes.scratch(np.int32, STARTS), 0
    for context in range(len(roots)):
        if span_of(roots[context]):
            span = cumulate(roots[context], precision, starts)
        for symbol in range(span):
            shares[context, symbol] = starts[symbol + 1] - starts[symbol] << 16 | starts[symbol]
    shares[len(roots), 0] = 1 << precision << 16


@kernel
def _give_words(states: Lanes, due: Lanes, words: NDArray[np.uint16], cursor: int) -> Any:
    """Put the due lanes' low words before the cursor. Gives their states, and the new cursor."""
    order = lanes.load(_SET_LAST, lanes.mask_bits(due) * _BYTES, _BYTES)
    given = lanes.permute(lanes.reinterpret(lanes.convert(states, np.uint16), np.uint8), order)
    lanes.store(words, cursor - GROUP, lanes.reinterpret(given, np.uint16))
    return lanes.select(due, states >> WORD_BITS, states), cursor - lanes.count_true(due)


@kernel
def _quotients(states: Lanes, divisors: Lanes) -> Lanes:
    """Exact, as a float64 has bits to spare. Signed lanes convert faster."""
    lowered = lanes.convert(lanes.reinterpret(states ^ 1 << 31, np.int32), np.float64)
    divisor = lanes.convert(lanes.reinterpret(divisors, np.int32), np.float64)
    return lanes.reinterpret(lanes.convert((lowered + 2.0**31) / divisor, np.int32), np.uint32)


@kernel
def encode_records(
    writer: RansWriter,
    roots: Roots,
    precision: int,
    shares: NDArray[np.int32],
    states: Words,
    words: NDArray[np.uint16],
) -> int:
    """Gives where the words start. They end with their array, which may be the records' own."""
    _fill_shares(roots, precision, shares)
    states[:] = LEAST_STATE
    cursor, bank = len(words), writer.bank
    for first in range(writer.recorded - GROUP, -1, -GROUP):
        lane = bank + (first & TABLE_LANES - 1)
        records, state = lanes.load(writer.records, first, GROUP), lanes.load(states, lane, GROUP)
        if lanes.load(writer.records, first, 0) & _RAW:
            widths = lanes.reinterpret(records >> WORD_BITS & 31, np.uint32)
            state, cursor = _give_words(state, state >> 1 >> 31 - widths != 0, words, cursor)
            state = state << widths | lanes.reinterpret(records & _WORD, np.uint32)
        else:
            share = lanes.reinterpret(lanes.gather(shares, records), np.uint32)
            sizes = share >> 16
            state, cursor = _give_words(state, state >> 32 - precision >= sizes, words, cursor)
            state += _quotients(state, sizes) * ((1 << precision) - sizes) + (share & _WORD)
            bank ^= writer.other if lane == bank else 0
        lanes.store(states, lane, state)
    return cursor
