"""Finding long repeats by anchors: the places that a rolling hash picks, as it does in any copy."""

from typing import Any

import numpy as np

from mixcode import lanes
from mixcode.compiler.marks import native
from mixcode.compiler.objects.proxies import compiled
from mixcode.repeats.copies import OFFSET, SHORTEST_COPY, START, STOP, Bytes, Copies, read_only
from mixcode.repeats.stretches import origin, reach

_FORCED = 256  # a short period may pick no anchor
_STIR = np.uint64(0x9E3779B97F4A7C15)
_CHECK = -1 << 44  # of an entry, whose other bits are an address


@native(boundscheck=False)
class Anchors:
    """The hash depends on `window` bytes, and picks one position in 2 ** `sparseness`."""

    def __init__(self, count: int, window: int = 32, sparseness: int = 6) -> None:
        self.bits, self.window = max(count.bit_length(), 8), window
        self.entries = np.zeros(1 << self.bits, np.int64)
        self.step, self.ceiling = np.uint64(64 // window), np.uint64(1 << 64 - sparseness)

    def roll(self, rolling: Any, data: Bytes, stop: int) -> Any:
        byte = np.uint64(lanes.load(data, stop - 1, 0))
        return (rolling << self.step) + (byte + np.uint64(1)) * _STIR

    def is_anchor(self, rolling: Any) -> Any:
        return rolling < self.ceiling

    def _place(self, rolling: Any) -> Any:
        return np.int64((rolling ^ rolling >> np.uint64(32)) * _STIR >> np.uint64(64 - self.bits))

    def put(self, rolling: Any, address: int) -> None:
        lanes.store(self.entries, self._place(rolling), np.int64(rolling) << 12 & _CHECK | address)

    def find(self, rolling: Any) -> Any:
        """The address just after the last window that had this hash, or 0."""
        entry = lanes.load(self.entries, self._place(rolling), 0) ^ np.int64(rolling) << 12 & _CHECK
        return lanes.select(entry & _CHECK == 0, entry, 0)

    def add(self, data: Bytes, address: int, close: int) -> None:
        """Of equal anchors that are `close` the first stays, since more follows it."""
        rolling = np.uint64(0)
        for position in range(1, len(data) + 1):
            rolling = self.roll(rolling, data, position)
            if self.is_anchor(rolling):
                earlier, here = self.find(rolling), address + position
                self.put(rolling, lanes.select(earlier > max(here - close, 0), earlier, here))

    def search(self, data: Bytes, shortest: Any, found: Any) -> int:
        rolling, cell = np.uint64(0), -(-len(data) // len(shortest))
        count = covered = tried = position = 0
        while position < len(data):
            position += 1
            rolling = self.roll(rolling, data, position)
            if not (self.is_anchor(rolling) or position % _FORCED == 0):
                continue
            shift = self.find(rolling) - position
            self.put(rolling, position)
            if shift == -position or position < tried:
                continue
            start = origin(data, position, data, shift, covered)
            tried = reach(data, position, len(data), data, shift)
            if tried - start >= shortest[(position - 1) // cell]:
                found[count, START], found[count, STOP] = start, tried
                found[count, OFFSET] = start + shift
                count, covered, position = count + 1, tried, tried
        return count


def find_repeats(data: Bytes, shortest: int | np.ndarray) -> Copies:
    """Copies of the data's own earlier bytes, of at least `shortest` bytes each. That may be an
    array, with a length for each of as many equal stretches."""
    anchors = compiled(Anchors(len(data) >> 6))
    least = np.maximum(np.atleast_1d(shortest), SHORTEST_COPY, dtype=np.int64)
    found = np.zeros((len(data) // least.min() + 1, 4), np.int64)
    return Copies(found[: anchors.search(read_only(data), least, found)])
