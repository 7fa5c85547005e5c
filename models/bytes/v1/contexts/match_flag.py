"""Where a long match has proved reliable, one flag stands for the whole byte, as in LZP."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.v1.basics import at, scramble, top_bits
from mixcode.models.bytes.v1.contexts.matches import LENGTH_BINS

_SHORTEST_MATCH = 8
_SURE = 0xFFFF
_FIRST_HIT_RATE = 50000
_HIT_RATE_SHIFT = 4
_BIN_SHIFT = 6  # from a hit rate to its row of miss probabilities
_FIRST_MISS, _LEAST_MISS, _MAX_MISS = 1 << 25, 1 << 12, 0xFFFF0000
_MISS_SHIFT = 8


@native(boundscheck=False)
class MatchFlag:
    """A hit rate by context, refined by an adaptive probability map. Entry 0 of each is a spare."""

    def __init__(self, bits: int, flag_range: int) -> None:
        self.bits = bits
        self.threshold = max(_SURE - (16 << flag_range), 0) if flag_range else _SURE
        self.hit_rates = np.full(1 + (1 << bits), _FIRST_HIT_RATE, np.uint16)
        bins = (_SURE - self.threshold >> _BIN_SHIFT) + 1
        self.miss_probabilities = np.full(1 + bins * LENGTH_BINS, _FIRST_MISS, np.uint32)
        self.slot = self.bin = self.expected = 0

    def miss_probability(self, match: Any, recent: Any) -> Any:
        """That the expected byte is wrong, of 2**32; or 0 if a flag is not worth while."""
        self.slot, self.bin, self.expected = 0, 0, match.expected
        if match.length < _SHORTEST_MATCH:
            return 0
        context = (np.int64(recent) & 0xFFFFFF) << 8 | match.expected
        self.slot = 1 + top_bits(scramble(context * 4 + (match.length_bin() + 1) // 4), self.bits)
        hit_rate = at(self.hit_rates, self.slot)
        if hit_rate <= self.threshold:
            return 0
        self.bin = 1 + (_SURE - hit_rate >> _BIN_SHIFT) * LENGTH_BINS + match.length_bin()
        return at(self.miss_probabilities, self.bin) + _LEAST_MISS

    def update(self, byte: int) -> None:
        if self.slot:
            hit, hit_rate = byte == self.expected, at(self.hit_rates, self.slot)
            hit_rate += lanes.select(hit, _SURE, 0) - hit_rate >> _HIT_RATE_SHIFT
            lanes.store(self.hit_rates, self.slot, hit_rate)
            miss = at(self.miss_probabilities, self.bin)
            miss += lanes.select(hit, 0, _MAX_MISS) - miss >> _MISS_SHIFT
            lanes.store(self.miss_probabilities, self.bin, miss)
