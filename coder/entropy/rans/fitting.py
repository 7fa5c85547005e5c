"""From counts to tables: which contexts share one, and how finely each is told."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel
from mixcode.entropy.rans.description import FINEST, SYMBOLS, Roots, row_of, rows_in, span_of

Counts = NDArray[np.int32]

_ROOT_COST = 5.0  # bits, which also pay for the reader's time
_ROOT_SCALE = 0.6  # a count's root is known to about a half, so finer steps would not repay
_LARGEST_NORM = 160.0  # of a table's roots
_TOLERATED = 0.002  # of the length, for coarser tables, which are quicker to build and to read
_PRECISIONS = 4  # that are tried, up to the finest
_SLOTS_PER_SYMBOL = 4  # with more, building the tables would be much of the reader's time


@kernel
def _times_log(counts: Any) -> Any:
    """count · log2(count), with the logarithm right to 2⁻¹⁵ and exact in a fixed order."""
    sizes = lanes.convert(lanes.maximum(counts, 1), np.float64)
    bits = lanes.reinterpret(sizes, np.int64)
    mantissa = lanes.reinterpret(bits & (1 << 52) - 1 | 1023 << 52, np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    series = ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    exponent = lanes.convert(lanes.convert(bits >> 52, np.int32) - 1023, np.float64)
    return sizes * (exponent + series * 1.4426950408889634)


@kernel(inline=False)
def _length(counts: Counts, more: Counts) -> float:
    """The bits of both parts, for the sum of two rows."""
    span = max(span_of(counts), span_of(more))
    totals, logs = lanes.splat(np.int32(0), 8), lanes.splat(0.0, 8)
    for first in range(0, span, 8):
        both = lanes.load(counts, first, 8) + lanes.load(more, first, 8)
        totals, logs = totals + both, logs + _times_log(both)
    return float(_times_log(lanes.total(totals)) - lanes.total(logs) + _ROOT_COST * span)


@kernel
def _merge(counts: Counts) -> float:
    """Move each context's counts to the table before, if that is shorter. Gives the length."""
    nothing = lanes.scratch(np.int32, SYMBOLS)
    nothing[:] = 0
    table, length, closed = 0, _length(row_of(counts, 0), nothing), 0.0
    for context in range(1, rows_in(counts)):
        row = row_of(counts, context)
        if not span_of(row):
            continue
        alone, joined = _length(row, nothing), _length(row, row_of(counts, table))
        if length and joined < length + alone:
            for symbol in range(SYMBOLS):
                counts[table * SYMBOLS + symbol] += row[symbol]
                row[symbol] = 0
            length = joined
        else:
            table, length, closed = context, alone, closed + length
    return closed + length


@kernel
def fit_tables(counts: Counts, other_bits: int, roots: Roots) -> int:
    """Fill in the roots, and give the precision. The counts are used up."""
    length, symbols = _merge(counts) + other_bits, 0
    # For each precision, about the bits that go to giving every rare symbol a whole slot.
    precisions, wastes = FINEST - lanes.ramp(np.int32, _PRECISIONS), lanes.splat(0.0, _PRECISIONS)
    for context in range(rows_in(counts)):
        row, total = row_of(counts, context), 0
        row = row[: span_of(row)]
        for count in row:
            total += count
        scale, symbols = min(_ROOT_SCALE, _LARGEST_NORM / math.sqrt(total + 1)), symbols + total
        slots = total / lanes.convert(1 << precisions, np.float64)
        for symbol, count in enumerate(row):
            if count:
                roots[context * SYMBOLS + symbol] = max(int(math.sqrt(count) * scale + 0.5), 1)
                wastes += 1.44 * lanes.maximum(slots - count, 0.0)
    slow = lanes.convert(1 << precisions, np.int64) * rows_in(counts) > _SLOTS_PER_SYMBOL * symbols
    tolerated = length * _TOLERATED * (1 + 7 * lanes.convert(slow, np.float64))
    enough = wastes - lanes.lane(wastes, 0) < tolerated
    return int(lanes.smallest(lanes.select(enough, precisions, FINEST)))
