"""PNG's steps: from a run of chunks, each with its length, tag and CRC-32, to their joined
payloads; and from filtered rows, perhaps in interlaced passes, to the pixels in order."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes
from mixcode.models.bytes.v1.basics import Bytes, at
from mixcode.models.file.v2.node import Node, Number

HEAD, CRC = 8, 4  # bytes before and after a payload
_LEFT, _ABOVE, _MEAN, _PAETH = range(1, 5)  # any other filter predicts 0
_ADAM7 = "0088", "0488", "4084", "0244", "2042", "0122", "1021"  # as `passes` names the digits


class Chunks(Node):
    """The content is all the heads, and then all the payloads."""

    kind, fields, count = "chunks", ("count",), 0

    def memory(self) -> int:
        return 5 * self.size

    def code(self, channel: Channel, data: Bytes, shared: dict[Any, Any]) -> None:
        content, chunks, place = self.content.tobytes(), bytearray(), HEAD * self.count
        for start in range(0, min(place, len(content)), HEAD):
            head = content[start : start + HEAD]
            chunks += sealed(head + content[place : (place := place + int.from_bytes(head[:4]))])
        if place != len(content) or len(chunks) != self.size:
            raise DamagedError("chunks do not fill their place")
        if channel.reading:
            data[:] = np.frombuffer(chunks, np.uint8)


def sealed(chunk: bytes) -> bytes:
    return chunk + zlib.crc32(chunk[4:]).to_bytes(CRC, "big")


def passes(shape: tuple[int, ...], interlaced: int) -> Iterator[tuple[Any, int, int]]:
    """Of each that has pixels: their places, its height and its width."""
    for top, left, down, across in (map(int, p) for p in (_ADAM7 if interlaced else ["0011"])):
        rows, columns = len(range(top, shape[0], down)), len(range(left, shape[1], across))
        if rows and columns:
            yield np.s_[top::down, left::across], rows, columns


def filtered_size(shape: tuple[int, ...], interlaced: int) -> int:
    return sum(rows * (1 + columns * shape[2]) for _, rows, columns in passes(shape, interlaced))


class Rows(Node):
    """The content is the pixels, and then each row's filter."""

    kind, interlaced = "rows", 0
    shape: tuple[int, ...] = 1, 1, 1  # rows, columns, and a pixel's bytes

    def describe(self, channel: Channel, number: Number, last: Any) -> int:
        self.shape = tuple(number(axis, self.shape[axis] - 1) + 1 for axis in range(3))
        self.interlaced = number(3, self.interlaced)
        self.size = filtered_size(self.shape, self.interlaced)
        return self.size

    def code(self, channel: Channel, data: Bytes, shared: dict[Any, Any]) -> None:
        if channel.reading:
            self.convert(data, undo=False)

    def convert(self, data: Bytes, undo: bool) -> None:
        """Fill the stretch from the content, or with `undo` the content from the stretch."""
        pixels, filters = np.split(self.content, [np.prod(self.shape, dtype=np.int64)])
        picture, step = pixels.reshape(self.shape), self.shape[2]
        for places, rows, columns in passes(self.shape, self.interlaced):
            plain = np.ascontiguousarray(picture[places])
            _convert(data, plain.reshape(-1), filters, columns * step, step, undo)
            picture[places], filters, data = plain, filters[rows:], data[plain.size + rows :]


@kernel
def _convert(data: Bytes, plain: Bytes, filters: Bytes, width: int, step: int, undo: bool) -> None:
    for row in range(len(plain) // width):
        first = row * width
        kind = filters[row] = data[first + row] = data[first + row] if undo else filters[row]
        for place in range(first, first + width):
            left = at(plain, place - step) if place - step >= first else 0
            above = at(plain, place - width) if row else 0
            corner = at(plain, place - width - step) if row and place - step >= first else 0
            predicted = _predict(kind, left, above, corner)
            if undo:
                lanes.store(plain, place, at(data, place + row + 1) + predicted)
            else:
                lanes.store(data, place + row + 1, at(plain, place) - predicted)


@kernel
def _predict(kind: int, left: int, above: int, corner: int) -> int:
    if kind == _PAETH:  # whichever is nearest to left + above - corner
        to_above, to_corner = abs(left - corner), abs(left + above - 2 * corner)
        other = above if to_above <= to_corner else corner
        return left if abs(above - corner) <= min(to_above, to_corner) else other
    return left + above >> 1 if kind == _MEAN else left * (kind == _LEFT) + above * (kind == _ABOVE)
