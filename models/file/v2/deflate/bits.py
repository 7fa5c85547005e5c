"""Deflate's bits. Parsing and emitting have the same methods, so that one walk does both."""

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.models.bytes.v1.basics import Bytes, at, word_at

MAX_LENGTH, _LENGTHS = 15, 16
SLACK = 320  # bytes after the end of a buffer, so that whole vectors can be moved
_REVERSED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


@native(boundscheck=False)
class PrefixCode:
    """The canonical code for some lengths. An entry is a value above 4 bits of length."""

    def __init__(self) -> None:
        self.codewords = np.zeros(288, np.int32)
        self.symbols = np.zeros(1 << MAX_LENGTH, np.uint16)  # by the next bits
        self.firsts = np.zeros(_LENGTHS, np.int64)
        self.mask = 0

    @kernel(inline=False)
    def build(self, lengths: Bytes, first: int, count: int, parsing: bool) -> bool:
        """False if no code has these lengths."""
        longest = self._find_firsts(lengths, first, count)
        if longest < 0:
            return False
        self.mask = (1 << longest) - 1
        self.symbols[: self.mask + 1 if parsing else 0] = 0
        for symbol in range(count):
            length = at(lengths, first + symbol)
            code = at(self.firsts, length)
            lanes.store(self.firsts, length, code + 1)
            code = (at(_REVERSED, code & 255) << 8 | at(_REVERSED, code >> 8 & 255)) >> 16 - length
            lanes.store(self.codewords, symbol, code << 4 | length)
            while parsing and length and code <= self.mask:
                lanes.store(self.symbols, code, symbol << 4 | length)
                code += 1 << length
        return True

    def _find_firsts(self, lengths: Bytes, first: int, count: int) -> int:
        """Each length's first codeword. Gives the longest length, or -1."""
        lanes.store(self.firsts, 0, lanes.splat(np.int64(0), _LENGTHS))
        for symbol in range(first, first + count):
            lanes.store(self.firsts, at(lengths, symbol), at(self.firsts, at(lengths, symbol)) + 1)
        code = longest = 0
        for length in range(1, MAX_LENGTH + 1):
            used = at(self.firsts, length)
            lanes.store(self.firsts, length, code)
            code, longest = 2 * (code + used), length if used else longest
        return longest if code <= 2 << MAX_LENGTH else -1


@native(boundscheck=False)
class Parser:
    """Zeros follow the data."""

    parsing = True

    def __init__(self) -> None:
        self.data = np.frombuffer(b"\0", np.uint8)
        self.place = 0  # in bits

    def _peek(self) -> int:
        byte, word = self.place >> 3, 0
        if lanes.rarely(byte + 8 > len(self.data)):
            for index in range(byte, len(self.data)):
                word |= at(self.data, index) << 8 * (index - byte)
        else:
            word = word_at(self.data, byte)
        return word >> (self.place & 7)

    def field(self, value: int, width: int) -> int:
        value = self._peek() & (1 << width) - 1
        self.place += width
        return value

    def symbol(self, code: PrefixCode, symbol: int) -> int:
        """Above any symbol if the bits spell none."""
        entry = at(code.symbols, self._peek() & code.mask)
        self.place += entry & 15
        return int(entry >> 4 if entry else 511)

    def ran_out(self) -> bool:
        return self.place > 8 * len(self.data)


@native(boundscheck=False)
class Emitter:
    """The data end in `SLACK`, where whatever does not fit is lost."""

    parsing = False

    def __init__(self) -> None:
        self.data = np.zeros(SLACK, np.uint8)
        self.place = 0
        self.pending = 0  # the bits of the byte at `place`

    def field(self, value: int, width: int) -> int:
        value &= (1 << width) - 1
        word, used = self.pending | value << (self.place & 7), (self.place & 7) + width
        stored = lanes.reinterpret(lanes.splat(word, 1), np.uint8)
        lanes.store(self.data, min(self.place >> 3, len(self.data) - 8), stored)
        self.pending, self.place = word >> (used & ~7), self.place + width
        return value

    def symbol(self, code: PrefixCode, symbol: int) -> int:
        entry = at(code.codewords, symbol)
        self.field(entry >> 4, entry & 15)
        return symbol

    def ran_out(self) -> bool:
        return self.place > 8 * (len(self.data) - SLACK + 1)
