"""What `--recover` writes: the intact blocks, with zeros in place of lost bytes."""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import BinaryIO

from mixcode.container.format.header import MIB, Header
from mixcode.container.npy_output import as_npy
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.recovery import Loss, Search, salvage
from mixcode.errors import DamagedError

# Only a header vouches for a gap's length, so the zeros stay in proportion to the damaged file.
FREE_ZEROS = 256 * MIB
ZEROS_PER_BYTE = 8
_PARTS = ("data", "mask", "masked numbers")

Warn = Callable[[str], None]


def recover(source: BinaryIO, sink: BinaryIO, name: str | None, reader: Reader, warn: Warn) -> None:
    """`name` is the sink's, if it has one."""
    blob = _mapped(source)
    if any(header.rows is not None for header, _ in islice(Search(blob).headers(), 1)):
        from mixcode.cli import tables
        from mixcode.tables.recovery import SalvagingReader

        tables.write(SalvagingReader(blob, reader, warn), sink, name)
    else:
        sink.writelines(as_npy(_recovered(blob, reader, warn)))


def _recovered(blob: bytes | mmap.mmap, reader: Reader, warn: Warn) -> Iterator[bytes | Header]:
    """The bytes to write, and a header before each array."""
    held: list[Iterable[bytes | Header]] = []  # until it is known that anything is intact
    saved = lost = False
    output, allowance = 0, FREE_ZEROS + ZEROS_PER_BYTE * len(blob)
    for piece in salvage(blob, reader):
        if isinstance(piece, Loss):
            size = _reported(piece, allowance if reader.limits.max_output is None else None, warn)
            held.append(bytes(min(MIB, left)) for left in range(size, 0, -MIB))
            lost, allowance, output = True, allowance - size, output + size
        elif isinstance(piece, Header):
            held.append([_announced(piece, warn)])
        else:
            held.append([piece])
            saved, output = saved or bool(piece), output + len(piece)
        reader.limits.check_output(output)
        if saved:
            yield from chain(*held)
            held.clear()
    if lost and not saved:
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


def _reported(loss: Loss, allowance: int | None, warn: Warn) -> int:
    """Gives the number of zeros that stand for it."""
    if loss.stop is None:
        warn(f"lost an unknown number of bytes from byte {loss.start}")
        return 0
    size = loss.stop - loss.start
    lost = f"lost bytes {loss.start}-{loss.stop - 1} ({size} bytes)"
    if allowance is not None and size > allowance:
        warn(f"{lost}; left out, as so many zeros are written only with --max-output")
        return 0
    warn(lost)
    return size


def _mapped(file: BinaryIO) -> bytes | mmap.mmap:
    if file.seekable() and (size := file.seek(0, os.SEEK_END)):  # a device states no size
        return mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
    return file.read()  # in memory, since a pipe's data may be secret
