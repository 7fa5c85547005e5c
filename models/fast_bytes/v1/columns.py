"""Dealing the fields of delimited lines to their columns, and gathering them again."""

from typing import Any, NamedTuple

import numpy as np

from mixcode import DamagedError, kernel, lanes
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import Bytes

MAX_COLUMNS = 1024

_NEWLINE, _QUOTE = 10, 34
_WIDTH = 32  # bytes that move at once, and that follow each buffer
_COUNTING, _DEALING, _GATHERING = range(3)


class Dialect(NamedTuple):
    delimiter: int = 0
    columns: int = 1


class Columns:
    """A buffer for columns of these sizes."""

    def __init__(self, delimiter: int, sizes: Any) -> None:
        self._delimiter, self._stops = delimiter, np.cumsum(sizes + _WIDTH) - _WIDTH
        self._starts = self._stops - sizes
        self._buffer = np.zeros(self._stops[-1] + _WIDTH, np.uint8)
        self.each = [self._buffer[a:b] for a, b in zip(self._starts, self._stops, strict=True)]

    def move(self, lines: Bytes, direction: int) -> None:
        _move(lines, self._buffer, self._starts.copy(), self._stops, self._delimiter, direction)

    def gather(self, data: Bytes) -> None:
        self.move(lines := np.empty(len(data) + _WIDTH, np.uint8), _GATHERING)
        data[:] = lines[: len(data)]


def dealt(data: Bytes, dialect: Dialect) -> Columns:
    lines, sizes = np.pad(data, (0, _WIDTH)), np.zeros(dialect.columns, np.int64)
    _move(lines, lines, sizes, np.full_like(sizes, len(data)), dialect.delimiter, _COUNTING)
    columns = Columns(dialect.delimiter, sizes)
    columns.move(lines, _DEALING)
    return columns


@kernel
def _move(
    lines: Bytes, buffer: Bytes, places: Any, stops: Any, delimiter: int, direction: int
) -> None:
    """A field takes its delimiter or newline along. The last column takes the rest of a line."""
    done = column = quoted = 0
    while done < len(lines) - _WIDTH:
        place = places[column]
        ahead = lanes.load(lines, done, _WIDTH)
        if direction == _GATHERING:
            ahead = lanes.load(buffer, place, _WIDTH)
        ends = (ahead == np.uint8(delimiter)) | (ahead == _NEWLINE) | (ahead == _QUOTE)
        marks = lanes.mask_bits(ends) | 1 << _WIDTH - 1
        length = min(bit_length(marks & -marks), len(lines) - _WIDTH - done)
        if place + length > stops[column]:
            raise DamagedError("a column is shorter than its lines")
        if direction == _GATHERING:
            lanes.store(lines, done, ahead)
        elif direction == _DEALING:
            lanes.store(buffer, place, ahead)
        places[column], done = place + length, done + length
        last = lanes.load(lines, done - 1, 0)
        if lanes.rarely(last == _NEWLINE):  # branches, so that a field need not wait for the last
            column = quoted = 0
        elif lanes.rarely((last != delimiter) | quoted):
            quoted ^= last == _QUOTE
        else:
            column = min(column + 1, len(places) - 1)
