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

_SURE = 0xFFFF
_GATE_LENGTH = 8
_GATE_SHIFT = 4
_GATE_START = 50000
_RISK_SHIFT = 6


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
        self.guess = 0
        self.length = 0
        self.misses = 0  # a bit for each of the last 12 guesses

    def strength(self) -> Any:
        return at(_STRENGTH, self.length)

    def trust(self) -> Any:
        return self.strength() * 4 + at(_DOUBT, self.misses)

    def resume(self, source: int) -> None:
        self.source, self.guess = source, at(self.history, source)
        self.length = self.misses = 0

    def follow(self, position: int, byte: int, recent: Any, older: Any) -> None:
        """Take in the byte at `position`. The index is read one byte after its key is known,
        which hides the cache miss."""
        hit = byte == self.guess
        self.length = lanes.select(hit, min(self.length + 1, _LONGEST), 0)
        self.misses = (2 * self.misses + 1 - hit) & 4095
        self.source += 1

        place = top_bits(self.key, self.bits)
        check = np.int64(self.key) & 63 << POSITION_BITS
        if self.length < self.shortest:
            self._consider(at(self.index, place) ^ check, position, byte)
        lanes.store(self.index, place, check | position)
        self.guess = at(self.history, self.source)

        self.key = scramble(recent & self.recent_mask ^ (older & self.older_mask) * SILVER)
        lanes.prefetch(self.index, top_bits(self.key, self.bits))

    def _consider(self, entry: int, position: int, byte: int) -> None:
        source = lanes.select((entry >= MARGIN) & (entry <= _POSITION), entry, WINDOW)
        theirs = lanes.load(self.history, source - WINDOW, WINDOW)
        ours = lanes.load(self.history, position - WINDOW, WINDOW)
        length = WINDOW + 1 - bit_length(lanes.mask_bits(theirs != ours))
        better = (length >= self.shortest) & (at(self.history, source) == byte)
        self.source = lanes.select(better, source + 1, self.source)
        self.length = lanes.select(better, length, self.length)
        self.misses = lanes.select(better, 0, self.misses)


@native(boundscheck=False)
class Gate:
    """Where a long match has proved reliable, one flag stands for the whole byte."""

    def __init__(self, bits: int, boldness: int) -> None:
        self.bits = bits
        self.threshold = _SURE - (16 << boldness) if boldness else _SURE
        self.records = np.full(1 << bits, _GATE_START, np.uint16)
        self.risks = np.full(((_SURE - self.threshold >> _RISK_SHIFT) + 1, STRENGTHS), 1 << 25)
        self.place = 0

    def is_open(self, match: Any, recent: Any) -> Any:
        if match.length < _GATE_LENGTH:
            self.place = -1
            return False
        situation = (np.int64(recent) & 0xFFFFFF) << 8 | match.guess
        self.place = top_bits(scramble(situation * 4 + (match.strength() + 1) // 4), self.bits)
        return at(self.records, self.place) > self.threshold

    def code(self, channel: Any, match: Any, missed: bool) -> int:
        """Code whether the match's guess is wrong."""
        place = (_SURE - at(self.records, self.place) >> _RISK_SHIFT) * STRENGTHS + match.strength()
        risk = at(self.risks, place)
        wrong: int = channel.decide(risk + 4096, missed)
        lanes.store(self.risks, place, risk + ((wrong * 0xFFFF0000) - risk >> 8))
        return wrong

    def learn(self, hit: bool) -> None:
        if self.place >= 0:
            record = at(self.records, self.place)
            goal = lanes.select(hit, _SURE, 0)
            lanes.store(self.records, self.place, record + (goal - record >> _GATE_SHIFT))
