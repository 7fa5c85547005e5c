"""The share of an array that lies in one block, and whether it does better as bytes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.file.planning.choosing import Chooser, Code
from mixcode.models.file.v1.embedded import Bytes
from mixcode.models.file.v2.array import MIXED, TWO_PART, Array

SHORTEST = 256  # bytes that are worth a description as an array
_EXCERPT = 1 << 15  # bytes in each of the stretches on which the models are compared


class ProposedArray(Array):
    def moved(self, distance: int) -> "ProposedArray":
        return type(self)(self.start + distance, self.dtype, self.shape, self.gap)

    def clipped(self, start: int, stop: int) -> Iterator["ProposedArray"]:
        """Arrays of whole rows that cover its bytes in a range, but for short ends."""
        start, stop = max(start, self.start), min(stop, self.stop)
        if stop - start < SHORTEST or not self.shape:
            return
        row = self.size // self.shape[0]

        def rows_from(index: int, *count: int) -> ProposedArray:
            shape = (*count, *self.shape[1:])
            return type(self)(self.start + index * row, self.dtype, shape, self.gap * len(count))

        first, last = -((self.start - start) // row), (stop - self.start) // row
        if (start - self.start) % row:
            yield from rows_from(first - 1).clipped(start, stop)
        if first < last:
            yield rows_from(first, last - first)
        if first <= last:
            yield from rows_from(last).clipped(start, stop)

    def chosen(self, chooser: Chooser, data: Bytes) -> Array | None:
        self.method = MIXED if chooser.level else TWO_PART
        self.write = _mixed if chooser.level else _two_part
        self.content = self.split(data)[1] if self.gap else self.content
        return self if self.beats_bytes(chooser, data, self.write) else None

    def beats_bytes(self, chooser: Chooser, data: Bytes, code: Code) -> bool:
        from mixcode.models.arrays.model import LARGEST_ELEMENT  # few files come this far

        if self.dtype.itemsize > LARGEST_ELEMENT:
            return False
        tried = self.excerpts()
        stretches = [data[each.start : each.stop] for each in tried]
        as_arrays = sum(
            chooser.length(each.split(stretch)[0], code)
            for each, stretch in zip(tried, stretches, strict=True)
        )
        return not tried or as_arrays <= chooser.length(np.concatenate(stretches))

    def excerpts(self) -> list["ProposedArray"]:
        """Placed from its own start."""
        whole = self.moved(-self.start)
        if self.size <= 4 * _EXCERPT:
            return [whole]
        starts = (self.size * sixths // 6 - _EXCERPT // 2 for sixths in (1, 3, 5))
        stretches = (list(whole.clipped(start, start + _EXCERPT)) for start in starts)
        return [max(stretch, key=lambda each: each.size) for stretch in stretches if stretch]


def _mixed(channel: Channel, values: NDArray[Any]) -> None:
    from mixcode.models.arrays import ArrayModel

    ArrayModel().code(channel, values)


def _two_part(channel: Channel, values: NDArray[Any]) -> None:
    from mixcode.models.fast_arrays.model import FastArrayModel

    FastArrayModel().code(channel, values)
