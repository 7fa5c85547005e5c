"""What is known about the bytes so far, as 64-bit values from which contexts are cut."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.v1.basics import GOLDEN, at, scramble, top_bits

# The features, with their parts from the low bits up.
RECENT = 0  # the last 8 bytes
OLDER = 1  # the 8 before them
EXPECTED = 2  # the long match's byte (8) | the short match's (8) | the long match's length bin (8)
WORDS = 3  # this word, or else the last byte (16) | the three words before (16 each)
SHAPE = 4  # the last 8 characters, where a run of letters, of digits or of one sign is one
NESTING = 5  # the innermost open bracket (8) | its name (16)
INDIRECT = 6  # the last two bytes that followed this byte (16) | and this pair (16)
BASES = 7  # two bits of each of the last 32 bytes, which tell A, C, G and T apart
PLACE = 8  # column (8) | field (8) | first character of this line (8) | and of the last (8)
ABOVE = 9  # bytes of the last line or record: above | right | left | two above | agreement (8 each)
FIELDS = 10  # this field (16) | the two fields before (16 each) | the line's first field (16)
SAMPLE = 11  # the 16-bit number expected here
SLOPES = 12  # the byte expected by: the two above | a plane | that and its last error (8 each)
FEATURES = 13

_NEWLINE = 10
_WIDE_LEAD = 0xE0  # in UTF-8, starts a character of a script that has no spaces
_BYTES = np.arange(256)
_IS_LETTER = ((_BYTES | 32) - ord("a")) % 256 < 26
_FOLDED = np.where(_IS_LETTER, _BYTES | 32, np.where(_BYTES >= 128, _BYTES, 0)).astype(np.uint8)
_SHAPES = np.where(_FOLDED, ord("a"), _BYTES).astype(np.uint8)
_SHAPES[ord("A") : ord("Z") + 1], _SHAPES[ord("0") : ord("9") + 1] = b"A0"
_OPENS, _CLOSES, _ENDS_TAG = 1, 2, 3
_BRACKETS = np.zeros(256, np.uint8)
_BRACKETS[list(b"([{<")], _BRACKETS[list(b")]}")], _BRACKETS[ord(">")] = _OPENS, _CLOSES, _ENDS_TAG
_LESS, _SLASH = b"</"
_BYTE = np.uint64(8)


@native(boundscheck=False)
class Words:
    def __init__(self) -> None:
        self.word = np.uint64(0)
        self.before = 0
        self.shape = 0

    def update(self, values: Any, byte: int) -> None:
        letter = at(_FOLDED, byte)
        ended = ((letter == 0) | (letter >= _WIDE_LEAD)) & (self.word != 0)
        before = (self.before & 0xFFFFFFFF) << 16 | top_bits(self.word, 16)
        self.before = lanes.select(ended, before, self.before)
        self.word = (lanes.select(ended, 0, self.word) + np.uint64(letter)) * GOLDEN
        current = lanes.select(letter != 0, top_bits(self.word, 16), byte)
        lanes.store(values, WORDS, self.before << 16 | current)

        shape = at(_SHAPES, byte)
        self.shape = lanes.select(shape == self.shape & 255, self.shape, self.shape << 8 | shape)
        lanes.store(values, SHAPE, self.shape)


@native(boundscheck=False)
class Nesting:
    """A bracket is named by the word before it, and a markup element by the word in its tag."""

    def __init__(self) -> None:
        self.stack = np.zeros(256, np.int64)
        self.depth = 0
        self.unnamed = False
        self.closing = False

    def update(self, values: Any, byte: int) -> None:
        role = at(_BRACKETS, byte)
        if role or self.unnamed:
            self._move(role, byte, at(values, RECENT) >> 8 & 255, at(values, WORDS) >> 16 & 0xFFFF)
            lanes.store(values, NESTING, at(self.stack, self.depth))

    def _move(self, role: int, byte: int, previous: int, word: int) -> None:
        if self.unnamed and not at(_FOLDED, byte):
            self.unnamed = False
            self.closing = byte == _SLASH and previous == _LESS
            if previous == _LESS:  # not an opening tag after all
                self.depth = self.depth - 1 & 255
            else:
                lanes.store(self.stack, self.depth, _LESS | word << 8)
        if role == _OPENS:
            self.depth = self.depth + 1 & 255
            self.unnamed = byte == _LESS
            named = at(self.stack, self.depth - 1 & 255) >> 8 if self.unnamed else word
            lanes.store(self.stack, self.depth, byte + self.unnamed | named << 8)
        elif role == _CLOSES or (role == _ENDS_TAG and (self.closing or previous == _SLASH)):
            self.depth, self.closing = self.depth - 1 & 255, False


@native(boundscheck=False)
class Lines:
    """Follows the same field and column of the line above."""

    def __init__(self, delimiter: int) -> None:
        self.delimiter = delimiter
        self.starts = np.zeros(256, np.int64)  # of each field, when it was last seen
        self.above = self.column = self.field = self.initials = self.agreement = 0
        self.text = np.uint64(0)
        self.fields = 0

    def update(self, values: Any, window: Any, position: int, byte: int) -> None:
        agrees = at(window, self.above) == byte
        self.agreement = (2 * self.agreement + agrees) & 7
        if byte == _NEWLINE or byte == self.delimiter:
            self._next_field(position, byte)
        else:
            self.above, self.column = self.above + 1, min(self.column + 1, 255)
            self.text = scramble(self.text + np.uint64(byte + 1))
            self.initials |= lanes.select((self.initials & 255 == 0) & (byte > 32), byte, 0)
        near = at(window, self.above + 1) << 8 | byte << 16 | at(window, self.above)
        lanes.store(values, ABOVE, self.agreement << 32 | near)
        lanes.store(values, PLACE, self.initials << 16 | self.field << 8 | self.column)
        lanes.store(values, FIELDS, self.fields << 16 | top_bits(self.text, 16))

    def _next_field(self, position: int, byte: int) -> None:
        text = top_bits(self.text, 16)
        first = self.fields >> 32 if self.field else text
        self.fields = first << 32 | (self.fields & 0xFFFF) << 16 | text
        self.field = 0 if byte == _NEWLINE else min(self.field + 1, 255)
        self.initials = (self.initials & 255) << 8 if byte == _NEWLINE else self.initials
        self.above = at(self.starts, self.field)
        lanes.store(self.starts, self.field, position + 1)
        self.column, self.text = 0, np.uint64(0)


@native(boundscheck=False)
class Records:
    """Follows the same byte of the record `stride` bytes back."""

    def __init__(self, stride: int, width: int) -> None:
        self.stride, self.width = stride, width
        self.column = self.agreement = self.plane = 0

    def update(self, values: Any, window: Any, position: int, byte: int) -> None:
        above = max(position + 1 - self.stride, 4)
        left, higher = at(window, above - 1), at(window, max(above - self.stride, 0))
        self.agreement = (2 * self.agreement + (left == byte)) & 7
        self.column = lanes.select(self.column + 1 == self.stride, 0, self.column + 1)
        near = higher << 24 | left << 16 | at(window, above + 1) << 8 | at(window, above)
        lanes.store(values, ABOVE, self.agreement << 32 | near)
        lanes.store(values, PLACE, self.column << 16 | self.column % 251 << 8 | position + 1 & 3)

    def predict_slopes(self, values: Any, window: Any, position: int, byte: int) -> None:
        above = max(position + 1 - self.stride, 8)
        trend = 2 * at(window, above) - at(window, max(above - self.stride, 0)) & 255
        neighbours = at(window, above) + at(window, position + 1 - self.width)
        error, self.plane = byte - self.plane, neighbours - at(window, above - self.width)
        plane, corrected = min(max(self.plane, 0), 255), min(max(self.plane + error, 0), 255)
        lanes.store(values, SLOPES, corrected << 16 | plane << 8 | trend)

    def predict_sample(self, values: Any, window: Any, position: int, byte: int) -> None:
        """For little-endian samples at even positions: a plane in rows, or else a line."""
        start = position + 1 & ~1
        above = max(start - self.stride, 8)
        if self.stride > 8:
            neighbours = self._number(window, start - 2) + self._number(window, above)
            corners = self._number(window, above + 2) - 2 * self._number(window, above - 2)
            expected = (3 * neighbours + corners) * 13107 + 32768 >> 16
        else:
            expected = 2 * self._number(window, above) - self._number(window, above - self.stride)
        high = (expected - byte + 128 >> 8 & 255) << 8 | 1 << 16
        lanes.store(values, SAMPLE, lanes.select(position & 1, expected & 0xFFFF, high))

    def _number(self, window: Any, position: int) -> Any:
        return np.int64(np.int16(at(window, position) | at(window, position + 1) << 8))


@native(boundscheck=False)
class Features:
    """Keeps up only the features in the bit set `wanted`."""

    def __init__(self, wanted: int, delimiter: int, stride: int, width: int, bits: int) -> None:
        self.wanted = wanted
        self.values = np.zeros(FEATURES, np.int64)
        self.recent = self.older = np.uint64(0)
        self.followers = np.zeros(256 + (1 << bits), np.uint16)
        self.pair_bits = bits
        self.after_byte, self.after_pair = 0, 256
        self.words, self.nesting = Words(), Nesting()
        self.lines, self.records = Lines(delimiter), Records(stride, width)

    def update(self, window: Any, position: int, byte: int) -> None:
        """Take in the byte at `position`."""
        values = self.values
        self.older = self.older << _BYTE | self.recent >> np.uint64(56)
        self.recent = self.recent << _BYTE | np.uint64(byte)
        lanes.store(values, RECENT, self.recent)
        lanes.store(values, OLDER, self.older)
        if self.wanted & (1 << WORDS | 1 << SHAPE | 1 << NESTING):
            self.words.update(values, byte)
        if self.wanted & 1 << NESTING:
            self.nesting.update(values, byte)
        if self.wanted & 1 << INDIRECT:
            self._update_indirect(byte)
        if self.wanted & 1 << BASES and byte != _NEWLINE:
            lanes.store(values, BASES, at(values, BASES) << 2 | byte >> 1 & 3)
        if self.records.stride:
            self.records.update(values, window, position, byte)
            if self.wanted & 1 << SLOPES:
                self.records.predict_slopes(values, window, position, byte)
            if self.wanted & 1 << SAMPLE:
                self.records.predict_sample(values, window, position, byte)
        elif self.wanted & (1 << PLACE | 1 << ABOVE | 1 << FIELDS):
            self.lines.update(values, window, position, byte)

    def _update_indirect(self, byte: int) -> None:
        followers = self.followers
        lanes.store(followers, self.after_byte, at(followers, self.after_byte) << 8 | byte)
        lanes.store(followers, self.after_pair, at(followers, self.after_pair) << 8 | byte)
        self.after_byte = byte
        self.after_pair = 256 + (int(self.recent) & (1 << self.pair_bits) - 1)
        both = at(followers, self.after_pair) << 16 | at(followers, self.after_byte)
        lanes.store(self.values, INDIRECT, both)
