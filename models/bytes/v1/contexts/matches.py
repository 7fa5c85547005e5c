"""The match model: it expects the byte that came after the recent bytes when last seen."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import SILVER, at, scramble, top_bits

VERIFIED = 32  # bytes compared when a match is found
MARGIN = 2 * VERIFIED  # zeros before the first byte of the window
POSITION_BITS = 26  # an entry's other 6 bits are a check
LENGTH_BINS = 12
MATCH_STATES = 4 * LENGTH_BINS

_POSITION = (1 << POSITION_BITS) - 1
_LONGEST = 255
_LENGTH_BIN = np.searchsorted([1, 2, 4, 6, 8, 12, 16, 24, 33, 64, 128], np.arange(256), "right")
_LENGTH_BIN = _LENGTH_BIN.astype(np.uint8)
_MISS_BIN = np.searchsorted([1, 2, 5], np.bitwise_count(np.arange(4096)), "right").astype(np.uint8)

_SHORTEST_FLAGGED = 8
_SURE = 0xFFFF
_FIRST_HIT_RATE = 50000
_HIT_RATE_SHIFT = 4
_BIN_SHIFT = 6  # from a hit rate to its row of miss probabilities
_FIRST_MISS, _LEAST_MISS, _MAX_MISS = 1 << 25, 1 << 12, 0xFFFF0000
_MISS_SHIFT = 8


@native(boundscheck=False)
class Match:
    """Follows an earlier position, through misses too, until a match of `shortest` bytes is
    found elsewhere."""

    def __init__(self, window: Any, index: Any, shortest: int) -> None:
        self.window = window
        self.index = index
        self.bits = len(index).bit_length() - 1
        self.shortest = shortest
        hashed = 256 ** max(shortest - 1, 0) - 1  # a mask of the last bytes
        self.recent_mask, self.older_mask = (np.uint64((hashed >> n) % 2**64) for n in (0, 64))
        self.key = np.uint64(0)
        self.source = VERIFIED
        self.expected = self.candidate = 0
        self.length = 0
        self.misses = 0  # a bit for each of the last 12 bytes

    def length_bin(self) -> Any:
        return at(_LENGTH_BIN, self.length)

    def state(self) -> Any:
        return self.length_bin() * 4 + at(_MISS_BIN, self.misses)

    def resume(self, source: int) -> None:
        self.source, self.expected = source, at(self.window, source)
        self.length = self.misses = self.candidate = 0

    def update(self, position: int, byte: int, recent: Any, older: Any) -> None:
        """Take in the byte at `position`. The index is read one byte after its key is known,
        and the candidate compared later still, which hides both cache misses."""
        hit = byte == self.expected
        self.length = lanes.select(hit, min(self.length + 1, _LONGEST), 0)
        self.misses = (2 * self.misses + 1 - hit) & 4095
        self.source += 1
        self.expected = at(self.window, self.source)

        place = top_bits(self.key, self.bits)
        check = np.int64(self.key) & 63 << POSITION_BITS
        entry = at(self.index, place) ^ check
        wanted = (self.length < self.shortest) & (entry >= MARGIN) & (entry <= _POSITION)
        self.candidate = lanes.select(wanted, entry, 0)
        lanes.prefetch(self.window, self.candidate - VERIFIED // 2)
        lanes.store(self.index, place, check | position)

        self.key = scramble(recent & self.recent_mask ^ (older & self.older_mask) * SILVER)
        lanes.prefetch(self.index, top_bits(self.key, self.bits))

    def verify(self, position: int) -> None:
        """Compare the candidate with the bytes up to `position`, and follow it if it matches."""
        if self.candidate:
            theirs = lanes.load(self.window, self.candidate + 1 - VERIFIED, VERIFIED)
            ours = lanes.load(self.window, position + 1 - VERIFIED, VERIFIED)
            length = VERIFIED - bit_length(lanes.mask_bits(theirs != ours))
            better = length >= self.shortest
            self.source = lanes.select(better, self.candidate + 1, self.source)
            self.length = lanes.select(better, length, self.length)
            self.misses = lanes.select(better, 0, self.misses)
            self.expected, self.candidate = at(self.window, self.source), 0


@native(boundscheck=False)
class MatchFlag:
    """Where a long match has proved reliable, one flag stands for the whole byte, as in LZP.
    A hit rate by context, refined by an adaptive probability map. Entry 0 of each is a spare."""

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
        if match.length < _SHORTEST_FLAGGED:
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
