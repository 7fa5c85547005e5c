"""Quick estimates of code lengths, in bits a row."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes
from mixcode.models.bytes.v1.basics import at, scramble, top_bits
from mixcode.models.tables.v1.lists import Codes
from mixcode.models.tables.v1.neighbours import log2

WIDTH = 16
_TOKENS = 1024


class Counter:
    """Buffers for counting pairs in samples of `count` rows, a multiple of WIDTH."""

    def __init__(self, count: int, skipped: int) -> None:
        pairs, totals = np.zeros(2 << count.bit_length(), np.int32), np.zeros(4096, np.int32)
        self._buffers, self._skipped = (pairs, totals, np.zeros((2, count), np.int32)), skipped

    def gains(self, child: Codes, contexts: Codes, which: Any, beside: Codes | None = None) -> Any:
        """What each of these rows of `contexts`, together with `beside`, saves on a child."""
        priors = (np.bincount(child).take(child) / len(child)).astype(np.float32)
        numbers, gains = np.asarray(which, np.int64), np.zeros(len(which))
        beside = np.zeros_like(child) if beside is None else beside
        _compare(child, priors, contexts, numbers, beside, *self._buffers, self._skipped, gains)
        return gains


@kernel
def _compare(
    child: Codes,
    priors: Any,
    contexts: Codes,
    which: Any,
    beside: Codes,
    pairs: Codes,
    totals: Codes,
    seen: Codes,
    skipped: int,
    gains: Any,
) -> None:
    for index in range(len(which)):
        _count(child, contexts[which[index]], beside, pairs, totals, seen)
        gains[index] = _gain(priors, seen, skipped)


@kernel
def _count(
    child: Codes, context: Codes, beside: Codes, pairs: Codes, totals: Codes, seen: Codes
) -> None:
    """How often each row's pair, and its context, came before it."""
    pairs[:], totals[:] = 0, 0
    count = len(child)
    for row in range(count):
        outer = scramble(at(context, row) + (at(beside, row) << 24))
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
    total, length = 0, 0.0
    for count in counts:
        total += count
    for count in counts:
        length += count * _log(np.float32(total / count)) if count else 0.0
    return length / max(total, 1)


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
