"""Guessing the next byte from the last time that the recent bytes were seen."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.exact import bit_length
from mixcode.models.bytes.engine.basics import SILVER, at, scramble, top_bits

WINDOW = 32  # bytes compared when a match is found
MARGIN = 2 * WINDOW  # zeros before the first byte of the history
POSITION_BITS = 26  # an entry's other 6 bits are a check
STRENGTHS = 12
TRUSTS = 4 * STRENGTHS

_POSITION = (1 << POSITION_BITS) - 1
_LONGEST = 255
_STRENGTH = np.searchsorted([1, 2, 4, 6, 8, 12, 16, 24, 33, 64, 128], np.arange(256), "right")
_STRENGTH = _STRENGTH.astype(np.uint8)
_DOUBT = np.searchsorted([1, 2, 5], np.bitwise_count(np.arange(4096)), "right").astype(np.uint8)


def _low_bytes(count: int) -> np.uint64:
    return np.uint64(256 ** min(max(count, 0), 8) - 1)


@native(boundscheck=False)
class Match:
    """Follows an earlier position, through misses too, until a match of `shortest` bytes is
    found elsewhere."""

    def __init__(self, history: Any, index: Any, shortest: int) -> None:
        self.history = history
        self.index = index
        self.bits = len(index).bit_length() - 1
        self.shortest = shortest
        self.recent_mask = _low_bytes(shortest - 1)
        self.older_mask = _low_bytes(shortest - 9)
        self.key = np.uint64(0)
        self.source = WINDOW
        self.guess = self.candidate = 0
        self.length = 0
        self.misses = 0  # a bit for each of the last 12 guesses

    def strength(self) -> Any:
        return at(_STRENGTH, self.length)

    def trust(self) -> Any:
        return self.strength() * 4 + at(_DOUBT, self.misses)

    def resume(self, source: int) -> None:
        self.source, self.guess = source, at(self.history, source)
        self.length = self.misses = self.candidate = 0

    def follow(self, position: int, byte: int, recent: Any, older: Any) -> None:
        """Take in the byte at `position`. The index is read one byte after its key is known,
        and the candidate compared later still, which hides both cache misses."""
        hit = byte == self.guess
        self.length = lanes.select(hit, min(self.length + 1, _LONGEST), 0)
        self.misses = (2 * self.misses + 1 - hit) & 4095
        self.source += 1
        self.guess = at(self.history, self.source)

        place = top_bits(self.key, self.bits)
        check = np.int64(self.key) & 63 << POSITION_BITS
        entry = at(self.index, place) ^ check
        wanted = (self.length < self.shortest) & (entry >= MARGIN) & (entry <= _POSITION)
        self.candidate = lanes.select(wanted, entry, 0)
        lanes.prefetch(self.history, self.candidate - WINDOW // 2)
        lanes.store(self.index, place, check | position)

        self.key = scramble(recent & self.recent_mask ^ (older & self.older_mask) * SILVER)
        lanes.prefetch(self.index, top_bits(self.key, self.bits))

    def settle(self, position: int) -> None:
        """Compare the candidate with the bytes up to `position`, and follow it if it matches."""
        if self.candidate:
            theirs = lanes.load(self.history, self.candidate + 1 - WINDOW, WINDOW)
            ours = lanes.load(self.history, position + 1 - WINDOW, WINDOW)
            length = WINDOW - bit_length(lanes.mask_bits(theirs != ours))
            better = length >= self.shortest
            self.source = lanes.select(better, self.candidate + 1, self.source)
            self.length = lanes.select(better, length, self.length)
            self.misses = lanes.select(better, 0, self.misses)
            self.guess, self.candidate = at(self.history, self.source), 0
