"""Checked mode: a digest of each stretch of symbols and of the parameters that coded them.

The digests go in a table before the message, so the two sides need not split their calls alike:

    32 bits: the table's length | the table | the message
"""

import numpy as np
from bitarray import bitarray
from bitarray.util import ba2int, int2ba

from mixcode.compiler.marks import native
from mixcode.compiler.objects.proxies import compiled
from mixcode.entropy.base import DATA, NO_LIMIT
from mixcode.entropy.buffer import longs_in, new_buffer, put_long
from mixcode.entropy.reader import Reader
from mixcode.entropy.writer import Writer, message
from mixcode.errors import DamagedError, DivergenceError, TruncatedError
from mixcode.protocol.interfaces import Channel

STRETCH = 2048
# A call of this many symbols ends a stretch, so that reading them gives only checked symbols.
# Shorter calls share a digest, or it would outweigh them.
SHORTEST_CALL = 64
_LENGTH_BITS = 32

Marks = list[tuple[int, int]]  # where each stretch stops, and its digest


@native(boundscheck=False)
class CheckedWriter(Writer):
    checking = True

    def __init__(self) -> None:
        super().__init__()
        self.marks, self.marked = new_buffer(), 0  # the numbers of `Marks`, one after another
        self.stretch_start = 0
        self.sealed = 0  # the digest after the latest symbol

    def advance(self) -> None:
        if self.part == DATA:
            self.position += 1
            self.sealed = int(np.int64(np.uint32(self.digest)))
            self.mark(STRETCH)

    def mark(self, shortest: int) -> None:
        if self.position - self.stretch_start >= shortest:
            put_long(self.marks, self.marked, self.position)
            put_long(self.marks, self.marked + 1, self.sealed)
            self.marked += 2
            self.stretch_start = self.position


@native(boundscheck=False)
class CheckedReader(Reader):
    checking = True

    def __init__(self, bits: bitarray, marks: Marks, memory_limit: int | None) -> None:
        super().__init__(bits, memory_limit)
        self.marks = np.array([(0, 0), *marks, (NO_LIMIT, 0)], np.int64)
        self.stretch = 1

    def advance(self) -> None:
        if self.part == DATA:
            self.position += 1
            if self.stretch == len(self.marks) - 1:
                raise TruncatedError("the message has no more symbols")
            if self.position >= self.marks[self.stretch, 0]:
                if np.uint32(self.digest) != self.marks[self.stretch, 1]:
                    raise DamagedError("the digests differ")
                self.stretch += 1


def divergence(reader: CheckedReader) -> DivergenceError | None:
    """The error for a failure in the current stretch, if the message has one left."""
    start, stop = reader.marks[reader.stretch - 1 : reader.stretch + 1, 0].tolist()
    if stop == NO_LIMIT:
        return None
    error = DivergenceError(
        f"the first stretch to diverge is symbols {start} to {stop - 1}: there the decoder's "
        "model differs from the encoder's, or the bits are damaged"
    )
    error.start, error.stop = start, stop
    return error


def _code_table(channel: Channel, length: int, marks: Marks) -> tuple[int, Marks]:
    length, coded, start = channel.count(length), [], 0
    for index in range(channel.count(len(marks))):
        stop, digest = (start, 0) if channel.reading else marks[index]
        whole = channel.low_bits(stop - start == STRETCH, 1)
        start += STRETCH if whole else channel.count(stop - start)
        if start >= NO_LIMIT:
            raise DamagedError("the table of checks is damaged")
        coded.append((start, channel.low_bits(digest, 32)))
    return length, coded


def checked_message(writer: CheckedWriter) -> bitarray:
    writer.mark(1)
    bits, table_writer = message(writer), compiled(Writer())
    pairs = longs_in(writer.marks, writer.marked).reshape(-1, 2).tolist()
    _code_table(table_writer, len(bits), [(stop, digest) for stop, digest in pairs])
    table = message(table_writer)
    return int2ba(len(table), _LENGTH_BITS, "big") + table + bits


def split_table(bits: bitarray) -> tuple[bitarray, Marks]:
    start = _LENGTH_BITS + (ba2int(bits[:_LENGTH_BITS]) if bits else 0)
    if start <= len(bits):
        length, marks = _code_table(compiled(Reader(bits[_LENGTH_BITS:start])), 0, [])
        if start + length <= len(bits):
            return bits[start:], marks
    raise TruncatedError("the bits run out, or were not written in checked mode")
