"""Where the numbers lie in a .npy or PCM WAV file, going by its header, which may be wrong."""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mixcode.container.format.dtypes import field_axes, without_gaps
from mixcode.container.format.npy import read_npy_header
from mixcode.errors import MixcodeError

INT24 = np.dtype("V3")  # stands for little-endian 24-bit integers
SHORTEST = 256  # bytes that are worth a description as an array
MOST_AXES = 32  # of an array and a field together
_ENDLESS = 1 << 62
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_WAV_TYPES: dict[tuple[int, float], np.dtype[Any]] = {
    (_PCM, 1): np.dtype("u1"),
    (_PCM, 2): np.dtype("<i2"),
    (_PCM, 3): INT24,
    (_PCM, 4): np.dtype("<i4"),
    (_FLOAT, 4): np.dtype("<f4"),
    (_FLOAT, 8): np.dtype("<f8"),
}


@dataclass(frozen=True)
class Samples:
    """A C-ordered array among bytes."""

    start: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def stop(self) -> int:
        return self.start + self.size

    def within(self, start: int, stop: int) -> Iterator["Samples"]:
        """Arrays of whole rows that cover this one's bytes in a range, but for short ends."""
        start, stop = max(start, self.start), min(stop, self.stop)
        if stop - start < SHORTEST or not self.shape:
            return
        row = self.size // self.shape[0]
        first, last = -((self.start - start) // row), (stop - self.start) // row
        if (start - self.start) % row:
            yield from self._row(first - 1, row).within(start, stop)
        if first < last:
            yield Samples(self.start + first * row, self.dtype, (last - first, *self.shape[1:]))
        if first <= last:
            yield from self._row(last, row).within(start, stop)

    def _row(self, index: int, size: int) -> "Samples":
        return Samples(self.start + index * size, self.dtype, self.shape[1:])


def find_samples(head: bytes) -> Samples | None:
    if head.startswith(np.lib.format.MAGIC_PREFIX):
        return _in_npy(head)
    if head[:4] in (b"RIFF", b"RF64") and head[8:12] == b"WAVE":
        return _in_wav(head)
    return None


def _in_npy(head: bytes) -> Samples | None:
    stream = io.BytesIO(head)
    try:
        layout = read_npy_header(stream)
    except MixcodeError:
        return None
    shape = layout.shape[::-1] if layout.transposed else layout.shape
    if min(shape, default=0) < 1 or len(shape) + field_axes(layout.dtype) > MOST_AXES:
        return None
    dtype = without_gaps(layout.dtype)
    return None if dtype == INT24 else Samples(stream.tell(), dtype, shape)


def _in_wav(head: bytes) -> Samples | None:
    at, dtype, channels = 12, None, 1
    while at + 8 <= len(head):
        name, size = struct.unpack_from("<4sI", head, at)
        at += 8
        if name == b"fmt ":
            fields = struct.unpack("<HH8xH10xH", head[at : at + 26].ljust(26, b"\0"))
            kind, channels, frame, extended_kind = fields
            kind = extended_kind if kind == _EXTENSIBLE else kind
            dtype = _WAV_TYPES.get((kind, frame / channels)) if channels else None
        elif name == b"data" and dtype is not None:
            # A program that writes to a pipe cannot go back to fill in the size.
            size = size if 0 < size < 0x7FFF_0000 else _ENDLESS
            return Samples(at, dtype, (size // (channels * dtype.itemsize), channels))
        at += size + size % 2
    return None
