"""Array streams written out as .npy files."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mixcode.container.format.array_spec import ArraySpec
from mixcode.container.format.header import MIB, Header
from mixcode.container.format.npy import npy_header
from mixcode.runtime.machine import memory_budget


def as_npy(pieces: Iterable[bytes | Header]) -> Iterator[bytes]:
    """The same bytes, but each array, which a header announces, becomes a .npy file."""
    pieces = iter(pieces)
    for piece in pieces:
        if not isinstance(piece, Header):
            yield piece
        elif layout := piece.layout:
            yield npy_header(layout)
            if layout.order == "F" and not layout.transposed and layout.size and layout.shape:
                yield from _transposed(layout, pieces)


def _transposed(layout: ArraySpec, pieces: Iterator[Any]) -> Iterator[bytes]:
    """The first column needs the last block, so the array waits, and is read once for each band
    of columns that fits in memory."""
    from mixcode.container.arrays.selection import Selection
    from mixcode.container.pipeline.spool import Spool

    spool, waiting, size = Spool(), {}, 0
    while size < layout.size:
        waiting[size] = spool.add(next(pieces))
        size += len(waiting[size])
    turned = ArraySpec(layout.dtype, layout.shape[::-1], "C", transposed=True)
    width = max(memory_budget() // 2 * turned.shape[0] // size, 1)
    for first in range(0, turned.shape[0], width):
        selection = Selection(turned, slice(first, first + width))
        band = np.zeros(selection.shape, f"V{layout.dtype.itemsize}")
        for start, piece in waiting.items():
            selection.fill(band, start, piece.read())
        data = band.reshape(-1).view(np.uint8)
        yield from (data[at : at + MIB].tobytes() for at in range(0, len(data), MIB))
