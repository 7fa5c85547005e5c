"""What `--recover` writes: the intact blocks, with zeros in place of lost bytes."""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import BinaryIO

from mixcode.container.format.header import MIB, Header
from mixcode.container.npy_output import as_npy
from mixcode.container.pipeline.limits import Limits
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.recovery import Loss, Search, salvage
from mixcode.errors import DamagedError

# Only a header vouches for a gap's length, so the zeros stay in proportion to the damaged file.
FREE_ZEROS = 256 * MIB
ZEROS_PER_BYTE = 8
_PARTS = ("data", "mask", "masked numbers")

Warn = Callable[[str], None]


def recover(
    source: BinaryIO, output: BinaryIO, name: str | None, reader: Reader, warn: Warn
) -> None:
    """`name` is the output's, if it has one."""
    with _mapped(source) as blob:
        if any(header.rows is not None for header, _ in islice(Search(blob).headers(), 1)):
            from mixcode.cli import tables
            from mixcode.tables.recovery import SalvagingReader

            tables.write(SalvagingReader(blob, reader, warn), output, name)
        else:
            output.writelines(as_npy(_recovered(blob, reader, warn)))


def _recovered(blob: bytes | mmap.mmap, reader: Reader, warn: Warn) -> Iterator[bytes | Header]:
    """The bytes to write, and a header before each array."""
    gaps = _Gaps(len(blob), reader.limits, warn)
    held: list[Iterable[bytes | Header]] = []  # until it is known that anything is intact
    saved = False
    for piece in salvage(blob, reader):
        held.append([_announced(piece, warn)] if isinstance(piece, Header) else gaps.fill(piece))
        saved = saved or (isinstance(piece, bytes) and bool(piece))
        if saved:
            yield from chain(*held)
            held.clear()
    if gaps.found and not saved:
        raise DamagedError("no block is intact")
    yield from chain(*held)


def _announced(header: Header, warn: Warn) -> Header:
    if header.masking:
        part = _PARTS[header.masking.part]
        warn(f"a masked array becomes .npy files in a row; the next holds its {part}")
    if header.layout and not header.layout.transposed:
        # Only a whole array can be turned to Fortran order.
        return replace(header, layout=replace(header.layout, order="C"))
    return header


class _Gaps:
    """Reports each loss, and decides how many zeros stand for it."""

    def __init__(self, size: int, limits: Limits, warn: Warn) -> None:
        self.found, self._output = False, 0
        self._allowance = FREE_ZEROS + ZEROS_PER_BYTE * size
        self._limits, self._warn = limits, warn

    def fill(self, piece: bytes | Loss) -> Iterable[bytes]:
        size = self._zeros(piece) if isinstance(piece, Loss) else len(piece)
        self._output += size
        self._limits.check_output(self._output)
        zeros = (bytes(min(MIB, size - done)) for done in range(0, size, MIB))
        return zeros if isinstance(piece, Loss) else [piece]

    def _zeros(self, loss: Loss) -> int:
        self.found = True
        if loss.stop is None:
            self._warn(f"lost an unknown number of bytes from byte {loss.start}")
            return 0
        size = loss.stop - loss.start
        lost = f"lost bytes {loss.start}-{loss.stop - 1} ({size} bytes)"
        if self._limits.max_output is None and size > self._allowance:
            self._warn(f"{lost}; left out, as so many zeros are written only with --max-output")
            return 0
        self._allowance -= size
        self._warn(lost)
        return size


@contextmanager
def _mapped(file: BinaryIO) -> Iterator[bytes | mmap.mmap]:
    if file.seekable() and (size := file.seek(0, os.SEEK_END)):  # a device states no size
        with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as blob:
            yield blob
    else:  # in memory, since a pipe's data may be secret
        yield file.read()
