"""Finding long repeats by anchors: the places that a rolling hash picks, as it does in any copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.marks import kernel, native
from mixcode.compiler.objects.proxies import compiled
from mixcode.repeats.copies import (
    OFFSET,
    SHORTEST_COPY,
    SOURCE,
    START,
    STOP,
    Bytes,
    Copies,
    read_only,
)

_WINDOW = 32  # bytes that the rolling hash depends on
_ANCHOR_BITS = 6  # the content picks one position in 64
_FORCED = 256  # a short period may pick none
_STIR = np.uint64(0x9E3779B97F4A7C15)
# An entry is a check, the number of a source, and a position there.
_POSITION_BITS, _NUMBERS = 32, 1 << 12
_CHECK = -(_NUMBERS << _POSITION_BITS)


@native(boundscheck=False)
class _Source:
    def __init__(self, data: Bytes) -> None:
        self.data = read_only(data)


@kernel
def _roll(rolling: Any, data: Bytes, position: int) -> Any:
    byte = np.uint64(lanes.load(data, position, 0))
    return (rolling << np.uint64(64 // _WINDOW)) + (byte + np.uint64(1)) * _STIR


@kernel
def _is_anchor(rolling: Any) -> Any:
    return rolling >> np.uint64(64 - _ANCHOR_BITS) == 0


@kernel
def _reach(data: Bytes, position: int, source: Bytes, shift: int) -> int:
    """Where the bytes from `position` on stop repeating."""
    stop = min(len(data), len(source) - shift)
    while position + _WINDOW <= stop:
        ahead = lanes.load(data, position, _WINDOW)
        if lanes.mask_bits(ahead != lanes.load(source, position + shift, _WINDOW)):
            break
        position += _WINDOW
    while position < stop and _repeats(data, position, source, shift):
        position += 1
    return position


@kernel
def _origin(data: Bytes, position: int, source: Bytes, shift: int, earliest: int) -> int:
    while position > max(earliest, -shift) and _repeats(data, position - 1, source, shift):
        position -= 1
    return position


@kernel
def _repeats(data: Bytes, position: int, source: Bytes, shift: int) -> Any:
    return lanes.load(data, position, 0) == lanes.load(source, position + shift, 0)


@native(boundscheck=False)
class _Anchors:
    def __init__(self, bits: int) -> None:
        self.entries, self.bits = np.zeros(1 << bits, np.int64), bits
        self.count = 0  # of the sources that were added

    def _place(self, rolling: Any) -> Any:
        return np.int64((rolling ^ rolling >> np.uint64(32)) * _STIR >> np.uint64(64 - self.bits))

    def _stamp(self, rolling: Any) -> Any:
        return np.int64(rolling) << 12 & _CHECK | self.count % _NUMBERS << _POSITION_BITS

    def add(self, data: Bytes) -> None:
        """Of equal anchors in a source the first stays, since the most follows it."""
        rolling = np.uint64(0)
        for position in range(len(data)):
            rolling = _roll(rolling, data, position)
            if _is_anchor(rolling):
                place, stamp = self._place(rolling), self._stamp(rolling)
                entry = lanes.load(self.entries, place, 0)
                known = (entry ^ stamp) >> _POSITION_BITS == 0
                lanes.store(self.entries, place, lanes.select(known, entry, stamp | position + 1))
        self.count += 1

    def search(self, data: Bytes, sources: Any, own: bool, shortest: Any, found: Any) -> int:
        """The sources are the last that were added, or the data's `own` earlier bytes."""
        rolling, cell = np.uint64(0), -(-len(data) // len(shortest))
        count = covered = tried = position = 0
        while position < len(data):
            rolling = _roll(rolling, data, position)
            position += 1
            if not (_is_anchor(rolling) or (own and position % _FORCED == 0)):
                continue
            place, stamp = self._place(rolling), self._stamp(rolling)
            entry = lanes.load(self.entries, place, 0)
            if own:
                lanes.store(self.entries, place, stamp | position)
            if (entry ^ stamp) & _CHECK or entry == 0 or position < tried:
                continue
            age = 0 if own else (self.count - 1 - (entry >> _POSITION_BITS)) % _NUMBERS
            number, offset = len(sources) - 1 - age, entry & (1 << _POSITION_BITS) - 1
            if number < 0 or offset > len(sources[number].data):
                continue
            source, shift = sources[number].data, offset - position
            start = _origin(data, position, source, shift, covered)
            tried = _reach(data, position, source, shift)
            if tried - start >= shortest[(position - 1) // cell]:
                found[count, START], found[count, STOP] = start, tried
                found[count, SOURCE], found[count, OFFSET] = number, start + shift
                count, covered, position = count + 1, tried, tried
        return count


def _search(anchors: Any, data: Bytes, sources: Sequence[Bytes], own: bool, least: Any) -> Copies:
    shortest = np.maximum(np.atleast_1d(least), SHORTEST_COPY, dtype=np.int64)
    found = np.empty((len(data) // shortest.min() + 1, 4), np.int64)
    listed = compiled(_Sources(sources))
    return Copies(found[: listed.search(anchors, read_only(data), own, shortest, found)])


@native(boundscheck=False)
class _Sources:
    def __init__(self, sources: Sequence[Bytes]) -> None:
        self.sources = list(map(_Source, sources))

    def search(self, anchors: Any, data: Bytes, own: bool, shortest: Any, found: Any) -> Any:
        return anchors.search(data, self.sources, own, shortest, found)


def find_repeats(data: Bytes, shortest: int | NDArray[Any]) -> Copies:
    """Copies of the data's own earlier bytes, of at least `shortest` bytes each. That may be an
    array, with a length for each of as many equal stretches."""
    anchors = compiled(_Anchors(max(len(data).bit_length() - _ANCHOR_BITS, 8)))
    return _search(anchors, data, [data], True, shortest)


class FarIndex:
    """Finds repeats of earlier blocks, which the caller holds."""

    def __init__(self, reach: int) -> None:
        # Few anchors of the oldest block survive, and a long repeat needs only one.
        self._anchors = compiled(_Anchors(reach.bit_length() - _ANCHOR_BITS - 2))

    def add(self, source: Bytes) -> None:
        self._anchors.add(read_only(source))

    def find(self, data: Bytes, sources: Sequence[Bytes], shortest: int) -> Copies:
        return _search(self._anchors, data, sources, False, shortest)
