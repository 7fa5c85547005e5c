"""The reading side: one look-up for each symbol."""

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.entropy.tables.base import LaneCoder
from mixcode.entropy.tables.description import (
    FINEST,
    GROUP,
    LEAST_STATE,
    STARTS,
    SYMBOL_BITS,
    SYMBOLS,
    TABLE_LANES,
    WORD_BITS,
    Roots,
    cumulate,
    span_of,
)
from mixcode.errors import DamagedError
from mixcode.lanes import Lanes

SPARE_WORDS = 2 * TABLE_LANES  # after the last, for a call that runs past it
SPARE_SLOTS = 2 * GROUP
_SIZE_SHIFT = SYMBOL_BITS + FINEST
_SET = np.arange(256)[:, None] >> np.arange(GROUP) & 1
_SET_BEFORE = (_SET.cumsum(axis=1) - _SET).astype("u1")  # for each set of a group's lanes


@native(boundscheck=False)
class TableReader(LaneCoder):
    """A slot holds its symbol's frequency less 1, its own place among that symbol's slots, and
    the symbol."""

    reading = True

    def __init__(self) -> None:
        self.slots = np.zeros(0, np.uint32)
        self.states = np.zeros(0, np.uint32)
        self.words = np.zeros(0, np.uint16)
        self.cursor = 0
        self.contexts = 0
        self.precision = 0

    def code(self, contexts: Lanes, symbols: Lanes) -> Lanes:
        contexts = lanes.minimum(lanes.reinterpret(contexts, np.uint32), self.contexts)
        states = lanes.load(self.states, 0, TABLE_LANES)
        places = contexts << self.precision | states & (1 << self.precision) - 1
        slots = lanes.gather(self.slots, places)
        within = slots >> SYMBOL_BITS & (1 << FINEST) - 1
        self._refill(((slots >> _SIZE_SHIFT) + 1) * (states >> self.precision) + within)
        return lanes.reinterpret(slots & SYMBOLS - 1, np.int32)

    def _word_bits(self, values: Lanes, widths: Lanes) -> Lanes:
        states, shifts = lanes.load(self.states, 0, TABLE_LANES), lanes.convert(widths, np.uint32)
        rest = states >> shifts
        self._refill(rest)
        return lanes.reinterpret(states - (rest << shifts), np.int32)

    def _refill(self, states: Lanes) -> None:
        lanes.store(self.states, 0, states)
        for first in range(0, TABLE_LANES, GROUP):
            group = lanes.load(self.states, first, GROUP)
            due = group >> WORD_BITS == 0
            order = lanes.load(_SET_BEFORE, lanes.mask_bits(due) * GROUP, GROUP)
            words = lanes.convert(lanes.load(self.words, self.cursor, GROUP), np.uint32)
            words = lanes.permute(words, lanes.convert(order, np.int32))
            lanes.store(self.states, first, lanes.select(due, group << WORD_BITS | words, group))
            self.cursor += lanes.count_true(due)
        if self.cursor > len(self.words) - SPARE_WORDS:
            raise DamagedError("a table code runs past its words")

    def finish(self) -> None:
        unspent = lanes.mask_bits(lanes.load(self.states, 0, TABLE_LANES) != LEAST_STATE)
        if unspent or self.cursor != len(self.words) - SPARE_WORDS:
            raise DamagedError("a table code does not end where it began")


@kernel
def _fill_symbol(slots: NDArray[np.uint32], first: int, size: int, symbol: int) -> None:
    """It may run on into the next slots, which are filled later."""
    run = (lanes.ramp(np.uint32, SPARE_SLOTS) << SYMBOL_BITS) + (size - 1 << _SIZE_SHIFT | symbol)
    for place in range(first, first + size, SPARE_SLOTS):
        lanes.store(slots, place, run)
        run += SPARE_SLOTS << SYMBOL_BITS


@kernel
def fill_slots(roots: Roots, precision: int, slots: NDArray[np.uint32]) -> None:
    """Before the first table, and after the last context, symbol 0 is certain."""
    starts, span = lanes.scratch(np.int32, STARTS), 1
    starts[0], starts[1] = 0, 1 << precision
    for context in range(len(roots)):
        if span_of(roots[context]):
            span = cumulate(roots[context], precision, starts)
        for symbol in range(span):
            size = starts[symbol + 1] - starts[symbol]
            _fill_symbol(slots, (context << precision) + starts[symbol], size, symbol)
    _fill_symbol(slots, len(roots) << precision, 1 << precision, 0)
