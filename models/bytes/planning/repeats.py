"""Finding long repeats, which a copy says faster than a mixer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel, lanes
from mixcode.models.bytes.planning.noise import CELL
from mixcode.models.bytes.v1.basics import at, scramble, top_bits

_SHORTEST = 4096  # the mixer passes a shorter repeat about as fast, and learns from it
_SHORTEST_IN_NOISE = 48
_WINDOW = 32  # bytes that the rolling hash depends on
_ANCHOR_BITS = 6  # the content picks one position in 64
_FORCED = 256  # a short period may pick none


@kernel
def _reach(data: Any, position: int, distance: int) -> int:
    """Where the bytes from `position` on stop repeating."""
    while position + _WINDOW <= len(data):
        ahead = lanes.load(data, position, _WINDOW)
        if lanes.mask_bits(ahead != lanes.load(data, position - distance, _WINDOW)):
            break
        position += _WINDOW
    while position < len(data) and at(data, position) == at(data, position - distance):
        position += 1
    return position


@kernel
def _origin(data: Any, position: int, distance: int, earliest: int) -> int:
    earliest = max(earliest, distance)
    while position > earliest and at(data, position - 1) == at(data, position - 1 - distance):
        position -= 1
    return position


@kernel
def _search(data: Any, noisy: Any, anchors: Any, bits: int, found: Any) -> int:
    rolling = np.uint64(0)
    count = covered = tried = position = 0
    while position < len(data):
        rolling = (rolling << np.uint64(64 // _WINDOW)) + scramble(at(data, position) + 1)
        position += 1
        if top_bits(rolling, _ANCHOR_BITS) and position & _FORCED - 1:
            continue
        place = top_bits(scramble(rolling ^ rolling >> np.uint64(32)), bits)
        entry, check = at(anchors, place), np.int64(rolling) & ~0xFFFFFFFF
        anchors[place] = check | position
        if entry & ~0xFFFFFFFF != check or entry == 0 or position < tried:
            continue
        distance = position - (entry ^ check)
        start, tried = _origin(data, position, distance, covered), _reach(data, position, distance)
        if tried - start >= (_SHORTEST_IN_NOISE if noisy[(position - 1) // CELL] else _SHORTEST):
            found[count, 0], found[count, 1], found[count, 2] = start, tried, distance
            count, covered, position = count + 1, tried, tried
    return count


def find_repeats(data: NDArray[np.uint8], noisy: NDArray[np.bool]) -> Any:
    """Rows of start, stop and distance, in order and not overlapping."""
    bits = max(len(data).bit_length() - _ANCHOR_BITS, 8)
    found = np.empty((len(data) // _SHORTEST_IN_NOISE + 1, 3), np.int32)
    return found[: _search(data, noisy, np.zeros(1 << bits, np.int64), bits, found)]
