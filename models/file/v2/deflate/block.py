"""One block of a stream, and the walk between it and its bits."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.models.bytes.v1.basics import at
from mixcode.models.file.v2.deflate.bits import SLACK, PrefixCode

STORED, FIXED, DYNAMIC = range(3)
SHORTEST, LONGEST, WINDOW = 3, 258, 1 << 15
MAX_TOKENS = 1 << 24  # in a block
LITERAL = 1 << 16  # a token is a length above 16 bits of distance, and 0 ends the block
END = 256
# `lengths` holds three codes: of literals and lengths, of distances, and of the header.
DISTANCES, HEADER, SYMBOLS = 288, 320, 339
REPEAT, FEW_ZEROS, MANY_ZEROS = 16, 17, 18

HEADER_ORDER = np.array([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])
_RUN_BITS, _RUN_BASES = np.array([0] * 16 + [2, 3, 7]), np.array([1] * 16 + [3, 3, 11])
_FIXED_LENGTHS = np.repeat(np.array([8, 9, 7, 8, 5], np.uint8), [144, 112, 24, 8, 32])
_LENGTH_BITS = np.r_[np.maximum(np.arange(28) // 4 - 1, 0), 0]
_LENGTH_BASES = np.r_[SHORTEST, SHORTEST + np.cumsum(1 << _LENGTH_BITS[:27]), LONGEST]
_LENGTH_SYMBOLS = END + np.searchsorted(_LENGTH_BASES, np.arange(LONGEST + 1), "right")
_DISTANCE_BITS = np.maximum(np.arange(30) // 2 - 1, 0)
_DISTANCE_BASES = np.r_[1, 1 + np.cumsum(1 << _DISTANCE_BITS[:29])]
_NEAR_SYMBOLS = (np.searchsorted(_DISTANCE_BASES, np.arange(256) + 1, "right") - 1).astype(np.uint8)


@kernel
def distance_symbol(distance: int) -> int:
    far = distance > 256
    return int(at(_NEAR_SYMBOLS, distance - 1 >> 7 * far & 255) + 14 * far)


@kernel
def token_symbol(token: int, byte: int) -> int:
    return int(byte if token == LITERAL else at(_LENGTH_SYMBOLS, token >> 16))


@native(boundscheck=False)
class Block:
    """It stands for `plain[start:stop]`. Parsing takes those bytes as known, unless `inflating`."""

    def __init__(self) -> None:
        self.plain, self.tokens = np.zeros(SLACK, np.uint8), np.zeros(1, np.int32)
        self.inflating = self.full = False
        self.start = self.stop = 0
        self.final = self.kind = self.padding = 0
        self.count = 0  # of tokens, or of stored bytes
        self.literal_count = self.distance_count = self.header_count = 0
        self.lengths = np.zeros(SYMBOLS, np.uint8)
        self.runs = np.zeros(HEADER, np.int32)  # a header's symbol, above 8 bits of how many
        self.literal_code, self.distance_code = PrefixCode(), PrefixCode()

    @kernel(inline=False)
    def walk(self, bits: Any) -> bool:
        """Whether it is a sound block. If it does not fit the buffers, they are `full`."""
        self.stop, self.full = self.start, False
        self.final = bits.field(self.final, 1)
        self.kind = bits.field(self.kind, 2)
        if self.kind == STORED:
            return self._walk_stored(bits) and not bits.ran_out()
        if self.kind == FIXED:
            lanes.store(self.lengths, 0, lanes.load(_FIXED_LENGTHS, 0, HEADER))
        elif self.kind != DYNAMIC or not self._walk_header(bits):
            return False
        return (
            self.literal_code.build(self.lengths, 0, DISTANCES, bits.parsing)
            and self.distance_code.build(self.lengths, DISTANCES, 32, bits.parsing)
            and self._walk_tokens(bits)
        )

    def _walk_stored(self, bits: Any) -> bool:
        self.padding = bits.field(self.padding, -bits.place & 7)
        self.count = bits.field(self.count, 16)
        if bits.field(~self.count, 16) != self.count ^ 0xFFFF:
            return False
        self.stop = self.start + self.count
        self.full = self.stop > len(self.plain) - SLACK
        for place in range(self.start, self.start if self.full else self.stop):
            lanes.store(self.plain, place, bits.field(at(self.plain, place), 8))
        return not self.full

    def place_of(self, index: int) -> int:
        """Where `lengths` has what a header lists at this index."""
        return index if index < self.literal_count else index - self.literal_count + DISTANCES

    def _walk_header(self, bits: Any) -> bool:
        self.literal_count = 257 + bits.field(self.literal_count - 257, 5)
        self.distance_count = 1 + bits.field(self.distance_count - 1, 5)
        self.header_count = 4 + bits.field(self.header_count - 4, 4)
        for index in range(len(HEADER_ORDER)):
            place, width = HEADER + at(HEADER_ORDER, index), 3 * (index < self.header_count)
            lanes.store(self.lengths, place, bits.field(at(self.lengths, place), width))
        lanes.store(self.lengths, 0, lanes.splat(np.uint8(0), HEADER))
        code = self.distance_code  # free until the header is done
        built = code.build(self.lengths, HEADER, SYMBOLS - HEADER, bits.parsing)
        return built and self._walk_runs(bits)

    def _walk_runs(self, bits: Any) -> bool:
        total, done, length = self.literal_count + self.distance_count, 0, 0
        for index in range(total):
            run = at(self.runs, index)
            symbol = bits.symbol(self.distance_code, min(run >> 8, MANY_ZEROS))
            if symbol > MANY_ZEROS:
                return False
            base = at(_RUN_BASES, symbol)
            count = base + bits.field((run & 255) - base, at(_RUN_BITS, symbol))
            lanes.store(self.runs, index, symbol << 8 | count)
            length = symbol if symbol < REPEAT else length if symbol == REPEAT else 0
            for each in range(done, min(done + count, total)):
                lanes.store(self.lengths, self.place_of(each), length)
            done += count
            if done >= total:
                break
        return done == total

    def _walk_tokens(self, bits: Any) -> bool:
        place, end = self.start, len(self.plain) - SLACK
        for index in range(len(self.tokens)):
            token = 0 if bits.parsing else at(self.tokens, index)
            symbol = bits.symbol(self.literal_code, token_symbol(token, at(self.plain, place)))
            if symbol < END:
                lanes.store(self.plain, place, symbol)
                token = LITERAL
            elif symbol == END:
                lanes.store(self.tokens, index, 0)
                self.count, self.stop = index, place
                return not bits.ran_out()
            else:
                token = self._walk_copy(bits, symbol - END - 1, token, place)
            if token == 0 or bits.ran_out():
                return False
            lanes.store(self.tokens, index, token)
            place += token >> 16
            if place > end:
                break
        self.full = True
        return False

    def _walk_copy(self, bits: Any, symbol: int, token: int, place: int) -> int:
        """0 if there is no such copy."""
        if symbol >= len(_LENGTH_BASES):
            return 0
        length = at(_LENGTH_BASES, symbol)
        length += bits.field((token >> 16) - length, at(_LENGTH_BITS, symbol))
        symbol = bits.symbol(self.distance_code, distance_symbol(token & 0xFFFF))
        if symbol >= len(_DISTANCE_BASES):
            return 0
        distance = at(_DISTANCE_BASES, symbol)
        distance += bits.field((token & 0xFFFF) - distance, at(_DISTANCE_BITS, symbol))
        if distance > place:
            return 0
        if bits.parsing and self.inflating:
            self._copy(place, length, distance)
        return int(length << 16 | distance)

    def _copy(self, place: int, length: int, distance: int) -> None:
        stop = place + length
        while place < stop:  # one that overlaps itself doubles at each turn
            lanes.store(self.plain, place, lanes.load(self.plain, place - distance, 16))
            place, distance = place + min(distance, 16), distance << (distance < 16)
