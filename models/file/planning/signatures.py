"""The places where something that can be unwrapped may begin."""

import functools
import importlib
from typing import Any

import numpy as np

from mixcode import kernel, lanes
from mixcode.exact import bit_length
from mixcode.models.bytes.v1.basics import Bytes, at, word_at

# Up to eight bytes, where ? is any; their recogniser; and the least level that it serves. A
# recogniser takes the scanner and the place, and proposes nodes.
SIGNATURES = (
    (b"\x93NUM", "sequences.in_npy", 0),
    (b'\0{"', "sequences.in_safetensors", 0),
    (b"WAVE", "sequences.in_wav", 0),
    (b"\xc0\x03\x5f\xd6", "programs.in_arm64", 0),
    (b"\xff\xd8\xff", "jpeg.in_jpeg", 4),
    (b"PK\3\4", "wrappers.in_zip", 4),
    (b"\x1f\x8b\x08", "wrappers.in_gzip", 4),
    *((b"\x78" + bytes([flags]), "wrappers.in_zlib", 4) for flags in b"\x01\x5e\x9c\xda"),
    *((b"eam" + end, "filtered.in_pdf", 4) for end in (b"\r", b"\n")),
    (b"IHDR", "filtered.in_png", 4),
    (b"BM????\0\0", "rasters.in_bmp", 0),
    *((each, "rasters.in_pnm", 0) for each in (b"P4\n", b"P5\n", b"P6\n", b"P5 ", b"P6 ")),
    *((start, "rasters.in_tiff", 0) for start in (b"II*\0", b"MM\0*")),
)
_WIDTH, _ZLIB, _HIGH_BITS = 64, 0x78, ~0x7F7F7F7F7F7F7F7F


def find_signature(data: Bytes, start: int, stop: int, level: int) -> tuple[int, Any]:
    """The next place and its recogniser, or `stop` and None."""
    patterns, recognisers = _served(level)
    place, index = _find(data, start, min(stop, len(data) - _WIDTH - 12), patterns)
    if index < 0:
        return stop, None
    module, name = recognisers[index].split(".")
    return place, getattr(importlib.import_module(f"{__package__}.formats.{module}"), name)


@functools.cache
def _served(level: int) -> tuple[Any, list[str]]:
    """A word and its mask for each signature, and the recognisers' names."""
    chosen = {start.ljust(8, b"?"): name for start, name, least in SIGNATURES if least <= level}
    values = np.frombuffer(b"".join(chosen), np.uint8).reshape(-1, 8)
    masks = (values != ord("?")) * np.uint8(255)
    return np.hstack([values & masks, masks]).view("<i8").ravel(), list(chosen.values())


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
    word = word_at(data, place)
    for index in range(0, len(patterns), 2):
        if word & at(patterns, index + 1) == at(patterns, index):
            return -1 if word & 255 == _ZLIB and _is_chance(data, place) else index // 2
    return -1


@kernel
def _is_chance(data: Bytes, place: int) -> Any:
    """Noise is full of zlib's two bytes, but seldom with a sound block after them."""
    bits = word_at(data, place + 2)
    if bits & 6 == 0:  # stored
        return (bits >> 8 ^ bits >> 24) & 0xFFFF != 0xFFFF
    if bits & 6 == 2:  # fixed codes have no header, so look for an edge of the noise
        after_noise = place >= 8 and word_at(data, place - 8) & _HIGH_BITS != 0
        return after_noise or (bits | word_at(data, place + 4)) & _HIGH_BITS == 0
    room = 128  # the code for the code lengths must be complete
    for index in range((bits >> 13 & 15) + 4):
        room -= 128 >> (word_at(data, place + 4) >> 3 * index + 1 & 7) & 127
    return bits & 6 == 6 or room != 0
