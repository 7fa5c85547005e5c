"""The encoding channel."""

import ctypes
from typing import Any

import numpy as np
from bitarray import bitarray
from bitarray.util import int2ba
from llvmlite import ir
from numpy.typing import NDArray

from mixcode.channels.base import SMALLEST_RANGE, WORD, Channel
from mixcode.compiler.marks import intrinsic, kernel, native
from mixcode.compiler.operands import Operand

_FULL_WORD = 0xFFFFFFFF
_UNSENT_WORDS = 2  # the first `held` word, and the zero word above the first range


class _Room(ctypes.Structure):
    """The memory for the words written, freed with the last array that views these fields."""

    _fields_ = (("address", ctypes.c_void_p), ("capacity", ctypes.c_int64))
    _free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))

    def __del__(self) -> None:
        self._free(self.address)


@intrinsic
def _reallocate(address: Operand, size: Operand) -> Operand:
    """Python's raw allocator needs no GIL, so the output can grow in the middle of a loop."""
    builder, pointer = address.builder, ir.IntType(8).as_pointer()
    old = builder.inttoptr(address.ir, pointer)
    new = address.call("PyMem_RawRealloc", pointer, old, size.ir)
    return address.result(builder.ptrtoint(new, address.ir.type))


@intrinsic
def _store_word(address: Operand, word: Operand) -> None:
    pointer = address.builder.inttoptr(address.ir, ir.IntType(32).as_pointer())
    address.builder.store(word.astype(np.uint32).ir, pointer)


@kernel(inline=False)
def _grow(room: NDArray[np.int64]) -> None:
    capacity = room[1] + room[1] // 2 + 64
    address = _reallocate(room[0], 4 * capacity)
    if address == 0:
        raise MemoryError("no room for the coded bits")
    room[0], room[1] = address, capacity


@native(boundscheck=False)
class Writer(Channel):
    """A word that a carry could still change is held back, so what is written never changes and
    a failed call is undone by putting the fields back."""

    def __init__(self, memory_limit: int | None = None) -> None:
        super().__init__(memory_limit)
        self.low = np.uint64(0)
        self.carry = 0
        self.held = 0
        self.full_words = 0  # after `held`
        self.written = 0
        self.room = np.frombuffer(memoryview(_Room()), np.int64)

    def decide(self, ones: int, bit: int) -> int:
        return self._write_bit(ones, bit)

    def narrow(self, low: int, high: int) -> None:
        self._move(self._keep_share(low, high))

    def _write_bit(self, ones: int, bit: int) -> int:
        self._move(self._keep_side(self._scaled(ones), bit != 0))
        return int(bit != 0)

    def _move(self, distance: Any) -> None:
        self.low += distance
        self.carry += self.low < distance
        if self.range < SMALLEST_RANGE:
            self._shift_out(np.int64(self.low >> WORD))
            self.low <<= WORD
            self.range <<= WORD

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
        _store_word(self.room[0] + 4 * self.written, word)
        self.written += 1


def message(writer: Writer) -> bitarray:
    """The bits that decode to all that was written so far."""
    low, end = int(writer.low), int(writer.low) + int(writer.range)
    spare = int(writer.range).bit_length() - 1
    if -(-low >> spare) + 1 << spare > end:  # no aligned block of this size fits; half does
        spare -= 1
    held = (writer.held + 1 << 32 * writer.full_words) - 1 + writer.carry
    tail = (held << 64 - spare) - (-low >> spare)

    bits = bitarray(endian="big")
    if writer.written:
        words = (ctypes.c_uint32 * writer.written).from_address(int(writer.room[0]))
        bits.frombytes(np.asarray(words).astype(">u4").data.cast("B"))
    bits += int2ba(tail, 32 * (1 + writer.full_words) + 64 - spare, "big")
    del bits[: 32 * _UNSENT_WORDS]
    return bits


def interval_bits(writer: Writer) -> float:
    """−log2 of the interval's width."""
    words = writer.written + writer.full_words
    return 32 * words + 32 - float(np.log2(float(writer.range)))
