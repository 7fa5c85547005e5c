"""The decoding channel."""

import functools
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from bitarray import bitarray
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.compiler.objects.proxies import compiled, replaced
from mixcode.entropy.base import SMALLEST_RANGE, WIDEST_RANGE, WORD, RangeChannel, checked_limit
from mixcode.errors import TruncatedError
from mixcode.exact import float_bits
from mixcode.protocol.shares import TOTAL

_PADDING_WORDS = 3  # the window of a whole message can reach two past its end; one is read ahead
_LONG = 1 << 13  # words, from which a message is worth copying only once
_BIG_WORD = np.dtype(">u4")
_ONE_BIT = np.uint64(1)
_SPARE_MANTISSA = 52 - 32
_ONE = 1023 << 32  # what is left of the float 1.0 without those bits


@native(boundscheck=False)
class Reader(RangeChannel):
    """`offset` is how far the message lies above the interval's low end, with zeros for the bits
    past its end."""

    reading = True

    def __init__(self, bits: bitarray, memory_limit: int | None = None) -> None:
        super().__init__(memory_limit)
        self.words = _words(bits)
        self.length = len(bits)
        self.offset = np.uint64(self.words[0])
        self.taken = 1

    def decide(self, ones: int, bit: int) -> int:
        split = self._scaled(ones)
        one = self.offset < split
        self.offset -= self._keep_side(split, one)
        if lanes.rarely(self.range < SMALLEST_RANGE):  # after a bit, a branch pays
            self._refill()
        return int(one)

    def target(self) -> int:
        fraction = lanes.convert(self.offset, np.float64) / lanes.convert(self.range, np.float64)
        point = (float_bits(fraction + 1.0) >> _SPARE_MANTISSA) - _ONE
        # Rounding leaves the estimate at most one away, and so rarely that the branch is free.
        wrong = (self._scaled(point) > self.offset) | (self._scaled(point + 1) <= self.offset)
        if lanes.rarely(wrong | (point >= TOTAL - 1)):
            point = min(max(point - 2, 0), TOTAL - 1)  # even if a model narrowed to a wrong share
            while point < TOTAL - 1 and self._scaled(point + 1) <= self.offset:
                point += 1
        return int(point)

    def estimate(self) -> int:
        offset, width = np.int64(self.offset >> _ONE_BIT), np.int64(self.range >> _ONE_BIT)
        fraction = lanes.convert(offset, np.float32) / lanes.convert(width, np.float32)
        mantissa = lanes.reinterpret(fraction + np.float32(1), np.uint32)
        return int(np.int64(mantissa) << 9 & TOTAL - 1)

    def holds(self, low: int, high: int) -> bool:
        below = self._scaled(low)
        return bool(self.offset - below < self._end(high) - below)

    def narrow(self, low: int, high: int) -> None:
        self.offset -= self._keep_share(low, high)
        self._refill()

    def _refill(self) -> None:
        """Shift a word in if one is due, without a branch that depends on that."""
        due, word = self.range < SMALLEST_RANGE, lanes.load(self.words, self.taken, 0)
        if self.taken + due == len(self.words):
            raise TruncatedError("the bits run out")
        self.offset = lanes.select(due, (self.offset << WORD) | np.uint64(word), self.offset)
        self.range = lanes.select(due, self.range << WORD, self.range)
        self.taken += int(due)

    def plain(self, words: NDArray[np.uint32]) -> None:
        if not len(words):
            return
        first, stop = self.taken, self.taken + len(words)
        if stop + 2 >= len(self.words):
            raise TruncatedError("the bits run out")
        for index in range(len(words)):
            lanes.store(words, index, lanes.load(self.words, first + index, 0))
        window = np.uint64(self.words[stop]) << WORD | np.uint64(self.words[stop + 1])
        self.offset, self.range = min(window, WIDEST_RANGE - _ONE_BIT), WIDEST_RANGE
        self.taken = stop + 2

    def ran_out(self) -> bool:
        unknown = 32 * self.taken - self.length
        if unknown <= 0:
            return False
        return unknown > 63 or bool(np.uint64(1) << np.uint64(unknown) > self.range - self.offset)


def _words(bits: bitarray) -> NDArray[np.uint32]:
    whole = len(bits) // 32
    if whole < _LONG:
        padding = bytes(-bits.nbytes % 4 + 4 * _PADDING_WORDS)
        return np.frombuffer(bits.tobytes() + padding, _BIG_WORD).astype(np.uint32)
    parts = np.frombuffer(memoryview(bits), _BIG_WORD, whole), _words(bits[32 * whole :])
    return np.concatenate(parts, dtype=np.uint32)


_template = functools.cache(lambda: compiled(Reader(bitarray())))


def new_reader(bits: bitarray, memory_limit: int | None) -> Reader:
    """`compiled(Reader(...))`, in a fifth of the time."""
    words, limit = _words(bits), checked_limit(memory_limit)
    first = words.item(0)
    return replaced(_template(), words=words, length=len(bits), offset=first, memory_limit=limit)


def joined_reader(messages: Sequence[bytes], memory_limit: int | None) -> tuple[Reader, list[Any]]:
    """One for several messages, and the words at which each starts and stops."""
    padded = [each + bytes(-len(each) % 4 + 4 * _PADDING_WORDS) for each in messages]
    spans = pairwise(accumulate((len(each) // 4 for each in padded), initial=0))
    return new_reader(bitarray(buffer=b"".join(padded)), memory_limit), list(spans)


@kernel
def seek(reader: Any, start: int) -> None:
    reader.range, reader.offset = SMALLEST_RANGE, np.uint64(reader.words[start])
    reader.taken = start + 1


@kernel
def check_within(reader: Any, stop: int) -> None:
    if reader.taken >= stop:
        raise TruncatedError("the bits run out")
