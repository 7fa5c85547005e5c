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


def _low_bytes(count: int) -> np.uint64:
    return np.uint64(256 ** min(max(count, 0), 8) - 1)


@native(boundscheck=False)
class Match:
    """Follows an earlier position, through misses too, until a match of `shortest` bytes is
    found elsewhere."""

    def __init__(self, window: Any, index: Any, shortest: int) -> None:
        self.window = window
        self.index = index
        self.bits = len(index).bit_length() - 1
        self.shortest = shortest
        self.recent_mask = _low_bytes(shortest - 1)
        self.older_mask = _low_bytes(shortest - 9)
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
