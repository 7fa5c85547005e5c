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
from mixcode.compiler.marks import native
from mixcode.errors import DamagedError, PredictionError
from mixcode.lanes import Lanes
from mixcode.protocol.interfaces import Channel
from mixcode.protocol.shares import TOTAL, up_to

# Above this, rounding in the sum of the weights could push the shares past `TOTAL`.
MAX_ALPHABET = 1 << 24
# What a possible symbol's probability is raised to in `spread`, so that products stay positive.
FLOOR = 2.0**-200

_BLOCK = 16
_AHEAD = 1024  # entries; past the end of a short row lie the next symbols' rows
_SAFE_SUM, _RESCALE = 2.0**900, 2.0**200


@dataclass
class Row:
    """Subclasses turn entries into weights, with the help of a `bias` that they choose."""

    entries: NDArray[Any]

    @property
    def alphabet(self) -> int:
        return len(self.entries)

    def block(self, start: int, bias: float) -> tuple[Lanes, Lanes]:
        """The weights from `start` on, and which of them are possible."""
        raise NotImplementedError

    def survey(self) -> tuple[float, float, int]:
        """The bias, the sum of the weights, and the number of possible symbols."""
        raise NotImplementedError

    def log2_weight(self, symbol: int, bias: float) -> float:
        raise NotImplementedError

    def _load(self, start: int, fill: float) -> Lanes:
        if start + _BLOCK <= len(self.entries):
            entries = lanes.load(self.entries, start, _BLOCK)
        else:
            entries = lanes.load_padded(self.entries, start, _BLOCK, fill)
        return lanes.convert(entries, np.float64)

    def _sum(self, bias: float) -> tuple[float, int]:
        if not 0 < len(self.entries) <= MAX_ALPHABET:
            raise PredictionError("a row must have between 1 and 2**24 entries")
        sums, counts = lanes.splat(0.0, _BLOCK), lanes.splat(0.0, _BLOCK)
        for start in range(0, len(self.entries), _BLOCK):
            lanes.prefetch(self.entries, start + _AHEAD)
            weights, possible = self.block(start, bias)
            sums += lanes.select(weights < 0.0, math.nan, weights)
            counts += lanes.select(possible, 1.0, 0.0)
        return lanes.total(sums), int(lanes.total(counts))

    def _shares(self, start: int, bias: float, scale: float) -> Lanes:
        weights, possible = self.block(start, bias)
        return lanes.floor(weights * scale) + lanes.select(possible, 1.0, 0.0)

    def _scale(self, total: float, possible: int) -> float:
        # The nudge makes a lone symbol's share all of TOTAL, whichever way the division rounds.
        return (TOTAL - possible + (0.5 if possible == 1 else 0.0)) / total

    def transmit(self, channel: Channel, symbol: Any) -> int:
        bias, total, possible = self.survey()
        scale = self._scale(total, possible)
        if channel.reading:
            point = float(channel.target())
            start, below = self._block_holding(point, bias, scale)
        else:
            point = 0.0
            start = up_to(symbol, len(self.entries) - 1) & -_BLOCK
            below = self._shares_before(start, bias, scale)
        shares = self._shares(start, bias, scale)
        ends = lanes.running_total(shares) + below
        lane = lanes.count_true(ends <= point) if channel.reading else int(symbol) - start
        high, share = int(lanes.lane(ends, lane)), int(lanes.lane(shares, lane))
        if share == 0:
            channel.impossible()
        if channel.checking:
            channel.witness(self.signature())
        channel.narrow(high - share, high)
        return int(start + lane)

    def _shares_before(self, stop: int, bias: float, scale: float) -> Any:
        sums = lanes.splat(0.0, _BLOCK)
        for start in range(0, stop, _BLOCK):
            sums += self._shares(start, bias, scale)
        return lanes.total(sums)

    def _block_holding(self, point: float, bias: float, scale: float) -> tuple[int, float]:
        below = 0.0
        for start in range(0, len(self.entries), _BLOCK):
            above = below + lanes.total(self._shares(start, bias, scale))
            if above > point:
                return start, below
            below = above
        raise DamagedError("the bits point between the symbols")

    def tabulate(self, ends: NDArray[np.int64]) -> tuple[float, float]:
        """Write where each symbol's share ends. Gives the bias and the sum of the weights."""
        bias, total, possible = self.survey()
        scale, end = self._scale(total, possible), 0
        for start in range(0, len(ends), _BLOCK):
            shares = self._shares(start, bias, scale)
            for lane in range(min(_BLOCK, len(ends) - start)):
                end += int(lanes.lane(shares, lane))
                ends[start + lane] = end
        return bias, total

    def surprisal(self, symbol: Any) -> float:
        bias, total, _ = self.survey()
        return exact.log2(total) - self.log2_weight(up_to(symbol, len(self.entries) - 1), bias)

    def spread(self, probabilities: NDArray[np.float64]) -> None:
        """Write every symbol's probability."""
        if len(probabilities) != len(self.entries):
            raise PredictionError("a member of a mixture changed the size of its alphabet")
        bias, total, _ = self.survey()
        for start in range(0, len(probabilities), _BLOCK):
            weights, possible = self.block(start, bias)
            chances = lanes.select(possible, lanes.maximum(weights * (1.0 / total), FLOOR), 0.0)
            for lane in range(min(_BLOCK, len(probabilities) - start)):
                probabilities[start + lane] = lanes.lane(chances, lane)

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

    def block(self, start: int, bias: float) -> tuple[Lanes, Lanes]:
        weights = self._load(start, 0.0)
        return weights * bias, weights > 0.0

    def survey(self) -> tuple[float, float, int]:
        total, possible = self._sum(1.0)
        if 1 / _SAFE_SUM < total < _SAFE_SUM:
            return 1.0, total, possible
        bias = _RESCALE if total < 1.0 else 1 / _RESCALE
        total = total if math.isnan(total) else self._sum(bias)[0]
        if not 0.0 < total < math.inf:
            raise PredictionError("weights must be finite, not negative and not all zero")
        return bias, total, possible

    def log2_weight(self, symbol: int, bias: float) -> float:
        return exact.log2(float(self.entries[symbol])) + exact.log2(bias)


@native(boundscheck=False)
class Logits(Row):
    """The bias is the largest logit."""

    def block(self, start: int, bias: float) -> tuple[Lanes, Lanes]:
        logits = self._load(start, -math.inf)
        weights = lanes.select(logits <= bias, exact.exp(logits - bias), math.nan)
        return weights, logits > -math.inf

    def survey(self) -> tuple[float, float, int]:
        tops = lanes.splat(-math.inf, _BLOCK)
        for start in range(0, len(self.entries), _BLOCK):
            tops = lanes.maximum(self._load(start, -math.inf), tops)
        bias = lanes.largest(tops)
        total, possible = self._sum(bias)
        if not (math.isfinite(bias) and total >= 1.0):
            raise PredictionError("logits must not be NaN, +inf or all -inf")
        return bias, total, possible

    def log2_weight(self, symbol: int, bias: float) -> float:
        return (float(self.entries[symbol]) - bias) * exact.LOG2_E
