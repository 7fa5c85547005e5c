"""The segments that say how a JPEG's scans are laid out and coded."""

import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mixcode import DamagedError

MARKER = re.compile(rb"\xff[^\0\xff\xd0-\xd7]")
MAX_SCANS, MAX_SEGMENTS = 100, 2000
_SEQUENTIAL, _PROGRESSIVE = (0xC0, 0xC1), 0xC2
_DHT, _EOI, _SOS, _DQT, _DRI = 0xC4, 0xD9, 0xDA, 0xDB, 0xDD
_NO_TABLE = bytes(16)


class Component(NamedTuple):
    name: int
    across: int  # blocks in a unit, which has some of each component
    down: int
    quantiser: int
    first: int = 0  # of its blocks, among all
    columns: int = 0
    rows: int = 0


class Scan(NamedTuple):
    members: Any  # for each block of a unit: the first, the steps down and across, its component
    columns: int  # of units
    units: int
    interval: int  # units between restarts
    tables: list[bytes]  # for each component: of DC, then of AC
    progressive: bool
    first: int  # coefficient
    last: int
    refining: bool
    shift: int


class Frame:
    """`scans` follows the segments from `place`, which the caller moves past any scan's bits."""

    def __init__(self, data: Any) -> None:
        self.data, self.place, self.ended = data, 2, False
        self.components: list[Component] = []
        self.quantisers = np.ones((16, 64), np.int64)
        self.blocks = self._interval = 0
        self._tables: dict[int, bytes] = {}

    def scans(self) -> Iterator[Scan]:
        count = segments = 0
        while found := MARKER.search(self.data, self.place):
            kind, start = found[0][1], found.end()
            self.ended, length = kind == _EOI, int.from_bytes(self.data[start : start + 2])
            if self.ended or start + max(length, 2) > len(self.data):
                return
            self.place, count, segments = start + length, count + (kind == _SOS), segments + 1
            try:
                scan = self._read(kind, bytes(self.data[start + 2 : self.place]))
            except (ValueError, LookupError, struct.error) as error:
                raise DamagedError("a JPEG has a malformed segment") from error
            if count > MAX_SCANS or segments > MAX_SEGMENTS or kind < 0xC0 or kind == 0xD8:
                raise DamagedError("a JPEG's segments are out of order")
            yield from [scan] if scan else []

    def _read(self, kind: int, body: bytes) -> Scan | None:
        if kind in (*_SEQUENTIAL, _PROGRESSIVE):
            self._read_frame(body, kind == _PROGRESSIVE)
        elif kind == _DRI:
            (self._interval,) = struct.unpack(">H", body)
        while kind == _DHT and body:
            size = 17 + sum(body[1:17])
            if size > min(len(body), 17 + 256):
                raise ValueError
            self._tables[body[0]], body = body[1:size], body[size:]
        while kind == _DQT and body:
            steps = np.frombuffer(body, ">u2" if body[0] >> 4 else "u1", 64, 1)
            self.quantisers[body[0] & 15], body = np.maximum(steps, 1), body[1 + steps.nbytes :]
        return self._read_scan(body) if kind == _SOS else None

    def _read_frame(self, body: bytes, progressive: bool) -> None:
        self._height, self._width, count = struct.unpack_from(">xHHB", body)
        listed = struct.iter_unpack("BBB", body[6 : 6 + 3 * count])
        given = [Component(name, both >> 4, both & 15, table & 15) for name, both, table in listed]
        sides = [side for each in given for side in (each.across, each.down)]
        if self.components or count > 4 or not 0 < min(sides) <= max(sides) <= 4:
            raise ValueError
        self._across, self._down, self._progressive = max(sides[::2]), max(sides[1::2]), progressive
        self._columns, self._rows = self._units(1, 1)
        for each in given:
            columns, rows = self._columns * each.across, self._rows * each.down
            self.components.append(each._replace(first=self.blocks, columns=columns, rows=rows))
            self.blocks += columns * rows

    def _units(self, across: int, down: int) -> tuple[int, int]:
        columns = -(-self._width * across // (8 * self._across))
        return columns, -(-self._height * down // (8 * self._down))

    def _read_scan(self, body: bytes) -> Scan:
        count, names, members, tables = body[0], [each.name for each in self.components], [], []
        first, last, bits = body[1 + 2 * count :]
        for number, (name, chosen) in enumerate(struct.iter_unpack("BB", body[1:-3])):
            each = self.components[names.index(name)]
            down, across = (each.down, each.across) if count > 1 else (1, 1)
            members += [
                (each.first + row * each.columns + column, down * each.columns, across, number)
                for row in range(down)
                for column in range(across)
            ]
            tables += [self._tables.get(key, _NO_TABLE) for key in (chosen >> 4, 16 | chosen & 15)]
        if not (0 < count <= 4 and self.blocks):
            raise ValueError
        if not self._progressive:
            first, last, bits = 0, 63, 0
        elif not first <= last <= (63 if first else 0) or (first and count > 1):
            raise ValueError
        columns, rows = self._units(*((1, 1) if count > 1 else (each.across, each.down)))
        units, manner = columns * rows, (self._progressive, first, last, bits > 15, bits & 15)
        return Scan(np.ravel(members), columns, units, self._interval or units, tables, *manner)
