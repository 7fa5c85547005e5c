"""The encoding channel."""

import ctypes
import functools
import sys
from typing import Any, cast

import numpy as np
from bitarray import bitarray
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.compiler.pointers import poke, reallocate
from mixcode.compiler.proxies import compiled, replaced
from mixcode.entropy.base import SMALLEST_RANGE, WORD, RangeChannel

_FULL_WORD = 0xFFFFFFFF
_UNSENT_WORDS = 2  # the first `held` word, and the zero word above the first range


class _Room(ctypes.Structure):
    """The memory for the words written, freed with the last array that views these fields."""

    _fields_ = (("address", ctypes.c_void_p), ("capacity", ctypes.c_int64))
    _free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))

    def __del__(self) -> None:
        self._free(self.address)


def _new_room() -> NDArray[np.int64]:
    return np.frombuffer(_Room(), np.int64)


@kernel(inline=False)
def _grow(room: NDArray[np.int64]) -> None:
    capacity = room[1] + room[1] // 2 + 64
    address = reallocate(room[0], 4 * capacity)  # so the output grows in the middle of a loop
    if address == 0:
        raise MemoryError("no room for the coded bits")
    room[0], room[1] = address, capacity


@native(boundscheck=False)
class Writer(RangeChannel):
    """A word that a carry could still change is held back, so what is written never changes and
    a failed call is undone by putting the fields back."""

    def __init__(self, memory_limit: int | None = None) -> None:
        super().__init__(memory_limit)
        self.low = np.uint64(0)
        self.carry = 0
        self.held = 0
        self.full_words = 0  # after `held`
        self.written = 0
        self.room = _new_room()

    def decide(self, ones: int, bit: int) -> int:
        return self._write_bit(ones, bit)

    def narrow(self, low: int, high: int) -> None:
        self._write_share(low, high)

    def _write_share(self, low: int, high: int) -> None:
        self._move(self._keep_share(low, high))
        self._refill()

    def _write_bit(self, ones: int, bit: int) -> int:
        self._move(self._keep_side(self._scaled(ones), bit != 0))
        if lanes.rarely(self.range < SMALLEST_RANGE):  # after a bit, a branch pays
            self._refill()
        return int(bit != 0)

    def _move(self, distance: Any) -> None:
        self.low += distance
        self.carry += self.low < distance

    def _refill(self) -> None:
        """Shift a word out if one is due, without a branch that depends on that."""
        due, word = self.range < SMALLEST_RANGE, np.int64(self.low >> WORD)
        carry_chain = (word == _FULL_WORD) | (self.full_words > 0)
        if lanes.rarely(carry_chain | (self.written == self.room[1])):
            if due:
                self._shift_out(word)
        else:
            poke(self.room[0] + 4 * self.written, np.uint32(self.held + self.carry))
            self.written += int(due)
            self.held = lanes.select(due, word, self.held)
            self.carry = lanes.select(due, 0, self.carry)
        self.low = lanes.select(due, self.low << WORD, self.low)
        self.range = lanes.select(due, self.range << WORD, self.range)

    def _shift_out(self, word: Any) -> None:
        if word == _FULL_WORD and not self.carry:
            self.full_words += 1
            return
        self._append(self.held + self.carry)
        while self.full_words:
            self._append(_FULL_WORD + self.carry)
            self.full_words -= 1
        self.held, self.carry = word, 0

    def _append(self, word: int) -> None:
        if self.written == self.room[1]:
            _grow(self.room)
        poke(self.room[0] + 4 * self.written, np.uint32(word))
        self.written += 1


_template = functools.cache(lambda: compiled(Writer()))


def new_writer() -> Writer:
    """`compiled(Writer())`, in a fifth of the time."""
    return replaced(_template(), room=_new_room())


def message(writer: Writer) -> bitarray:
    """The bits that decode to all that was written so far."""
    low, width, full_words = int(writer.low), int(writer.range), writer.full_words
    spare = width.bit_length() - 1  # the bits that may be anything
    if _round_up(low, spare) + (1 << spare) > low + width:
        spare -= 1
    unwritten = ((writer.held + 1) << (32 * full_words)) - 1 + writer.carry
    tail = (unwritten << 64) + _round_up(low, spare)

    bits = bitarray(endian="big")
    if writer.written:
        words = (ctypes.c_char * (4 * writer.written)).from_address(int(writer.room[0]))
        bits.frombytes(cast(bytes, words))  # any buffer will do
        if sys.byteorder == "little":
            np.frombuffer(memoryview(bits), np.uint32).byteswap(inplace=True)
    bits.frombytes(tail.to_bytes(4 * (full_words + 3)))
    del bits[len(bits) - spare :], bits[: 32 * _UNSENT_WORDS]
    return bits


def _round_up(number: int, zero_bits: int) -> int:
    return -(-number >> zero_bits) << zero_bits


def interval_bits(writer: Writer) -> float:
    """−log2 of the interval's width."""
    words = writer.written + writer.full_words
    return 32 * words + 32 - float(np.log2(float(writer.range)))
