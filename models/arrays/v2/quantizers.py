"""The grid of `relative_error`, alone or with `max_error`. Any array model may round to it.

As in version 1, the points depend on the bounds and the dtype alone, and each lies in its own cell,
so the error does not grow when an array is encoded again. Indices are in the order of values.
"""

import functools
import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from mixcode import DamagedError
from mixcode.models.arrays.v1.structure import quantizers as absolute
from mixcode.models.arrays.v1.types import Array, DType, Keys

Ordinals = NDArray[np.uint64]  # an integer's magnitude, or the bits of a float's

LEAST_RELATIVE = 2.0**-53
_ZONE_SHARE = 64  # a zone reaches about this fraction of its start further
_WIDEST = 2**64 - 1  # a wider cell would be the last, and is cut short in any case


class _Cells(absolute.Zones):
    """From `start` to `stop`, widening in proportion. Only the very last may be cut short."""

    def __init__(self, relative: float, start: int, stop: int) -> None:
        numerator, denominator = relative.as_integer_ratio()
        zones, self.count = [], 0
        while start < stop:
            width = min(2 * (start * numerator // denominator) + 1, _WIDEST)
            cells = min(max(start // _ZONE_SHARE // width, 1), -((start - stop) // width))
            zones.append((start, stop - 1, width, self.count))
            start, self.count = start + cells * width, self.count + cells
        super().__init__(zones, np.uint64)


class _FloatCells:
    """The same cells for every exponent. Zero and the subnormals share cell 0."""

    def __init__(self, relative: float, dtype: DType) -> None:
        self.unit = 1 << int(np.finfo(dtype).nmant)
        self.octave = _Cells(relative, self.unit, 2 * self.unit)

    def cells(self, bits: Ordinals) -> Ordinals:
        exponents, fractions = np.divmod(bits, self.unit)
        cells = (exponents - 1) * self.octave.count + self.octave.cells(fractions + self.unit) + 1
        return np.asarray(cells * (exponents > 0))

    def middles(self, cells: Ordinals) -> Ordinals:
        octaves, within = np.divmod(cells - 1, self.octave.count)
        return np.asarray((octaves * self.unit + self.octave.middles(within)) * (cells > 0))


class RelativeQuantizer:
    """Cells that widen with the magnitude, mirrored about zero.

    Given an `error` too, those of version 1 serve below the edge, where it is the looser bound.
    Without one, subnormals and −0.0 have the point 0.0, so a writer must list them apart.
    """

    def __init__(self, error: float, relative: float, dtype: DType) -> None:
        self.dtype, self._unsigned = dtype, np.dtype(f"u{dtype.itemsize}")
        self._outer: _Cells | _FloatCells
        if dtype.kind == "f":
            self._outer = _FloatCells(relative, dtype)
            self.octave = self._outer.octave.count  # how many cells an octave of floats has
        else:
            self._outer = _Cells(relative, 0, int(np.iinfo(dtype).max) + 1)
            self.octave, self._count = 0, self._outer.count
        self._inner = absolute.quantizer_for(error, dtype) if error else None
        self._edge, self._offset = np.uint64(0), 0
        self.first = 1  # the least index whose cell is in proportion to its values
        if self._inner:
            edge = self._ordinals(_edge_of(error, relative, dtype))
            self.first = int(self._inner.indices(self._magnitudes(edge - 1))[0]) + 1
            self._edge, self._offset = edge[0], int(self._outer.cells(edge)[0]) - self.first

    def indices(self, values: Array) -> Keys:
        ordinals = self._ordinals(values)
        sizes = self._outer.cells(ordinals).view(np.int64) - self._offset
        if self.dtype.kind == "i":  # the least integer has no mirror image, and gets its own cell
            sizes[values == np.iinfo(self.dtype).min] = self._count - self._offset
        if self._inner:
            inner = ordinals < self._edge
            sizes[inner] = self._inner.indices(self._magnitudes(ordinals[inner]))
        return np.where(values < 0, -sizes, sizes)

    def points(self, indices: Keys) -> Array:
        sizes = np.abs(indices)
        ordinals = self._outer.middles((sizes + self._offset).view(np.uint64))
        if self._inner:  # the edge cuts a cell of each kind short
            inner, ordinals = sizes < self.first, np.maximum(ordinals, self._edge)
            points = self._ordinals(self._inner.points(sizes[inner]))
            ordinals[inner] = np.minimum(points, self._edge - 1)
        magnitudes = self._magnitudes(ordinals)
        if self.dtype.kind == "i":
            magnitudes[sizes == self._count - self._offset] = np.iinfo(self.dtype).min
        return np.where(indices < 0, -magnitudes, magnitudes)

    def _ordinals(self, values: Array) -> Ordinals:
        return np.asarray(np.abs(values).view(self._unsigned), np.uint64)

    def _magnitudes(self, ordinals: Ordinals) -> Array:
        return ordinals.astype(self._unsigned).view(self.dtype)


def has_edge(error: float, relative: float, dtype: DType) -> bool:
    """Whether the dtype has normal values on both sides of where the two bounds are equal."""
    if dtype.kind != "f":
        return error >= 1 and error / relative < np.iinfo(dtype).max // 2
    info = np.finfo(dtype)
    return float(info.smallest_normal) < error / relative < float(info.max) / 2


def _edge_of(error: float, relative: float, dtype: DType) -> Array:
    if not has_edge(error, relative, dtype):
        raise DamagedError("an array's two error bounds do not meet")
    if dtype.kind == "f":
        return np.array([error / relative], dtype)
    return np.array([math.ceil(Fraction(error) / Fraction(relative))], dtype)


Quantizer = absolute.Quantizer | RelativeQuantizer


@functools.lru_cache(maxsize=16)
def quantizer_for(error: float, relative: float, dtype: DType) -> Quantizer:
    """Either bound may be 0, for none."""
    if not relative:
        return absolute.quantizer_for(error, dtype)
    if not LEAST_RELATIVE <= relative < 1:
        raise DamagedError("an array's relative error bound is impossible")
    return RelativeQuantizer(error, relative, dtype)
