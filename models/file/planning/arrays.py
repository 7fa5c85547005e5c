"""The share of an array that lies in one block, and whether it does better as bytes."""

from collections.abc import Iterator

import numpy as np

from mixcode.models.arrays.model import LARGEST_ELEMENT
from mixcode.models.differences.planning import DifferenceWriter, plan_methods
from mixcode.models.file.planning.choosing import Chooser
from mixcode.models.file.v1.embedded import Bytes
from mixcode.models.file.v2.array import GIVEN, REPEATED, Array
from mixcode.models.tensors.planning import WRITERS, Trials
from mixcode.models.tensors.v1 import MIXED, TWO_PART

SHORTEST = 256  # bytes that are worth a description as an array
_EXCERPT = 1 << 15  # bytes in each of the stretches on which the models are compared


class ProposedArray(Array):
    def moved(self, distance: int) -> "ProposedArray":
        return type(self)(self.start + distance, self.dtype, self.shape, self.gap, self.old)

    def clipped(self, start: int, stop: int) -> Iterator["ProposedArray"]:
        """Arrays of whole rows that cover its bytes in a range, but for short ends."""
        start, stop = max(start, self.start), min(stop, self.stop)
        if stop - start < SHORTEST or not self.shape:
            return
        row = self.size // self.shape[0]

        def rows_from(index: int, *count: int) -> ProposedArray:
            shape, gap = (*count, *self.shape[1:]), self.gap * len(count)
            return type(self)(
                self.start + index * row, self.dtype, shape, gap, self.old[index * row :]
            )

        first, last = -((self.start - start) // row), (stop - self.start) // row
        if (start - self.start) % row:
            yield from rows_from(first - 1).clipped(start, stop)
        if first < last:
            yield rows_from(first, last - first)
        if first <= last:
            yield from rows_from(last).clipped(start, stop)

    def chosen(self, chooser: Chooser, data: Bytes) -> Array | None:
        if self.dtype.itemsize > LARGEST_ELEMENT:
            return None
        self.content = self.split(data)[1] if self.gap else self.content
        seen = chooser.shared.setdefault(self.kind, {})
        if twin := seen.get(key := data.tobytes()):  # as tied weights are
            # The twin may yet be dropped with what wraps it, and a reader then expects this code.
            self.method, self.write, self.twin = REPEATED, WRITERS[TWO_PART], twin
            return self
        self.method = MIXED if chooser.level else TWO_PART
        self.write = WRITERS[self.method]
        if not self.beats_bytes(chooser, data):
            return None
        seen[key] = self
        return self

    def beats_bytes(self, chooser: Chooser, data: Bytes) -> bool:
        """It may change the method."""
        trials = chooser.shared.setdefault(Trials, Trials(chooser.level))
        paired = len(self.old) >= self.size
        plan = paired and plan_methods(self.split(data)[0], self.older(), trials, trials.write)
        if plan:
            self.method = GIVEN
            self.write = lambda to, new: DifferenceWriter(to, trials).code(new, self.older(), plan)
        elif tried := [(each, data[each.start : each.stop]) for each in self.excerpts()]:
            self.method, length = trials.choose([a.split(part)[0] for a, part in tried], self.size)
            self.write = WRITERS[self.method]
            return not length or length <= chooser.length(np.concatenate([p for _, p in tried]))
        return True

    def excerpts(self) -> list["ProposedArray"]:
        """Placed from its own start."""
        whole = self.moved(-self.start)
        if self.size <= 4 * _EXCERPT:
            return [whole]
        starts = (self.size * sixths // 6 - _EXCERPT // 2 for sixths in (1, 3, 5))
        stretches = (list(whole.clipped(start, start + _EXCERPT)) for start in starts)
        return [max(stretch, key=lambda each: each.size) for stretch in stretches if stretch]
