"""The decoding channel."""

from typing import Any

import numpy as np
from bitarray import bitarray

from mixcode import lanes
from mixcode.channels.base import SMALLEST_RANGE, WORD, Channel
from mixcode.channels.shares import TOTAL
from mixcode.compiler.marks import native
from mixcode.errors import TruncatedError

_WINDOW_WORDS = 2  # how far the window of a whole message can reach past its end


@native(boundscheck=False)
class Reader(Channel):
    """`offset` is how far the message lies above the interval's low end, with zeros for the bits
    past its end."""

    reading = True

    def __init__(self, bits: bitarray, memory_limit: int | None = None) -> None:
        super().__init__(memory_limit)
        padding = bytes(-bits.nbytes % 4 + 4 * _WINDOW_WORDS)
        self.words = np.frombuffer(bits.tobytes() + padding, ">u4").astype(np.uint32)
        self.length = len(bits)
        self.offset = np.uint64(self.words[0])
        self.taken = 1

    def decide(self, ones: int, bit: int) -> int:
        split = self._scaled(ones)
        one = self.offset < split
        self._move(self._keep_side(split, one))
        return int(one)

    def target(self) -> int:
        estimate = lanes.convert(self.offset, np.float64) / lanes.convert(self.range, np.float64)
        point = int(estimate * TOTAL)
        # Rounding leaves the estimate at most one away, and so rarely that the branch is free.
        if self._scaled(point + 1) <= self.offset and point < TOTAL - 1:
            return self._corrected(point + 1)
        if self._scaled(point) > self.offset:
            return self._corrected(point - 1)
        return point

    def _corrected(self, point: int) -> int:
        while point < TOTAL - 1 and self._scaled(point + 1) <= self.offset:
            point += 1
        return point

    def narrow(self, low: int, high: int) -> None:
        self._move(self._keep_share(low, high))

    def _move(self, distance: Any) -> None:
        self.offset -= distance
        if self.range < SMALLEST_RANGE:
            if self.taken == len(self.words):
                raise TruncatedError("the bits run out")
            self.offset = (self.offset << WORD) | np.uint64(self.words[np.uint64(self.taken)])
            self.range <<= WORD
            self.taken += 1

    def near_end(self) -> bool:
        return 32 * (self.taken + 1) > self.length

    def ran_out(self) -> bool:
        """Whether bits past the end could have changed what was read."""
        unknown = 32 * self.taken - self.length
        if unknown <= 0:
            return False
        return unknown > 63 or bool(np.uint64(1) << np.uint64(unknown) > self.range - self.offset)
