"""What the reader is told before the words: the tables, as square roots, and the lanes' states."""

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel
from mixcode.errors import DamagedError
from mixcode.exact import bit_length
from mixcode.protocol.interfaces import Channel

SYMBOL_BITS = 8
SYMBOLS = 1 << SYMBOL_BITS
STARTS = SYMBOLS + 1
WORD_BITS = 16
COARSEST, FINEST = 8, 12  # bits of a frequency
LARGEST_ROOT = 255
_LONGEST_CODE = 20  # bits

Roots = NDArray[np.uint8]  # a row for each context; one of zeros repeats the table before


@kernel
def _code_small(channel: Channel, value: int, order: int) -> int:
    """Exponential Golomb, in one step of the range coder."""
    digits = value + (1 << order)
    length = 2 * bit_length(digits) - 1 - order
    if channel.reading:
        point = channel.target()
        length = 2 * (32 - bit_length(point)) + 1 + order
        if length > _LONGEST_CODE:
            raise DamagedError("a table holds a number that is out of range")
        digits = point >> 32 - length
    channel.narrow(digits << 32 - length, digits + 1 << 32 - length)
    return digits - (1 << order)


@kernel
def rows_in(table: np.ndarray) -> int:
    return len(table) >> SYMBOL_BITS


@kernel
def row_of(table: np.ndarray, context: int) -> np.ndarray:
    return table[context << SYMBOL_BITS : context + 1 << SYMBOL_BITS]


@kernel
def span_of(row: np.ndarray) -> int:
    """How many entries lie before the trailing zeros."""
    span = len(row)
    while span >= 32 and not lanes.mask_bits(lanes.load(row, span - 32, 32) != 0):
        span -= 32
    while span and not row[span - 1]:
        span -= 1
    return span


@kernel
def code_roots(channel: Channel, roots: Roots, alphabet: int) -> None:
    """Each root is sent as its difference from the one before, at the size of recent ones."""
    for context in range(rows_in(roots)):
        row = row_of(roots, context)
        span = 0 if channel.reading else span_of(row)
        if not channel.decide(1 << 31, int(span > 0)):
            continue
        span, root, recent = _code_small(channel, span - 1, 4) + 1, 0, 16
        if span > alphabet:
            raise DamagedError("a table has more symbols than its alphabet")
        for symbol in range(span):
            step = int(np.int64(row[symbol])) - root
            zigzag = _code_small(channel, step << 1 ^ step >> 63, bit_length(recent >> 3))
            root, recent = root + (zigzag >> 1 ^ -(zigzag & 1)), (recent >> 1) + 2 * zigzag
            if not 0 <= root <= LARGEST_ROOT:
                raise DamagedError("a table holds a number that is out of range")
            row[symbol] = root


@kernel
def cumulate(roots: Roots, context: int, precision: int, starts: NDArray[np.int32]) -> int:
    """Share 2**precision slots by the squares of a context's roots, with a slot at least for each
    that is not 0. Fills in where each symbol's slots start, and gives the span."""
    row, rare, rest, least = row_of(roots, context), 0, 0, 0
    row = row[: span_of(row)]
    if not len(row):
        return 0
    while True:  # the rare symbols' slots leave fewer for the rest, which makes more of them rare
        before, rare, rest = rare if rest else -1, 0, 0
        for root in row:
            weight = int(np.int64(root) * np.int64(root))
            rare += 0 < weight < least
            rest += weight if weight >= least else 0
        if rare == before:
            break
        least = max(least, (rest - 1) // ((1 << precision) - rare) + 1)
    scale = (((1 << precision) - rare << 32) - 1) // rest + 1
    starts[0] = below = singles = 0
    for symbol, root in enumerate(row):
        weight = int(np.int64(root) * np.int64(root))
        singles += 0 < weight < least
        below += weight if weight >= least else 0
        starts[symbol + 1] = singles + (below * scale >> 32)
    return len(row)


@kernel
def code_states(channel: Channel, states: NDArray[np.uint32]) -> None:
    for lane in range(len(states)):
        state = np.int64(states[lane])
        length = channel.low_bits(bit_length(state) - WORD_BITS - 1, 4) + WORD_BITS
        states[lane] = 1 << length | channel.low_bits(state, length)
