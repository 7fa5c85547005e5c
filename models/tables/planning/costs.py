"""Quick estimates of code lengths, in bits a row."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes
from mixcode.models.bytes.v1.basics import at, scramble, top_bits
from mixcode.models.survey.numbering import tally
from mixcode.models.tables.v1.cells import Codes
from mixcode.models.tables.v1.neighbours import log2

WIDTH = 16
_TOKENS, _TOTALS = 1024, 4096


def gains(samples: Codes, which: Any, skipped: int) -> Any:
    """The first row of `samples` is the child of the first row of `which`, and so on. Gives what
    each row that is named there saves on it. A -1 names none."""
    count, saved = samples.shape[1], np.zeros(which.shape)
    counts = [tally(child, child.max() + 1).take(child) for child in samples[: len(which)]]
    priors = np.array(counts, np.float32).reshape(-1, count) / np.float32(count)
    room = np.zeros(2 * count + _TOTALS + (2 << count.bit_length()), np.int32)
    _compare(samples, priors, which, room, skipped, saved)
    return saved


@kernel
def _compare(samples: Codes, priors: Any, which: Any, room: Any, skipped: int, saved: Any) -> None:
    seen, tables = room[: 2 * samples.shape[1]], room[2 * samples.shape[1] :]
    for child in range(len(which)):
        for index, context in enumerate(which[child]):
            if context >= 0:
                _count(samples[child], samples[context], tables, seen)
                saved[child, index] = _gain(priors[child], seen, skipped)


@kernel
def _count(child: Codes, context: Codes, tables: Codes, seen: Codes) -> None:
    """How often each row's pair, and its context, came before it."""
    tables[:] = 0
    count, totals, pairs = len(child), tables[:_TOTALS], tables[_TOTALS:]
    for row in range(count):
        outer = scramble(at(context, row))
        key = np.int64(scramble(outer ^ np.uint64(at(child, row))) >> np.uint64(20))
        place, check = key >> 20 & len(pairs) - 1, key & 0x7FFF0000
        entry = at(pairs, place)
        entry = lanes.select(entry & 0x7FFF0000 == check, entry, check)
        lanes.store(pairs, place, entry + 1)
        lanes.store(seen, row, entry & 0xFFFF)
        total = at(totals, top_bits(outer, 12))
        lanes.store(totals, top_bits(outer, 12), total + 1)
        lanes.store(seen, count + row, total)


@kernel
def _gain(priors: Any, seen: Codes, skipped: int) -> float:
    """The best of three Dirichlet priors: for functions, for tendencies and for slight ones."""
    count = len(priors)
    sharp = middling = broad = lanes.splat(np.float32(0), WIDTH)
    for row in range(skipped, count, WIDTH):
        prior = lanes.load(priors, row, WIDTH)
        pair = lanes.convert(lanes.load(seen, row, WIDTH), np.float32)
        total = lanes.convert(lanes.load(seen, count + row, WIDTH), np.float32)
        sharp += _log((pair / prior + 0.25) / (total + 0.25))
        middling += _log((pair / prior + 4.0) / (total + 4.0))
        broad += _log((pair / prior + 48.0) / (total + 48.0))
    most = max(lanes.total(sharp), lanes.total(middling), lanes.total(broad))
    return float(most) / (count - skipped)


@kernel
def entropy(counts: Any) -> float:
    total, length = counts.sum(), 0.0
    for count in counts:
        length += count * _log(np.float32(total / count)) if count else 0.0
    return float(length / max(total, 1))


@kernel
def _log(number: Any) -> Any:
    """Of float32, to a hundredth of a bit."""
    rough = log2(number)
    fraction = rough - lanes.floor(rough)
    return rough + fraction * (1.0 - fraction) * 0.345


@kernel(inline=False)
def spread(residuals: Any, weights: Any) -> float:
    """Of real numbers, rounded, as tokens of a quarter octave and raw bits. A weight is 0 or 1."""
    counts, raw, total = lanes.scratch(np.int64, _TOKENS), 0, 0
    counts[:] = 0
    for row in range(len(residuals)):
        size = np.float32(int(min(abs(residuals[row]), 2.0**62) + 0.5) + 1)
        token = int(np.int64(lanes.reinterpret(size, np.int32)) >> 21) - (127 << 2)
        weight = int(weights[row])
        counts[2 * token + ((residuals[row] < 0) & (token > 0))] += weight
        raw, total = raw + max((token >> 2) - 2, 0) * weight, total + weight
    return entropy(counts[:512]) + raw / max(total, 1)


def spread_of(numbers: Any) -> float:
    return spread(numbers.astype(np.float64), np.ones(len(numbers)))
