"""Where the pixels lie in an uncompressed BMP, PNM or TIFF file."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from mixcode.models.file.planning.arrays import picture
from mixcode.models.file.planning.scanning import LONGEST_ITEM, Incomplete, Scanner
from mixcode.models.file.v2.node import Node

_NUMBER = rb"(?:\s|#[^\n]*\n)+(\d{1,9})"
_PNM = re.compile(rb"P((4)|[56])%b%b(?(2)|%b)\s" % (3 * (_NUMBER,)))
_BMP_HEADS = 40, 52, 56, 108, 124
# TIFF's tags in the order of `_page`, ending with the places and sizes of strips and of tiles
_DEFAULTS = {tag: [0] for tag in (256, 258, 259, 277, 284, 322, 339, 273, 279, 324, 325)}
_DEFAULTS |= {tag: [1] for tag in (258, 259, 277, 284)}
_SIZES = {3: 2, 4: 4}  # of TIFF's types of integer


def in_bmp(scanner: Scanner, place: int) -> list[Node]:
    start, head, width, height, bits, form = struct.unpack("<10xIIIi2xHI", scanner.peek(place, 34))
    if head not in _BMP_HEADS or form not in (0, 3) or bits not in (1, 4, 8, 16, 24, 32):
        return []
    channels = bits // 8 if bits > 16 else 1
    return [picture(place + start, (abs(height), width, channels), bits // channels, "<u", 4)]


def in_pnm(scanner: Scanner, place: int) -> list[Node]:
    """A table may hold such words too, so a rare depth counts only where a tar's member begins."""
    found = _PNM.match(scanner.peek(place, 1024))
    if not found or (place % 512 and found[5] not in (b"255", b"65535")):
        return []
    kind, _, width, height, most = map(int, found.groups(b"1"))
    depth = 1 if kind == 4 else 16 if most > 255 else 8
    return [picture(place + found.end(), (height, width, 3 if kind == 6 else 1), depth)]


def in_tiff(scanner: Scanner, place: int) -> list[Node]:
    order, nodes, done = "<" if scanner.data[place] == ord("I") else ">", list[Node](), 4

    def read(offset: int, size: int, count: int = 1) -> Any:
        scanner.allowance.credit -= 256 * count  # as directories may overlap
        stop = offset + size * count
        if place + stop > len(scanner.data) or not scanner.allowance.left():
            raise Incomplete(place) if scanner.more and stop < LONGEST_ITEM else EOFError
        return np.frombuffer(scanner.data, f"{order}u{size}", count, place + offset).tolist()

    with suppress(EOFError):
        while (offset := read(done, 4)[0]) > done:
            fields, done = dict(_DEFAULTS), offset + 2 + 12 * read(offset, 2)[0]
            for entry in range(offset + 2, done, 12):
                (tag, kind), (count, far) = read(entry, 2, 2), read(entry + 4, 4, 2)
                if tag in fields and (size := _SIZES.get(kind)) and 0 < count < 1 << 17:
                    fields[tag] = read(far if size * count > 4 else entry + 8, size, count)
            nodes += _page(place, order, *fields.values())
    return sorted(nodes, key=lambda node: node.start)


def _page(place: int, order: str, *fields: list[int]) -> Iterator[Node]:
    """A picture for each run of adjacent strips or tiles."""
    width, depth, compression, channels, planar, tile, number = (each[0] for each in fields[:7])
    width, channels = tile or width, channels if planar == 1 else 1
    if compression != 1 or depth not in (1, 2, 4, 8, 16, 32, 64) or not width * channels:
        return
    kind = order + ("f" if number == 3 and depth > 8 else "i" if number == 2 and depth > 4 else "u")
    runs: dict[int, int] = {}  # from each one's stop to its start
    for start, size in zip(*(fields[9:] if tile else fields[7:9]), strict=False):
        runs[start + size] = runs.pop(start, start)
    for stop, start in runs.items():
        height = (stop - start) // -(-width * channels * depth // 8)
        yield picture(place + start, (height, width, channels), depth, kind)
