"""The share of an array or a picture that lies in one block, and the form in which it does best."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixcode.models.arrays.model import LARGEST_ELEMENT
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.differences.planning import DifferenceWriter, plan_methods
from mixcode.models.file.planning.choosing import Chooser
from mixcode.models.file.v1.block import INT24
from mixcode.models.file.v2.array import GIVEN, LESS_GREEN, PLAIN, REPEATED, Array, Picture
from mixcode.models.tensors.planning import WRITERS, Trials
from mixcode.models.tensors.v1 import MIXED, TWO_PART

SHORTEST = 256  # bytes that are worth a description as an array
_EXCERPT = 1 << 15  # bytes in each of the stretches on which the models are compared
_WHOLE_PIXELS: dict[int, Any] = {2: np.dtype("<u2"), 3: INT24, 4: np.dtype("<u4")}
_BANDS, _SHARE, _LEAST, _MOST = 3, 8, 1 << 16, 1 << 19  # of an excerpt; the last two in bytes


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
            skipped = index * row
            return type(self)(self.start + skipped, self.dtype, shape, gap, self.old[skipped:])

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


def picture(start: int, shape: Any, depth: int, kind: str = ">u", align: int = 1) -> Any:
    """Rows, columns and channels of `depth` bits. A row has a multiple of `align` bytes."""
    row = -(-shape[1] * shape[2] * depth // 8)
    dtype = np.dtype(f"{kind}{-(-depth // 8)}", metadata={"depth": depth})  # so pieces keep it
    shape = (shape[0], row) if depth < 8 else shape[: 2 + (shape[2] > 1)]
    return ProposedPicture(start, dtype, shape, -row % align)


class ProposedPicture(ProposedArray, Picture):
    def beats_bytes(self, chooser: Chooser, data: Bytes) -> bool:
        depth, self.dtype = dict(self.dtype.metadata or ())["depth"], np.dtype(self.dtype.str)
        self.write = lambda channel, values: WRITERS[self.method](channel, self.formed(values))
        dtype, shape, lengths = self.dtype, self.shape, {}
        rows = _busy_rows(data.reshape(shape[0], -1))
        channels = shape[2] if len(shape) == 3 and dtype == np.uint8 else 1
        # The limits on the size keep a reader within its default memory.
        ways = [(1.0, dtype, shape, depth if depth < 8 and self.size < depth << 25 else PLAIN)]
        ways += [(1.01, dtype, shape, LESS_GREEN)] * (channels > 2 and self.size < 1 << 27)
        if channels in _WHOLE_PIXELS:
            ways += [(1.0, _WHOLE_PIXELS[channels], shape[:2], PLAIN)]
        for weight, dtype, shape, self.form in ways:
            values = ProposedArray(0, dtype, (len(rows), *shape[1:]), self.gap).split(rows)[0]
            lengths[weight * chooser.length(values, self.write)] = dtype, shape, self.form
        self.dtype, self.shape, self.form = lengths[min(lengths)]
        return min(lengths) < 1.03 * chooser.length(rows.reshape(-1))


def _busy_rows(rows: Bytes) -> Bytes:
    """Bands from where rows differ from those above, since flat ones cost nothing."""
    height = -(-min(max(rows.size // _SHARE, _LEAST), _MOST) // (_BANDS * rows.shape[1]))
    if 2 * _BANDS * height >= len(rows):
        return rows
    changes = np.count_nonzero(rows[1:, ::5] != rows[:-1, ::5], axis=1).cumsum()
    middles = np.searchsorted(changes, changes[-1] * (np.arange(_BANDS) + 0.5) / _BANDS)
    tops = np.clip(middles - height // 2, 0, len(rows) - height)
    return rows.take(np.unique(tops[:, None] + np.arange(height)), 0)
