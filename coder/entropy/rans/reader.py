"""The reading side: one look-up for each symbol."""

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.entropy.rans.base import LaneCoder
from mixcode.entropy.rans.description import (
    FINEST,
    GROUP,
    LEAST_STATE,
    MAX_STATES,
    STARTS,
    SYMBOL_BITS,
    SYMBOLS,
    TABLE_LANES,
    WORD_BITS,
    Roots,
    Words,
    cumulate,
    span_of,
)
from mixcode.errors import DamagedError
from mixcode.lanes import Lanes

SPARE_WORDS = 2 * TABLE_LANES  # after the last, for a call that runs past it
_RUN = 2 * GROUP  # slots that are filled at once
SPARE_SLOTS = 3 * MAX_STATES + 2 * _RUN
_SIZE_SHIFT = SYMBOL_BITS + FINEST
_SET = np.arange(256)[:, None] >> np.arange(GROUP) & 1
_SET_BEFORE = (_SET.cumsum(axis=1) - _SET).astype("u1")  # for each set of a group's lanes


@native(boundscheck=False)
class RansReader(LaneCoder):
    """A slot holds its symbol's frequency less 1, its own place among that symbol's slots, and
    the symbol."""

    reading = True

    def __init__(self) -> None:
        self.slots = np.zeros(0, np.uint32)
        self.first_state = 0  # after the slots; then the places that they chose, and what is there
        self.words = np.zeros(0, np.uint16)
        self.cursor = self.contexts = self.precision = 0
        self.bank = self.choosing = self.other = 0

    def prepare(self, roots: Roots) -> Words:
        """Build the tables, and give the buffer for the states."""
        _fill_slots(roots, self.precision, self.slots)
        spare: Words = lanes.from_cache_line(self.slots[len(self.slots) - SPARE_SLOTS :])
        self.first_state = len(self.slots) - len(spare)
        spare[:] = 0
        spare[:MAX_STATES] = LEAST_STATE
        return spare[: TABLE_LANES + self.other]

    def choose(self, contexts: Lanes) -> None:
        contexts = lanes.minimum(lanes.reinterpret(contexts, np.uint32), self.contexts)
        self.choosing ^= self.other
        states = lanes.load(self.slots, self.first_state + self.choosing, TABLE_LANES)
        places = contexts << self.precision | states & (1 << self.precision) - 1
        lanes.store(self.slots, self.first_state + MAX_STATES + self.choosing, places)
        if self.choosing ^ self.other == self.bank:
            self._look_up()

    def _look_up(self) -> None:
        """Ahead, this is put off until the places are known, or it would hold up what follows."""
        places = self.first_state + MAX_STATES + self.choosing
        lanes.look_up(self.slots, places, places + MAX_STATES, TABLE_LANES)

    def code(self, symbols: Lanes) -> Lanes:
        self.bank ^= self.other
        states = lanes.load(self.slots, self.first_state + self.bank, TABLE_LANES)
        slots = lanes.load(self.slots, self.first_state + 2 * MAX_STATES + self.bank, TABLE_LANES)
        within = slots >> SYMBOL_BITS & (1 << FINEST) - 1
        self._refill(((slots >> _SIZE_SHIFT) + 1) * (states >> self.precision) + within)
        if self.choosing != self.bank:
            self._look_up()
        return lanes.reinterpret(slots & SYMBOLS - 1, np.int32)

    def _word_bits(self, values: Lanes, widths: Lanes) -> Lanes:
        states, shifts = (
            lanes.load(self.slots, self.first_state + self.bank, TABLE_LANES),
            lanes.convert(widths, np.uint32),
        )
        rest = states >> shifts
        self._refill(rest)
        return lanes.reinterpret(states - (rest << shifts), np.int32)

    def _refill(self, states: Lanes) -> None:
        lanes.store(self.slots, self.first_state + self.bank, states)
        for number in range(TABLE_LANES // GROUP):
            first = self.bank + number * GROUP
            group = lanes.load(self.slots, self.first_state + first, GROUP)
            due = group >> WORD_BITS == 0
            order = lanes.load(_SET_BEFORE, lanes.mask_bits(due) * GROUP, GROUP)
            words = lanes.convert(lanes.load(self.words, self.cursor, GROUP), np.uint32)
            words = lanes.permute(words, lanes.convert(order, np.int32))
            shifts = lanes.select(due, np.uint32(WORD_BITS), np.uint32(0))
            lanes.store(
                self.slots, self.first_state + first, group << shifts | lanes.select(due, words, 0)
            )
            self.cursor += lanes.count_true(due)
        if self.cursor > len(self.words) - SPARE_WORDS:
            raise DamagedError("an rANS code runs past its words")

    def finish(self) -> None:
        unspent = lanes.mask_bits(
            lanes.load(self.slots, self.first_state, MAX_STATES) != LEAST_STATE
        )
        if unspent or self.cursor != len(self.words) - SPARE_WORDS:
            raise DamagedError("an rANS code does not end where it began")


@kernel
def _fill_symbol(slots: NDArray[np.uint32], first: int, size: int, symbol: int) -> None:
    """It may run on into the next slots, which are filled later."""
    run = (lanes.ramp(np.uint32, _RUN) << SYMBOL_BITS) + (size - 1 << _SIZE_SHIFT | symbol)
    for place in range(first, first + size, _RUN):
        lanes.store(slots, place, run)
        run += _RUN << SYMBOL_BITS


@kernel
def _fill_slots(roots: Roots, precision: int, slots: NDArray[np.uint32]) -> None:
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
