"""A scan's bits, without stuffed bytes and restart markers. Parsing and emitting have the same
methods, so that one walk does both."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.v1.basics import at

SLACK = 16
_FAST_BITS = 10
_BIG_ENDIAN = (7, 6, 5, 4, 3, 2, 1, 0)


def _lengths(table: bytes) -> Any:
    """Of each symbol that a DHT segment lists."""
    return np.repeat(np.arange(1, 17), np.frombuffer(table, np.uint8, 16))


@native(boundscheck=False)
class Parser:
    """An entry is a symbol above 5 bits of length. Zeros follow the data."""

    parsing = True

    def __init__(self, data: bytes, tables: list[bytes]) -> None:
        self.data, self.place = np.frombuffer(data + bytes(SLACK), np.uint8), 0
        entries = np.zeros((len(tables), 1 << 16), np.uint16)
        for row, table in zip(entries, tables, strict=True):
            lengths, symbols = _lengths(table), np.array(list(table[16:]), np.uint16)
            spread = np.repeat(symbols << 5 | lengths, 1 << 16 - lengths)[: 1 << 16]
            row[: len(spread)] = spread
        short = entries[:, :: 1 << 16 - _FAST_BITS]  # these stay in the cache
        self.entries = entries.ravel()
        self.short = np.where(short & 31 > _FAST_BITS, 0, short).ravel()

    def _peek(self) -> int:
        """16 bits."""
        word = lanes.load(self.data, min(self.place >> 3, len(self.data) - 8), 8)
        word = lanes.lane(lanes.reinterpret(lanes.shuffle(word, word, _BIG_ENDIAN), np.int64), 0)
        return int(word >> 48 - (self.place & 7) & 0xFFFF)

    def field(self, value: int, width: int) -> int:
        value = self._peek() >> 16 - width
        self.place += width
        return value

    def symbol(self, table: int, symbol: int) -> int:
        """-1 if the bits spell none."""
        ahead = self._peek()
        entry = at(self.short, table << _FAST_BITS | ahead >> 16 - _FAST_BITS)
        if lanes.rarely(entry == 0):
            entry = at(self.entries, table << 16 | ahead)
        self.place += entry & 31
        return int(entry >> 5 if entry else -1)

    def has(self, table: int, symbol: int) -> bool:
        return True

    def ran_out(self) -> bool:
        return self.place > 8 * (len(self.data) - SLACK)


@native(boundscheck=False)
class Emitter:
    """An entry is a codeword above 5 bits of length. What passes `size` bytes is lost."""

    parsing = False

    def __init__(self, size: int, tables: list[bytes]) -> None:
        self.data, self.place, self.pending = np.empty(size + SLACK, np.uint8), 0, 0
        entries = np.zeros((len(tables), 256), np.int32)
        for row, table in zip(entries, tables, strict=True):
            shifts = 16 - (lengths := _lengths(table))
            row[list(table[16:])] = (np.cumsum(1 << shifts) >> shifts) - 1 << 5 | lengths
        self.entries = entries.ravel()

    def field(self, value: int, width: int) -> int:
        value &= (1 << width) - 1
        self.pending, used = self.pending << width | value, (self.place & 7) + width
        word = lanes.reinterpret(lanes.splat(self.pending << 32 << 32 - used, 1), np.uint8)
        place = min(self.place >> 3, len(self.data) - 8)
        lanes.store(self.data, place, lanes.shuffle(word, word, _BIG_ENDIAN))
        self.place += width
        return value

    def symbol(self, table: int, symbol: int) -> int:
        entry = at(self.entries, table << 8 | symbol & 255)
        self.field(entry >> 5, entry & 31)
        return symbol & 255 if entry else -1

    def has(self, table: int, symbol: int) -> bool:
        return bool(at(self.entries, table << 8 | symbol))

    def ran_out(self) -> bool:
        return self.place > 8 * (len(self.data) - SLACK)
