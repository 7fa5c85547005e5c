"""The reading side: one look-up for each symbol."""

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.entropy.rans import description
from mixcode.entropy.rans.base import GROUP, LEAST_STATE, MAX_STATES, TABLE_LANES, LaneCoder
from mixcode.entropy.rans.description import FINEST, STARTS, SYMBOL_BITS, SYMBOLS, WORD_BITS, Roots
from mixcode.entropy.rans.message import CONTEXTS, COUNT, PRECISION, ROOTS, STATES, STOP, WORDS
from mixcode.entropy.rans.workspace import held_at
from mixcode.errors import DamagedError
from mixcode.lanes import Lanes

_RUN = 2 * GROUP  # slots that are filled at once
# After the states lie the places that they chose, what is there, and then the tables.
_PLACES, _FOUND, _TABLES = MAX_STATES, 2 * MAX_STATES, 3 * MAX_STATES
_SIZE_SHIFT = SYMBOL_BITS + FINEST
_SET = np.arange(256)[:, None] >> np.arange(GROUP) & 1
_SET_BEFORE = (_SET.cumsum(axis=1) - _SET).astype("u1")  # for each set of a group's lanes


@native(boundscheck=False)
class RansReader(LaneCoder):
    """A slot holds its symbol's frequency less 1, its own place among that symbol's slots, and
    the symbol."""

    reading = True

    def __init__(self) -> None:
        LaneCoder.__init__(self)
        self.slots = self.words = 0  # addresses
        self.cursor = self.stop = self.precision = 0

    def open(self, message: int) -> None:
        cells = held_at(message, np.int64)
        roots, states = held_at(cells[ROOTS], np.uint8), held_at(cells[STATES], np.uint32)
        self.contexts, self.precision, self.words = cells[CONTEXTS], cells[PRECISION], cells[WORDS]
        self.cursor, self.stop = cells[STOP] - cells[COUNT], cells[STOP]
        self.bank, self.choosing, self.other = 0, 0, len(states) - TABLE_LANES
        self.slots = self.take(4 * (_TABLES + (self.contexts + 1 << self.precision) + _RUN))
        slots = held_at(self.slots, np.uint32)
        _fill_slots(roots, self.precision, slots)
        lanes.store(slots, 0, lanes.load_padded(states, 0, MAX_STATES, LEAST_STATE))
        slots[_PLACES:_TABLES] = 0

    def choose(self, contexts: Lanes) -> None:
        slots = held_at(self.slots, np.uint32)
        contexts = lanes.minimum(lanes.reinterpret(contexts, np.uint32), self.contexts)
        self.choosing ^= self.other
        states = lanes.load(slots, self.choosing, TABLE_LANES)
        places = contexts << self.precision | states & (1 << self.precision) - 1
        lanes.store(slots, _PLACES + self.choosing, places + _TABLES)
        if self.choosing ^ self.other == self.bank:
            self._look_up()

    def _look_up(self) -> None:
        """Ahead, this is put off until the places are known, or it would hold up what follows."""
        slots = held_at(self.slots, np.uint32)
        lanes.look_up(slots, _PLACES + self.choosing, _FOUND + self.choosing, TABLE_LANES)

    def code(self, symbols: Lanes) -> Lanes:
        self.bank ^= self.other
        states = lanes.load(held_at(self.slots, np.uint32), self.bank, TABLE_LANES)
        slots = lanes.load(held_at(self.slots, np.uint32), _FOUND + self.bank, TABLE_LANES)
        within = slots >> SYMBOL_BITS & (1 << FINEST) - 1
        self._refill(((slots >> _SIZE_SHIFT) + 1) * (states >> self.precision) + within)
        if self.choosing != self.bank:
            self._look_up()
        return lanes.reinterpret(slots & SYMBOLS - 1, np.int32)

    def _word_bits(self, values: Lanes, widths: Lanes) -> Lanes:
        states = lanes.load(held_at(self.slots, np.uint32), self.bank, TABLE_LANES)
        shifts = lanes.convert(widths, np.uint32)
        rest = states >> shifts
        self._refill(rest)
        return lanes.reinterpret(states - (rest << shifts), np.int32)

    def _refill(self, states: Lanes) -> None:
        slots, source = held_at(self.slots, np.uint32), held_at(self.words, np.uint16)
        bank, cursor = self.bank, self.cursor
        lanes.store(slots, bank, states)
        for number in range(TABLE_LANES // GROUP):
            group = lanes.load(slots, bank + number * GROUP, GROUP)
            due = group >> WORD_BITS == 0
            order = lanes.load(_SET_BEFORE, lanes.mask_bits(due) * GROUP, GROUP)
            words = lanes.convert(lanes.load(source, cursor, GROUP), np.uint32)
            words = lanes.permute(words, lanes.convert(order, np.int32))
            shifts = lanes.select(due, np.uint32(WORD_BITS), np.uint32(0))
            lanes.store(slots, bank + number * GROUP, group << shifts | lanes.select(due, words, 0))
            cursor += lanes.count_true(due)
        self.cursor = cursor
        if cursor > self.stop:
            raise DamagedError("an rANS code runs past its words")

    def close(self, message: int) -> None:
        states = lanes.load(held_at(self.slots, np.uint32), 0, MAX_STATES)
        if lanes.mask_bits(states != LEAST_STATE) or self.cursor != self.stop:
            raise DamagedError("an rANS code does not end where it began")


@kernel
def _fill_symbol(slots: NDArray[np.uint32], first: int, size: int, symbol: int) -> None:
    """It may run on into the next slots, which are filled later."""
    run = (lanes.ramp(np.uint32, _RUN) << SYMBOL_BITS) + (size - 1 << _SIZE_SHIFT | symbol)
    for place in range(first, first + size, _RUN):
        lanes.store(slots, _TABLES + place, run)
        run += _RUN << SYMBOL_BITS


@kernel(inline=False)
def _fill_slots(roots: Roots, precision: int, slots: NDArray[np.uint32]) -> None:
    """Before the first table, and after the last context, symbol 0 is certain."""
    starts, span = lanes.scratch(np.int32, STARTS), 1
    starts[0], starts[1] = 0, 1 << precision
    for context in range(description.rows_in(roots)):
        span = description.cumulate(roots, context, precision, starts) or span
        for symbol in range(span):
            size = starts[symbol + 1] - starts[symbol]
            _fill_symbol(slots, (context << precision) + starts[symbol], size, symbol)
    _fill_symbol(slots, description.rows_in(roots) << precision, 1 << precision, 0)
