"""A list of copies, and the bytes between them. It is specified in docs/spec/container.md."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixcode.compiler.marks import kernel
from mixcode.errors import DamagedError
from mixcode.exact import bit_length
from mixcode.protocol.interfaces import Channel
from mixcode.repeats.stretches import Bytes as Bytes
from mixcode.repeats.stretches import move

START, STOP, SOURCE, OFFSET = range(4)
SHORTEST_COPY = 32
LONGEST_DATA = 1 << 30
_UNLIKELY = 1 << 29


class Copies(NamedTuple):
    """Each row has a copy's start and stop, the number of its source, and its offset there. The
    bytes that no copy covers are the literals."""

    rows: NDArray[np.int64] = np.zeros((0, 4), np.int64)

    def code(self, channel: Channel, size: int, sources: int = 1) -> "Copies":
        """For data of `size` bytes."""
        count = channel.count(len(self.rows))
        if count > size // SHORTEST_COPY:
            raise DamagedError("there are more copies than fit their block")
        rows = np.zeros((count, 4), np.int64) if channel.reading else self.rows
        if count:
            _code_rows(channel, rows, size, sources)
        return Copies(rows)

    def copied(self) -> int:
        """The bytes that they cover."""
        return int((self.rows[:, STOP] - self.rows[:, START]).sum()) if len(self.rows) else 0

    def literals(self, data: Bytes) -> Bytes:
        literals = np.empty(len(data) - self.copied(), np.uint8)
        _move_literals(self.rows, read_only(data), literals, False)
        return literals

    def spread(self, literals: Bytes, data: Bytes) -> None:
        """Put the literals in their places."""
        _move_literals(self.rows, read_only(literals), data, True)

    def paste(self, source: Bytes, data: Bytes, number: int = 0) -> None:
        """Make the copies from one source, which may be `data` itself."""
        _paste(self.rows, number, read_only(source), data, source is data)


def read_only(data: Bytes) -> Bytes:
    """So that one kernel serves all arrays."""
    view = data.view()
    view.flags.writeable = False
    return view


@kernel(inline=False)
def code_distance(channel: Channel, distance: int) -> int:
    """From 0 to 2**32 - 2: how many bits one more has, then those after the first."""
    extra = channel.low_bits(bit_length(max(distance, 0) + 1) - 1, 5)
    return int(1 << extra | channel.low_bits(distance + 1, extra)) - 1


@kernel
def _code_rows(channel: Channel, rows: NDArray[np.int64], size: int, sources: int) -> None:
    """After a small edit, a copy carries on in step with the one before."""
    stop = source = shift = 0
    for index in range(len(rows)):
        row = rows[index]
        start = stop + code_distance(channel, row[START] - stop)
        least = start + SHORTEST_COPY
        stop = least + code_distance(channel, row[STOP] - least)
        if sources > 1 and channel.decide(_UNLIKELY, row[SOURCE] != source):
            source = channel.low_bits(row[SOURCE], bit_length(sources - 1))
        step = row[OFFSET] - start - shift
        zigzag = code_distance(channel, step << 1 ^ step >> 63)
        shift += zigzag >> 1 ^ -(zigzag & 1)
        if stop > size or source >= sources or start + shift < 0:
            raise DamagedError("a copy lies outside its block")
        row[START], row[STOP], row[SOURCE], row[OFFSET] = start, stop, source, start + shift


@kernel
def _move_literals(rows: NDArray[np.int64], source: Bytes, target: Bytes, spreading: bool) -> None:
    """From among the copies to a run of their own, or back."""
    size, taken = len(target) if spreading else len(source), 0
    for index in range(len(rows) + 1):
        start = rows[index - 1, STOP] if index else 0
        count = (rows[index, START] if index < len(rows) else size) - start
        move(source, taken if spreading else start, target, start if spreading else taken, count)
        taken += count


@kernel
def _paste(rows: NDArray[np.int64], number: int, source: Bytes, data: Bytes, own: bool) -> None:
    for index in range(len(rows)):
        start, stop, offset = rows[index, START], rows[index, STOP], rows[index, OFFSET]
        if rows[index, SOURCE] != number:
            continue
        if offset + stop - start > len(source) or (own and offset >= start):
            raise DamagedError("a copy lies outside its source")
        while start < stop:  # one that overlaps itself doubles at each turn
            count = min(stop - start, start - offset) if own else stop - start
            move(source, offset, data, start, count)
            start += count
