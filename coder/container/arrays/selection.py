"""Where the stored bytes of an array belong in some rows of it."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.container.format.array_spec import ArraySpec
from mixcode.errors import ArgumentError, ArgumentTypeError
from mixcode.runtime.inputs.padding import used_bytes

Box = tuple[slice, ...]


class Selection:
    """A slice of an array's first axis, or with None the whole array."""

    def __init__(self, layout: ArraySpec, rows: slice | None) -> None:
        self.layout, self.shape, self.size = layout, layout.shape, layout.size
        self._whole = rows is None
        self._used: NDArray[np.bool_] | None = None
        self._rows = range(layout.shape[0] if layout.shape else 1)
        if rows is not None:
            self._rows = _sliced(layout.shape, rows)
            self.shape = (len(self._rows), *layout.shape[1:])
            self.size = math.prod(self.shape) * layout.dtype.itemsize

    def spare_padding(self) -> None:
        """For a caller's array, whose padding may be another's fields."""
        if self.layout.dtype.names and not (used := used_bytes(self.layout.dtype, False)).all():
            self._used = used

    def needs(self, start: int, size: int) -> bool:
        """Whether any of these stored bytes is selected."""
        return self._whole or any(self._overlaps(start, size))

    def window(self, array: np.ndarray, start: int, size: int) -> NDArray[np.uint8] | None:
        """The memory of a new `array` that these bytes fill just as they are, if there is such."""
        layout = self.layout
        if not size or layout.transposed != (layout.order == "F"):
            return None
        if not self._whole:
            if layout.transposed or self._rows.step != 1:
                return None
            start -= self._rows.start * (layout.size // layout.shape[0])
        fits = 0 <= start <= self.size - size
        return np.ndarray(size, np.uint8, array, start) if fits else None

    def fill(self, array: np.ndarray, start: int, data: Any) -> None:
        """Put stored bytes in their places. They may begin and end inside an element."""
        source = np.frombuffer(data, np.uint8)
        for first, shape, taken, place in self._overlaps(start, len(source)):
            box = source[first - start :][: math.prod(shape)].reshape(shape)[taken]
            target, element = self._as_stored(array)[place], f"V{shape[-1]}"
            if self._used is None:
                target.view(element)[...] = box.view(element)
            else:
                np.copyto(target, box, where=self._used[place[-1]])

    def _as_stored(self, array: np.ndarray) -> NDArray[np.uint8]:
        """The result with ascending rows, on the axes of `_axes`."""
        raw = np.atleast_1d(np.asarray(array).view(f"V{array.itemsize}"))
        raw = raw.squeeze(tuple(axis for axis in range(1, raw.ndim) if raw.shape[axis] == 1))
        raw = raw[::-1] if self._rows.step < 0 else raw
        return (raw.T if self.layout.transposed else raw)[..., None].view(np.uint8)

    def _axes(self) -> tuple[tuple[int, ...], int]:
        """The stored shape, less other axes of length 1 and with one for bytes; the rows' axis."""
        layout = self.layout
        count, *others = layout.shape or (1,)
        shape = [count, *(length for length in others if length != 1)]
        if layout.transposed:
            return (*reversed(shape), layout.dtype.itemsize), len(shape) - 1
        return (*shape, layout.dtype.itemsize), 0

    def _overlaps(self, start: int, size: int) -> Iterator[tuple[int, list[int], Box, Box]]:
        """Boxes with selected rows: the first byte, the shape, what to take and where to put it."""
        shape, axis = self._axes()
        rows = self._rows if self._rows.step > 0 else self._rows[::-1]
        for first, box in _boxes(shape, start, min(start + size, self.layout.size)):
            span = box[axis]
            low, high = bisect_left(rows, span.start), bisect_left(rows, span.stop)
            if low < high:
                taken = slice(rows[low] - span.start, rows[high - 1] - span.start + 1, rows.step)
                lengths = [side.stop - side.start for side in box]
                place = (*box[:axis], slice(low, high), *box[axis + 1 :])
                yield first, lengths, (*[slice(None)] * axis, taken), place


def _sliced(shape: tuple[int, ...], rows: slice) -> range:
    if not isinstance(rows, slice):
        raise ArgumentTypeError(f"rows must be a slice, not {rows!r}")
    if not shape:
        raise ArgumentError("the array has no axes, and so no rows")
    mistyped = ArgumentTypeError.instead_of(TypeError, why="rows")
    with mistyped, ArgumentError.instead_of(ValueError, why="rows"):
        return range(shape[0])[rows]


def _boxes(shape: tuple[int, ...], start: int, stop: int) -> Iterator[tuple[int, Box]]:
    """Cut a run of a C-ordered array into the fewest boxes, each with its first place."""
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    while start < stop:
        axis = [not start % step and start + step <= stop for step in strides].index(True)
        corner = [start // step % length for step, length in zip(strides, shape, strict=True)]
        count = min((stop - start) // strides[axis], shape[axis] - corner[axis])
        lengths = (*[1] * axis, count, *shape[axis + 1 :])
        yield start, tuple(slice(at, at + n) for at, n in zip(corner, lengths, strict=True))
        start += count * strides[axis]
