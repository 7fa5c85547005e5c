"""From counts to tables: which contexts share one, and how finely each is told."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel
from mixcode.entropy.rans.description import (
    COARSEST,
    FINEST,
    SYMBOLS,
    Roots,
    row_of,
    rows_in,
    span_of,
)

Counts = NDArray[np.int32]

_ROOT_COST = 5.0  # bits, which also pay for the reader's time
_ROOT_SCALE = 0.6  # a count's root is known to about a half, so finer steps would not repay
_LARGEST_NORM = 160.0  # of a table's roots
_TOLERATED = 0.002  # of the length, for coarser tables, which are quicker to build and to read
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
def _waste(counts: Counts, precision: int) -> float:
    """About the bits that go to giving every rare symbol a whole slot."""
    waste = 0.0
    for context in range(rows_in(counts)):
        span, total = span_of(row_of(counts, context)), 0
        for symbol in range(span):
            total += counts[context * SYMBOLS + symbol]
        slot = total / (1 << precision)
        for symbol in range(span):
            if counts[context * SYMBOLS + symbol]:
                waste += 1.44 * max(slot - counts[context * SYMBOLS + symbol], 0.0)
    return waste


@kernel
def fit_tables(counts: Counts, other_bits: int, roots: Roots) -> int:
    """Fill in the roots, and give the precision. The counts are used up."""
    length, symbols = _merge(counts) + other_bits, 0
    for context in range(rows_in(counts)):
        span, total = span_of(row_of(counts, context)), 0
        for symbol in range(span):
            total += counts[context * SYMBOLS + symbol]
        scale, symbols = min(_ROOT_SCALE, _LARGEST_NORM / math.sqrt(total + 1)), symbols + total
        for symbol in range(span):
            count = counts[context * SYMBOLS + symbol]
            roots[context * SYMBOLS + symbol] = max(
                int(math.sqrt(count) * scale + 0.5), int(count > 0)
            )
    precision, least = COARSEST + 1, _waste(counts, FINEST)
    while precision < FINEST:
        slow = rows_in(counts) << precision > _SLOTS_PER_SYMBOL * symbols
        if _waste(counts, precision) - least < length * _TOLERATED * (8 if slow else 1):
            break
        precision += 1
    return precision
