"""The encoding channel."""

import functools
from typing import Any

import numpy as np
from bitarray import bitarray
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.compiler.objects.proxies import compiled, replaced
from mixcode.compiler.pointers import big_endian, poke
from mixcode.entropy.base import SMALLEST_RANGE, WIDEST_RANGE, WORD, RangeChannel
from mixcode.entropy.buffer import bytes_at, grow_buffer, new_buffer
from mixcode.exact import bit_length

_FULL_WORD = 0xFFFFFFFF
_UNSENT_WORDS = 2  # the first `held` word, and the zero word above the first range
_ONE = np.uint64(1)


@kernel
def _put(buffer: NDArray[np.int64], index: int, word: Any) -> None:
    poke(buffer[0] + 4 * index, big_endian(np.uint32(word)))


@kernel(inline=False)
def _put_held(buffer: NDArray[np.int64], count: int, held: int, uncarried: int, full: int) -> int:
    """Gives the new count of words, and leaves room for two more."""
    grow_buffer(buffer, count + full + 3)
    _put(buffer, count, held)
    for index in range(count + 1, count + 1 + full):
        _put(buffer, index, _FULL_WORD + held - uncarried)
    return count + 1 + full


@kernel
def _gap(number: Any, zero_bits: int) -> Any:
    """From a number up to the next that ends in so many zero bits."""
    return (~number + _ONE) & ((_ONE << np.uint64(zero_bits)) - _ONE)


@native(boundscheck=False)
class Writer(RangeChannel):
    """A word that a carry could still change is held back, so what is written never changes and
    a failed call is undone by putting the fields back."""

    def __init__(self, memory_limit: int | None = None) -> None:
        super().__init__(memory_limit)
        self.low = np.uint64(0)
        self.held = 0  # with any carry added
        self.full_words = 0  # after `held`
        self.uncarried = 0  # what `held` was when the first of those came
        self.written = 0
        self.plain_until = 0  # from this count on, a word needs more room or follows full ones
        self.buffer = new_buffer()
        self.first_word = 0  # the address of the message, once it has an end

    def narrow(self, low: int, high: int) -> None:
        self._move(self._keep_share(low, high))
        self._refill()

    def decide(self, ones: int, bit: int) -> int:
        self._move(self._keep_side(self._scaled(ones), bit != 0))
        if lanes.rarely(self.range < SMALLEST_RANGE):  # after a bit, a branch pays
            self._refill()
        return int(bit != 0)

    def _move(self, distance: Any) -> None:
        self.low += distance
        self.held += self.low < distance

    def _refill(self) -> None:
        """Shift a word out if one is due, without a branch that depends on that."""
        due, word = self.range < SMALLEST_RANGE, np.int64(self.low >> WORD)
        if lanes.rarely((word == _FULL_WORD) | (self.written >= self.plain_until)):
            if due:
                self._shift_out(word)
        else:
            _put(self.buffer, self.written, self.held)
            self.written += int(due)
            self.held = lanes.select(due, word, self.held)
        self.low = lanes.select(due, self.low << WORD, self.low)
        self.range = lanes.select(due, self.range << WORD, self.range)

    def _shift_out(self, word: Any) -> None:
        if not self.full_words:
            self.uncarried = self.held
        if word == _FULL_WORD and self.held == self.uncarried:
            self.full_words, self.plain_until = self.full_words + 1, 0
            return
        self.written = _put_held(
            self.buffer, self.written, self.held, self.uncarried, self.full_words
        )
        self.held, self.full_words, self.plain_until = word, 0, self.buffer[1]

    def end(self) -> int:
        """Put the message's last words after those written, and give its length in bits."""
        spare = bit_length(self.range) - 1  # the bits that may be anything
        if _gap(self.low, spare) + (_ONE << np.uint64(spare)) > self.range:
            spare -= 1
        count = self._put_point(self.low + _gap(self.low, spare))
        self.first_word = self.buffer[0] + 4 * _UNSENT_WORDS
        return int(32 * (count - _UNSENT_WORDS) - spare)

    def _put_point(self, point: Any) -> int:
        """Spell out a point of the interval after the words written. Gives the count of all."""
        uncarried = self.uncarried if self.full_words else self.held
        held = self.held + (point < self.low)
        count = _put_held(self.buffer, self.written, held, uncarried, self.full_words)
        _put(self.buffer, count, point >> WORD)
        _put(self.buffer, count + 1, point)
        return count + 2

    def plain(self, words: NDArray[np.uint32]) -> None:
        """The last word is held, though no carry can reach it."""
        if not len(words):
            return
        count = self._put_point(self.low)
        grow_buffer(self.buffer, count + len(words))
        first = self.buffer[0] + 4 * count
        for index in range(len(words)):
            poke(first + 4 * index, big_endian(lanes.load(words, index, 0)))
        self.written, self.held = count + len(words) - 1, int(words[-1])
        self.full_words, self.plain_until = 0, self.buffer[1]
        self.low, self.range = np.uint64(0), WIDEST_RANGE


_template = functools.cache(lambda: compiled(Writer()))


def new_writer() -> Writer:
    """`compiled(Writer())`, in a fifth of the time."""
    return replaced(_template(), buffer=new_buffer())


def message(writer: Writer) -> bitarray:
    """The bits that decode to all that was written so far."""
    length, bits = writer.end(), bitarray(endian="big")
    bits.frombytes(bytes_at(writer.first_word, -(-length // 8)))
    del bits[length:]
    return bits


def interval_bits(writer: Writer) -> float:
    """−log2 of the interval's width."""
    words = writer.written + writer.full_words
    return 32 * words + 32 - float(np.log2(float(writer.range)))
