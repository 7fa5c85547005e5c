"""What `--recover` writes: the intact blocks, with zeros in place of lost bytes."""

import io
import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from mixcode.container.format.header import MAGIC, MIB, Header, read_header
from mixcode.container.npy_output import as_npy
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.recovery import Loss, salvage
from mixcode.errors import DamagedError, FormatError, LimitError

# Only a header vouches for a gap's length, so the zeros stay in proportion to the damaged file.
FREE_ZEROS = 256 * MIB
ZEROS_PER_BYTE = 8
_PARTS = ("data", "mask", "masked numbers")
_LONGEST_TABLE_HEADER = 256


def recover(
    source: BinaryIO,
    output: BinaryIO,
    name: str | None,
    reader: Reader,
    warn: Callable[[str], None],
) -> None:
    """`name` is the output's, if it has one."""
    with _mapped(source) as blob:
        if any(header.rows is not None for header, _ in islice(_short_headers(blob), 1)):
            from mixcode.cli import tables
            from mixcode.tables.recovery import SalvagingReader

            limits = {"memory_limit": reader.limits.memory, "max_output": reader.limits.max_output}
            tables.write(SalvagingReader(blob, _short_headers(blob), warn, **limits), output, name)
        else:
            output.writelines(as_npy(_recovered(blob, reader, warn)))


def _short_headers(blob: bytes | mmap.mmap) -> Iterator[tuple[Header, int]]:
    """Each that is sound, and where it ends."""
    place = -1
    while (place := blob.find(MAGIC, place + 1)) >= 0:
        with suppress(FormatError):
            if header := read_header(io.BytesIO(blob[place : place + _LONGEST_TABLE_HEADER])):
                yield header, place + header.length


def _recovered(
    blob: bytes | mmap.mmap, reader: Reader, warn: Callable[[str], None]
) -> Iterator[bytes | Header]:
    """The bytes to write, and a header before each array."""
    gaps = _Gaps(len(blob), reader.limits.max_output, warn)
    held: list[bytes | Header | int] = []  # until it is known that anything is intact
    saved = False
    for piece in salvage(blob, reader):
        held.append(gaps.admit(piece))
        saved = saved or (isinstance(piece, bytes) and bool(piece))
        if saved:
            yield from _spelled_out(held)
            held.clear()
    if gaps.found and not saved:
        raise DamagedError("no block is intact")
    yield from _spelled_out(held)


class _Gaps:
    """Reports each loss, and decides how many zeros stand for it."""

    def __init__(self, size: int, max_output: int | None, warn: Callable[[str], None]) -> None:
        self.found = False
        self._allowance = FREE_ZEROS + ZEROS_PER_BYTE * size
        self._max_output = max_output
        self._output = 0
        self._warn = warn

    def admit(self, piece: bytes | Loss | Header) -> bytes | Header | int:
        if isinstance(piece, Header):
            if piece.masking:
                part = _PARTS[piece.masking.part]
                self._warn(f"a masked array becomes .npy files in a row; the next holds its {part}")
            return piece
        admitted = self._zeros(piece) if isinstance(piece, Loss) else piece
        self._output += admitted if isinstance(admitted, int) else len(admitted)
        if self._max_output is not None and self._output > self._max_output:
            raise LimitError(
                f"the output takes {self._output:,} bytes or more and the limit is "
                f"{self._max_output:,}; raise it with --max-output"
            )
        return admitted

    def _zeros(self, loss: Loss) -> int:
        self.found = True
        if loss.stop is None:
            self._warn(f"lost an unknown number of bytes from byte {loss.start}")
            return 0
        size = loss.stop - loss.start
        lost = f"lost bytes {loss.start}-{loss.stop - 1} ({size} bytes)"
        if self._max_output is None and size > self._allowance:
            self._warn(f"{lost}; left out, as so many zeros are written only with --max-output")
            return 0
        self._allowance -= size
        self._warn(lost)
        return size


def _spelled_out(pieces: list[bytes | Header | int]) -> Iterator[bytes | Header]:
    for piece in pieces:
        if isinstance(piece, int):
            yield from (bytes(min(MIB, piece - done)) for done in range(0, piece, MIB))
        elif isinstance(piece, Header) and piece.layout and not piece.layout.transposed:
            # Only a whole array can be turned to Fortran order.
            yield replace(piece, layout=replace(piece.layout, order="C"))
        else:
            yield piece


@contextmanager
def _mapped(file: BinaryIO) -> Iterator[bytes | mmap.mmap]:
    if file.seekable() and (size := file.seek(0, os.SEEK_END)):  # a device states no size
        with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as blob:
            yield blob
    else:  # in memory, since a pipe's data may be secret
        yield file.read()
