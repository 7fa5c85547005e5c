"""The writing side. It records a model's calls, for rANS encodes from the last one back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.entropy.rans import description
from mixcode.entropy.rans import message as parts
from mixcode.entropy.rans.base import GROUP, LEAST_STATE, MAX_STATES, TABLE_LANES, LaneCoder
from mixcode.entropy.rans.description import STARTS, SYMBOL_BITS, SYMBOLS, WORD_BITS, Roots
from mixcode.entropy.rans.fitting import fit_tables
from mixcode.entropy.rans.message import COUNT, PRECISION, ROOTS, STATES, STOP, WORDS
from mixcode.entropy.rans.workspace import held_at, view
from mixcode.errors import ModelError, SymbolError
from mixcode.lanes import Lanes

_WORD = (1 << WORD_BITS) - 1
_TALLIES = 4
_BYTES = 2 * GROUP  # of a group's words
_RAW = 1 << 30  # marks a record of a width and raw bits; any other has a context and a symbol
# For each set of a group's lanes, the order of bytes that puts those lanes' words last.
_SET = np.arange(256)[:, None] >> np.arange(_BYTES) // 2 & 1
_SET_LAST = np.argsort(_SET, kind="stable").astype("u1")


@native(boundscheck=False)
class RansWriter(LaneCoder):
    def __init__(self) -> None:
        LaneCoder.__init__(self)
        self.records = self.chosen = 0  # addresses
        self.recorded = self.capacity = self.alphabet = 0

    def open(self, message: int) -> None:
        cells = held_at(message, np.int64)
        self.contexts, self.alphabet = cells[parts.CONTEXTS], cells[parts.ALPHABET]
        self.recorded, self.capacity, self.bank, self.choosing = 0, cells[parts.CAPACITY], 0, 0
        self.other = len(held_at(cells[STATES], np.uint32)) - TABLE_LANES
        self.records = self.take(4 * (self.capacity + TABLE_LANES))
        self.chosen = self.zeros(4 * MAX_STATES)

    def close(self, message: int) -> None:
        size = (self.contexts + 1) * SYMBOLS
        counts = self.zeros(4 * size * (_TALLIES if self.recorded > _TALLIES * size else 1))
        _encode(held_at(message, np.int64), self.records, self.recorded, self.bank, counts)

    def choose(self, contexts: Lanes) -> None:
        contexts = lanes.minimum(lanes.reinterpret(contexts, np.uint32), self.contexts)
        self.choosing ^= self.other
        lanes.store(held_at(self.chosen, np.uint32), self.choosing, contexts)

    def code(self, symbols: Lanes) -> Lanes:
        self.bank ^= self.other
        contexts = lanes.load(held_at(self.chosen, np.int32), self.bank, TABLE_LANES)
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
        if self.recorded == self.capacity:
            raise ModelError("an rANS code was called more often than it was told")
        lanes.store(held_at(self.records, np.int32), self.recorded, records)
        self.recorded += TABLE_LANES


@kernel
def _count(records: NDArray[np.int32], counts: NDArray[np.int32], size: int) -> int:
    """Add up each context's symbols, and give the number of raw bits. If there is room, lanes take
    turns among several tallies, since a count has to wait for the last one in the same place."""
    raw_bits, stride = 0, size * (len(counts) > size)
    for first in range(0, len(records), TABLE_LANES):
        if lanes.load(records, first, 0) & _RAW:
            raw_bits += lanes.total(lanes.load(records, first, TABLE_LANES) >> WORD_BITS & 31)
        else:
            for lane in range(TABLE_LANES):
                place = lanes.load(records, first + lane, 0) + lane % _TALLIES * stride
                lanes.store(counts, place, lanes.load(counts, place, 0) + 1)
    for place in range(len(counts) - size - 1, -1, -1):
        counts[place] += counts[place + size]
    return raw_bits


@kernel
def _fill_shares(roots: Roots, precision: int, shares: NDArray[np.int32]) -> None:
    """Each symbol's frequency in the upper half, and its first slot in the lower."""
    starts, span = lanes.scratch(np.int32, STARTS), 0
    for context in range(description.rows_in(roots)):
        span = description.cumulate(roots, context, precision, starts) or span
        for symbol in range(span):
            size = starts[symbol + 1] - starts[symbol]
            shares[context * SYMBOLS + symbol] = size << 16 | starts[symbol]
    shares[len(roots)] = 1 << precision << 16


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


@kernel(inline=False)
def _encode(cells: NDArray[np.int64], address: int, recorded: int, bank: int, table: int) -> None:
    """Fit the tables, and code the records from the last one back. The words take their memory."""
    recording, roots = view(address, np.int32, recorded), held_at(cells[ROOTS], np.uint8)
    shares, states = held_at(table, np.int32), held_at(cells[STATES], np.uint32)
    raw_bits, precision = _count(recording, shares, len(roots) + SYMBOLS), description.COARSEST
    if len(roots):
        precision = fit_tables(shares[: len(roots)], raw_bits, roots)
    _fill_shares(roots, precision, shares)
    states[:] = LEAST_STATE
    words, other = held_at(address, np.uint16), len(states) - TABLE_LANES
    cursor = stop = 2 * (recorded + TABLE_LANES)
    for first in range(recorded - GROUP, -1, -GROUP):
        lane = bank + (first & TABLE_LANES - 1)
        records, state = lanes.load(recording, first, GROUP), lanes.load(states, lane, GROUP)
        if lanes.load(recording, first, 0) & _RAW:
            widths = lanes.reinterpret(records >> WORD_BITS & 31, np.uint32)
            state, cursor = _give_words(state, state >> 1 >> 31 - widths != 0, words, cursor)
            state = state << widths | lanes.reinterpret(records & _WORD, np.uint32)
        else:
            share = lanes.reinterpret(lanes.gather(shares, records), np.uint32)
            sizes = share >> 16
            state, cursor = _give_words(state, state >> 32 - precision >= sizes, words, cursor)
            state += _quotients(state, sizes) * ((1 << precision) - sizes) + (share & _WORD)
            bank ^= other if lane == bank else 0
        lanes.store(states, lane, state)
    words[cursor - 1] = 0  # fills the first pair
    cells[PRECISION], cells[COUNT] = precision, stop - cursor
    cells[WORDS], cells[STOP] = address, stop
