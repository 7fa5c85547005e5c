"""Coding a symbol under a row of weights or logits, in two passes and with no table.

A symbol's share is `floor(weight · scale)`, plus 1 if it is possible at all. The scale leaves room
for those ones, so the shares never sum to more than `TOTAL`. Shares are whole numbers held in
floats, which makes their sums exact in any order.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import exact, lanes
from mixcode.compiler.marks import Constant, kernel, native
from mixcode.errors import DamagedError, PredictionError
from mixcode.lanes import Lanes
from mixcode.protocol.interfaces import Channel
from mixcode.protocol.shares import TOTAL, up_to

# Above this, rounding in the sum of the weights could push the shares past `TOTAL`.
MAX_ALPHABET = 1 << 24
# What a possible symbol's probability is raised to in `spread`, so that products stay positive.
FLOOR = 2.0**-200

_BLOCK = Constant(16)
_PAIR = Constant(32)  # two blocks at once hide the latency of `exp`
_LOWER, _UPPER = tuple(range(_BLOCK)), tuple(range(_BLOCK, _PAIR))
_AHEAD = 1024  # entries; past the end of a short row lie the next symbols' rows
_SAFE_SUM, _RESCALE = 2.0**900, 2.0**200


@kernel
def _is_kept(start: int, kept: NDArray[np.float64]) -> Any:
    """Unsigned, so that the compiler sees that an empty array keeps nothing."""
    return np.uint64(start) < np.uint64(len(kept))


@native(boundscheck=False)
@dataclass
class _Scaling:
    """What the first pass over a row leaves for the second."""

    bias: float
    total: float
    scale: float
    all_possible: bool
    kept: NDArray[np.float64]


@dataclass
class Row:
    """Subclasses turn entries into weights, with the help of a `bias` that they choose."""

    entries: np.ndarray

    kept = 0  # weights that the second pass takes from the first, if they are costly

    @property
    def alphabet(self) -> int:
        return len(self.entries)

    def weights(self, start: int, count: int, bias: float) -> Lanes:
        """`count` of them, from `start` on."""
        raise NotImplementedError

    def possible(self, entries: Lanes) -> Lanes:
        raise NotImplementedError

    def survey(self, kept: NDArray[np.float64]) -> tuple[float, float, int]:
        """The bias, the sum of the weights, and the number of possible symbols. The first weights
        are left in `kept`."""
        raise NotImplementedError

    def log2_weight(self, symbol: int, bias: float) -> float:
        raise NotImplementedError

    def _load(self, start: int, count: int) -> Lanes:
        if start + count <= len(self.entries):
            return lanes.load(self.entries, start, count)
        return lanes.load_padded(self.entries, start, count, 0)

    def _sum(self, bias: float, kept: NDArray[np.float64]) -> Any:
        if not 0 < len(self.entries) <= MAX_ALPHABET:
            raise PredictionError("a row must have between 1 and 2**24 entries")
        sums = lanes.splat(0.0, _BLOCK)
        for start in range(0, len(self.entries), _PAIR):
            lanes.prefetch(self.entries, start + _AHEAD)
            lanes.prefetch(self.entries, start + _AHEAD + _BLOCK)
            weights = self.weights(start, _PAIR, bias)
            if _is_kept(start, kept):
                lanes.store(kept, start, weights)
            sums += lanes.shuffle(weights, weights, _LOWER)
            sums += lanes.shuffle(weights, weights, _UPPER)
        return lanes.total(sums)

    def _count(self, start: int) -> Any:
        """Of the possible symbols in a block."""
        return lanes.count_true(self.possible(self._load(start, _BLOCK)))

    def _count_before(self, stop: int) -> int:
        count = start = 0
        while start < stop:
            count, start = count + self._count(start), start + _BLOCK
        return count

    def _floors(self, start: int, count: int, scaling: "_Scaling") -> Lanes:
        if _is_kept(start, scaling.kept):
            return lanes.floor(lanes.load(scaling.kept, start, count) * scaling.scale)
        return lanes.floor(self.weights(start, count, scaling.bias) * scaling.scale)

    def _shares(self, start: int, scaling: "_Scaling") -> Lanes:
        ones = lanes.select(self.possible(self._load(start, _BLOCK)), 1.0, 0.0)
        return self._floors(start, _BLOCK, scaling) + ones

    def _scaling(self, kept: NDArray[np.float64]) -> "_Scaling":
        bias, total, possible = self.survey(kept)
        # The nudge makes a lone symbol's share all of TOTAL, whichever way the division rounds.
        scale = (TOTAL - possible + (0.5 if possible == 1 else 0.0)) / total
        return _Scaling(bias, total, scale, possible == len(self.entries), kept)

    def transmit(self, channel: Channel, symbol: Any) -> int:
        scaling = self._scaling(lanes.scratch(np.float64, self.kept))
        if channel.reading:
            point = float(channel.target())
            if channel.gapless and lanes.rarely(point >= TOTAL - 2 * len(self.entries) - 64):
                point = min(point, self._shares_before(len(self.entries), scaling) - 1)
            start, below = self._block_holding(point, scaling)
        else:
            point = 0.0
            start = up_to(symbol, len(self.entries) - 1) & -_BLOCK
            below = self._shares_before(start, scaling)
        shares = self._shares(start, scaling)
        ends = lanes.running_total(shares) + below
        lane = lanes.count_true(ends <= point) if channel.reading else int(symbol) - start
        if lane == _BLOCK:
            raise DamagedError("the bits point between the symbols")
        high, share = int(lanes.lane(ends, lane)), int(lanes.lane(shares, lane))
        if share == 0:
            channel.impossible()
        if channel.checking:
            channel.witness(self.signature())
        last = channel.gapless and self._is_last(start + lane)
        channel.narrow(high - share, TOTAL if last else high)
        return int(start + lane)

    def _is_last(self, symbol: int) -> bool:
        """Of the possible ones. Where no gap may be left, it takes what rounding leaves over."""
        start = symbol + 1
        while start < len(self.entries) and not self._count(start):
            start += _BLOCK
        return start >= len(self.entries)

    def _shares_before(self, stop: int, scaling: "_Scaling") -> Any:
        sums = lanes.splat(0.0, _BLOCK)
        for start in range(0, stop, _BLOCK):
            sums += self._floors(start, _BLOCK, scaling)
        return lanes.total(sums) + (stop if scaling.all_possible else self._count_before(stop))

    def _block_holding(self, point: float, scaling: "_Scaling") -> tuple[int, float]:
        """Past the row's end, any point lies in its last block."""
        below, last = 0.0, len(self.entries) - 1 & -_BLOCK
        for start in range(0, last, _PAIR):
            floors, ones, more = self._floors(start, _PAIR, scaling), float(_BLOCK), float(_BLOCK)
            if lanes.rarely(not scaling.all_possible):
                ones, more = self._count(start), self._count(start + _BLOCK)
            middle = below + (lanes.total(lanes.shuffle(floors, floors, _LOWER)) + ones)
            above = middle + (lanes.total(lanes.shuffle(floors, floors, _UPPER)) + more)
            if above > point or start + _BLOCK == last:
                upper = middle <= point
                return start + _BLOCK * upper, lanes.select(upper, middle, below)
            below = above
        return last, below

    def tabulate(self, ends: NDArray[np.int64]) -> tuple[float, float]:
        """Write where each symbol's share ends. Gives the bias and the sum of the weights."""
        scaling, below = self._scaling(lanes.scratch(np.float64, 0)), 0.0
        totals = lanes.scratch(np.float64, _BLOCK)
        for start in range(0, len(self.entries), _BLOCK):
            lanes.store(totals, 0, lanes.running_total(self._shares(start, scaling)) + below)
            for lane in range(min(_BLOCK, len(self.entries) - start)):
                lanes.store(ends, start + lane, np.int64(lanes.load(totals, lane, 0)))
            below = totals[_BLOCK - 1]
        return scaling.bias, scaling.total

    def surprisal(self, symbol: Any) -> float:
        bias, total, _ = self.survey(lanes.scratch(np.float64, 0))
        return exact.log2(total) - self.log2_weight(up_to(symbol, len(self.entries) - 1), bias)

    def spread(self, probabilities: NDArray[np.float64]) -> None:
        """Write every symbol's probability."""
        if len(probabilities) != len(self.entries):
            raise PredictionError("a member of a mixture changed the size of its alphabet")
        bias, total, _ = self.survey(lanes.scratch(np.float64, 0))
        block = lanes.scratch(np.float64, _BLOCK)  # picking lanes one by one is far slower
        for start in range(0, len(probabilities), _BLOCK):
            weights = self.weights(start, _BLOCK, bias)
            possible = self.possible(self._load(start, _BLOCK))
            chances = lanes.select(possible, lanes.maximum(weights * (1.0 / total), FLOOR), 0.0)
            lanes.store(block, 0, chances)
            for lane in range(min(_BLOCK, len(probabilities) - start)):
                probabilities[np.uint64(start + lane)] = block[lane]

    def signature(self) -> int:
        """A 52-bit number that any change to one entry all but surely changes."""
        signature = np.uint64(0)
        for index in range(len(self.entries)):
            bits = np.uint64(exact.float_bits(self.entries[index] + 0.0))
            signature += (bits ^ (bits >> np.uint64(32))) * np.uint64(2 * index + 1)
        return int(signature & np.uint64(2**52 - 1))


@native(boundscheck=False)
class Weights(Row):
    """The bias is a power of two that keeps the sum and its inverse finite."""

    def weights(self, start: int, count: int, bias: float) -> Lanes:
        return lanes.convert(self._load(start, count), np.float64) * bias

    def possible(self, entries: Lanes) -> Lanes:
        return entries > 0

    def survey(self, kept: NDArray[np.float64]) -> tuple[float, float, int]:
        bias, total, possible = 1.0, self._sum(1.0, kept), len(self.entries)
        if lanes.rarely(not 1 / _SAFE_SUM < total < _SAFE_SUM):
            bias = _RESCALE if total < 1.0 else 1 / _RESCALE
            total = self._sum(bias, kept)
        least = self._least()
        if not (0.0 < total < math.inf and least >= 0):
            raise PredictionError("weights must be finite, not negative and not all zero")
        return bias, total, possible if least > 0 else self._count_before(possible)

    def _least(self) -> Any:
        first = lanes.load(self.entries, 0, 0)
        least, whole = lanes.splat(first, _PAIR), len(self.entries) & -_PAIR
        for start in range(0, whole, _PAIR):
            least = lanes.minimum(least, lanes.load(self.entries, start, _PAIR))
        if whole < len(self.entries):
            least = lanes.minimum(least, lanes.load_padded(self.entries, whole, _PAIR, first))
        return lanes.smallest(least)

    def log2_weight(self, symbol: int, bias: float) -> float:
        return exact.log2(float(self.entries[symbol])) + exact.log2(bias)


@native(boundscheck=False)
class Logits(Row):
    """The bias is the largest logit."""

    kept = 4096

    def _load(self, start: int, count: int) -> Lanes:
        """Logits may be integers, among which there is no −∞."""
        if start + count <= len(self.entries):
            return lanes.convert(lanes.load(self.entries, start, count), np.float64)
        entries = lanes.convert(lanes.load_padded(self.entries, start, count, 0), np.float64)
        inside = lanes.ramp(np.float64, count) < float(len(self.entries) - start)
        return lanes.select(inside, entries, -math.inf)

    def weights(self, start: int, count: int, bias: float) -> Lanes:
        return exact.exp(self._load(start, count) - bias)

    def possible(self, entries: Lanes) -> Lanes:
        return entries > -math.inf

    def survey(self, kept: NDArray[np.float64]) -> tuple[float, float, int]:
        bias, finite = self._extremes()
        total = self._sum(bias, kept)
        possible = len(self.entries) if finite else self._count_before(len(self.entries))
        if not (math.isfinite(bias) and total >= 1.0):
            raise PredictionError("logits must not be NaN, +inf or all -inf")
        return bias, total, possible

    def _extremes(self) -> tuple[float, bool]:
        """The largest logit, or NaN if there is one; and whether none is −∞."""
        first, length = lanes.load(self.entries, 0, 0), len(self.entries)
        tops, spoilt = lanes.splat(first, _PAIR), lanes.splat(first, _PAIR) * 0
        for start in range(0, length, _PAIR):
            if start + _PAIR <= length:
                logits = lanes.load(self.entries, start, _PAIR)
            else:
                logits = lanes.load_padded(self.entries, start, _PAIR, first)
            tops, spoilt = lanes.maximum(logits, tops), spoilt + logits * 0
        if lanes.total(spoilt) == 0:
            return float(np.float64(lanes.largest(tops))), True
        for start in range(0, length, _BLOCK):
            if lanes.mask_bits(~(self._load(start, _BLOCK) >= -math.inf)):
                return math.nan, False
        return float(np.float64(lanes.largest(tops))), False

    def log2_weight(self, symbol: int, bias: float) -> float:
        return (float(self.entries[symbol]) - bias) * exact.LOG2_E
