"""The places where something that can be unwrapped may begin."""

import importlib
from typing import Any

import numpy as np

from mixcode import kernel, lanes
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import at
from mixcode.models.file.v1.embedded import Bytes

# Up to four bytes, their recogniser, and the least level that it serves. A recogniser takes the
# scanner and the place, and proposes nodes.
SIGNATURES = (
    (b"\x93NUM", "sequences.in_npy", 0),
    (b"WAVE", "sequences.in_wav", 0),
    (b"PK\3\4", "wrappers.in_zip", 4),
    (b"\x1f\x8b\x08", "wrappers.in_gzip", 4),
    *((b"\x78" + bytes([flags]), "wrappers.in_zlib", 4) for flags in b"\x01\x5e\x9c\xda"),
    *((b"eam" + end, "wrappers.in_pdf", 4) for end in (b"\r", b"\n")),
)
_WIDTH = 64


class Signatures:
    def __init__(self, level: int) -> None:
        self._chosen = [row for row in SIGNATURES if row[2] <= level]
        rows = [
            (int.from_bytes(start, "little"), 256 ** len(start) - 1) for start, *_ in self._chosen
        ]
        self._patterns = np.array(rows, np.int64).ravel()

    def find(self, data: Bytes, start: int, stop: int) -> tuple[int, Any]:
        """The next place and its recogniser, or `stop` and None."""
        place, index = _find(data, start, min(stop, len(data) - _WIDTH - 4), self._patterns)
        if index < 0:
            return stop, None
        module, name = self._chosen[index][1].split(".")
        return place, getattr(importlib.import_module(f"{__package__}.formats.{module}"), name)


@kernel
def _find(data: Bytes, start: int, stop: int, patterns: Any) -> tuple[int, int]:
    for first in range(start, stop, _WIDTH):
        hits = _pairs(data, first, patterns)
        while hits:
            place = first + bit_length(hits & -hits) - 1
            index = _matching(data, place, patterns)
            if index >= 0 and place < stop:
                return place, index
            hits &= hits - 1
    return stop, -1


@kernel
def _pairs(data: Bytes, first: int, patterns: Any) -> Any:
    """A bit for each place where a pattern's first two bytes are."""
    byte, after = lanes.load(data, first, _WIDTH), lanes.load(data, first + 1, _WIDTH)
    misses = byte | 1
    for index in range(0, len(patterns), 2):
        pair = at(patterns, index)
        misses = lanes.minimum(misses, byte ^ np.uint8(pair) | after ^ np.uint8(pair >> 8))
    return lanes.mask_bits(misses == 0)


@kernel
def _matching(data: Bytes, place: int, patterns: Any) -> int:
    word = np.int64(lanes.lane(lanes.reinterpret(lanes.load(data, place, 4), np.uint32), 0))
    for index in range(0, len(patterns), 2):
        if word & at(patterns, index + 1) == at(patterns, index):
            return index // 2
    return -1
