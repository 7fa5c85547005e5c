"""Running many generators side by side, and counting their mistakes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel, native
from mixcode.models.universal.v1.programs.language import MOVE_BITS, Generator, Kind

Words = NDArray[np.int64]

_STATE_BITS = 1 + 2 * MOVE_BITS
_LONGEST_REACH = 63


@native(boundscheck=False)
class Generators:
    """They come sorted by kind, so that each kind is one loop that the compiler can vectorise.
    `history` holds the latest bit lowest. A register is a repeat's place or a machine's state."""

    def __init__(self, generators: Sequence[Generator]) -> None:
        columns = np.array([(*each, each.reach) for each in generators], np.int64).T.copy()
        columns.flags.writeable = False
        kinds, self.sizes, self.tables, self.reaches = columns
        self.starts = np.searchsorted(kinds, range(len(Kind) + 1))
        self.registers, self.misses = np.zeros((2, len(kinds)), np.int64)
        self.guesses = self.tables & 1  # right for all that need no history
        self.history = self.seen = 0

    def chance_of_one(self, index: int, noise: float) -> float:
        if self.seen < self.reaches[index]:
            return 0.5
        return float(abs(self.guesses[index] - noise))

    def scored(self, index: int) -> Any:
        """The number of bits that the generator has guessed."""
        return max(self.seen - self.reaches[index], 0)

    def update(self, bit: int) -> None:
        _count_misses(self.misses, self.guesses, self.reaches, self.seen, bit)
        self.seen += 1
        self.history = (self.history << 1 | bit) & (2**_LONGEST_REACH - 1)
        a, b, c, d = self.starts[1], self.starts[2], self.starts[3], self.starts[4]
        _repeat(self.guesses[:a], self.tables[:a], self.sizes[:a], self.registers[:a])
        _look_up(self.guesses[a:b], self.tables[a:b], self.sizes[a:b], self.history)
        _xor(self.guesses[b:c], self.tables[b:c], self.history)
        _move(self.guesses[c:d], self.tables[c:d], self.registers[c:d], bit)


@kernel
def _count_misses(misses: Words, guesses: Words, reaches: Words, seen: int, bit: int) -> None:
    for index in range(len(misses)):
        misses[index] += (guesses[index] ^ bit) & (seen >= reaches[index])


@kernel
def _repeat(guesses: Words, patterns: Words, lengths: Words, places: Words) -> None:
    for index in range(len(guesses)):
        place = places[index] + 1
        places[index] = place = place if place < lengths[index] else 0
        guesses[index] = patterns[index] >> place & 1


@kernel
def _look_up(guesses: Words, tables: Words, orders: Words, history: int) -> None:
    for index in range(len(guesses)):
        guesses[index] = tables[index] >> (history & ((1 << orders[index]) - 1)) & 1


@kernel
def _xor(guesses: Words, taps: Words, history: int) -> None:
    for index in range(len(guesses)):
        bits = taps[index] & history
        for half in range(5, -1, -1):
            bits ^= bits >> (1 << half)
        guesses[index] = bits & 1


@kernel
def _move(guesses: Words, tables: Words, states: Words, bit: int) -> None:
    for index in range(len(guesses)):
        move = _STATE_BITS * states[index] + 1 + MOVE_BITS * bit
        states[index] = state = tables[index] >> move & (2**MOVE_BITS - 1)
        guesses[index] = tables[index] >> _STATE_BITS * state & 1
