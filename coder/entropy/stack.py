"""The stack coder: rANS with shares of 32 bits, a state of 64 and words of 16. The state is at
least 2**48 unless no word lies below it, so every whole number is a stack. It is specified in
docs/spec/stack.md."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import native
from mixcode.entropy.base import WORD, RangeChannel
from mixcode.entropy.buffer import new_buffer, put_long
from mixcode.protocol.shares import TOTAL

FLOOR = 2  # words of zeros below the bottom, so that two can always be loaded
_LEAST_STATE = np.uint64(1 << 48)
_POINT = np.uint64(TOTAL - 1)
_PHASE = np.uint64(0x9E3779B9)  # so that an empty stack gives likely symbols, not the lowest


class _Gapless(RangeChannel):
    gapless = True

    def decide(self, ones: int, bit: int) -> int:
        one = self.target() < ones if self.reading else bit != 0
        self.narrow(lanes.select(one, 0, ones), lanes.select(one, ones, TOTAL))
        return int(one)

    def plain(self, words: NDArray[np.uint32]) -> None:
        for index in range(len(words)):
            word = self.low_bits(words[index], 32)
            if self.reading:
                words[index] = word


@native(boundscheck=False)
class Recorder(_Gapless):
    """Notes a call's shares, since the last must be pushed first."""

    def __init__(self) -> None:
        super().__init__()
        self.buffer, self.noted = new_buffer(), 0

    def narrow(self, low: int, high: int) -> None:
        put_long(self.buffer, self.noted, low << 32 | high - low - 1)
        self.noted += 1


@native(boundscheck=False)
class Pile(_Gapless):
    """As a channel, it pops."""

    reading = True

    def __init__(self, number: bytes) -> None:
        """`number` is little-endian, and does not end in a zero."""
        super().__init__()
        words = np.frombuffer(number + bytes(len(number) % 2), "<u2")
        below, spare = max(len(words) - 4, 0), np.zeros(FLOOR, np.uint16)
        self.state = np.uint64(int.from_bytes(words[below:].tobytes(), "little"))
        self.words = np.concatenate([spare, words[:below], spare])
        self.height = FLOOR + below

    def target(self) -> int:
        return int(np.int64((self.state + _PHASE) & _POINT))

    def estimate(self) -> int:
        return self.target()

    def holds(self, low: int, high: int) -> bool:
        return bool(np.uint64(self.target() - low) < np.uint64(high - low))

    def narrow(self, low: int, high: int) -> None:
        state = np.uint64(high - low) * (self.state >> WORD) + np.uint64(self.target() - low)
        due = min(int(state < _LEAST_STATE) + int(state <= _POINT), self.height - FLOOR)
        topmost = lanes.load(self.words, self.height - 2, 2)
        two = lanes.lane(lanes.reinterpret(topmost, np.uint32), 0)
        self.state = state << np.uint64(16 * due) | np.uint64(two) >> np.uint64(32 - 16 * due)
        self.height -= due

    def push(self, shares: Any) -> None:
        """There must be room for two words a share, and two more."""
        state, height = self.state, self.height
        for index in range(len(shares) - 1, -1, -1):
            share = lanes.load(shares, index, 0)
            size = (share & _POINT) + np.uint64(1)
            due = int(state >> WORD >= size) + int(state >> np.uint64(48) >= size)
            lanes.store(self.words, height, state)
            lanes.store(self.words, height + 1, state >> np.uint64(16))
            state, height = state >> np.uint64(16 * due), height + due
            quotient = state // size
            point = state - quotient * size + (share >> WORD)
            state = quotient << WORD | (point - _PHASE) & _POINT
        self.state, self.height = state, height
