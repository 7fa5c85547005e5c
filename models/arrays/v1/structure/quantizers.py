"""The quantizers of `max_error` and, from version 2, of `relative_error`. Any array model may round
by them. Every point is a value of the dtype and lies in its own cell, and indices are in order.

The points depend on the bounds and the dtype alone, and a point stays where it is. So the error
does not grow when an array is decoded and encoded again, whatever else has changed in it.
"""

import functools
import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import DamagedError
from mixcode.models.arrays.v1.structure.grids import bits_of, from_bits
from mixcode.models.arrays.v1.types import Array, DType, Flags, Keys

Ordinals = NDArray[np.uint64]  # an integer's magnitude, or the bits of a float's

LEAST_RELATIVE = 2.0**-53
_ZONE_SHARE = 64  # a zone reaches about this fraction of its start further
_WIDEST = 2**64 - 1  # a wider cell would be the last, and is cut short in any case
_STEP_BITS = 9  # a short step keeps its multiples exact, and costs under 0.006 bits a value


class Zones:
    """Cuts whole numbers into cells. A zone is a run of cells of one odd width, and is listed as
    its first and last number, that width, and its first cell."""

    def __init__(self, zones: list[tuple[int, int, int, int]], dtype: type) -> None:
        self.starts, self.lasts, self.widths, self.firsts = np.array(zones, dtype).T.copy()

    def cells(self, numbers: Array) -> Array:
        zone = _zones_of(numbers, self.starts)
        return np.asarray(self.firsts[zone] + (numbers - self.starts[zone]) // self.widths[zone])

    def middles(self, cells: Array) -> Array:
        zone = _zones_of(cells, self.firsts)
        width = self.widths[zone]
        start = self.starts[zone] + (cells - self.firsts[zone]) * width
        return np.asarray(start + np.minimum(width // 2, self.lasts[zone] - start))


def _zones_of(numbers: Array, starts: Array) -> Any:
    """The zone of each number; a scalar if they share one, which is quicker to index by."""
    if numbers.size:
        low, high = np.searchsorted(starts, (numbers.min(), numbers.max()), "right")
        if low == high:
            return low - 1
    return np.searchsorted(starts, numbers, "right") - 1


class IntegerQuantizer:
    """Multiples of 2⌊error⌋ + 1, and the ends of the dtype's range in place of those beyond."""

    def __init__(self, error: float, dtype: DType) -> None:
        self.dtype, self.limits = dtype, np.iinfo(dtype)
        self.reach = min(int(error), 1 << 61)
        self.step = 2 * self.reach + 1

    def indices(self, values: Array) -> Keys:
        wide = values if self.dtype == np.uint64 else values.astype(np.int64)
        quotients, remainders = np.divmod(wide, self.step)
        return np.asarray(quotients.astype(np.int64) + (remainders > self.reach))

    def points(self, indices: Keys) -> Array:
        points = (indices * self.step).astype(self.dtype)
        points[indices > self.limits.max // self.step] = self.limits.max
        points[indices < -(-self.limits.min // self.step)] = self.limits.min
        return points


def _where(flags: Flags) -> Flags | slice:
    return slice(None) if flags.all() else flags


class FloatQuantizer(Zones):
    """Multiples of a step just under twice the error, as far out as the dtype holds them exactly.
    Beyond that edge, each zone of one exponent has cells of an odd number of floats."""

    def __init__(self, error: float, dtype: DType) -> None:
        self.dtype, info = dtype, np.finfo(dtype)
        largest, mantissa = float(info.max), int(info.nmant)
        error = min(error, largest / 8)
        unit = math.ldexp(1.0, math.frexp(error)[1] + 1 - _STEP_BITS)
        unit = max(unit, 2 * float(info.smallest_subnormal))
        units = math.floor(2 * error / unit)
        self.step = units * unit
        self.last = min(2**mantissa // units, math.floor(min(largest / self.step, 2.0**62))) - 1
        edge = np.array([(self.last + 0.5) * self.step], dtype)
        start, end = int(bits_of(edge)[0]), int(bits_of(np.array([np.inf], dtype))[0])
        zones, index = [], self.last + 1
        while start < end:
            spacing = math.ldexp(float(info.smallest_subnormal), max((start >> mantissa) - 1, 0))
            width = 2 * math.floor(error / spacing) + 1
            stop = end if width == 1 else (start >> mantissa) + 1 << mantissa
            zones.append((start, stop - 1, width, index))
            start, index = stop, index - (start - stop) // width
        super().__init__(zones, np.int64)

    def indices(self, values: Array) -> Keys:
        nearest = np.divide(values, self.step, dtype=np.float64)
        np.rint(nearest, out=nearest)
        if self.dtype.itemsize == 8:  # where the quotient's own rounding may pick the wrong side
            missed = values - nearest * self.step
            nearest += np.sign(missed) * (np.abs(missed) > self.step / 2)
        indices = np.asarray(nearest.astype(np.int64))
        edge = (self.last + 0.5) * self.step
        if not -edge < float(values.min(initial=0)) <= float(values.max(initial=0)) < edge:
            outer = _where(~(np.abs(values, dtype=np.float64) < edge))
            sizes = self.cells(bits_of(np.abs(values[outer])))
            indices[outer] = np.where(values[outer] < 0, -sizes, sizes)
        return indices

    def points(self, indices: Keys) -> Array:
        points = np.multiply(indices, self.step, out=np.empty(indices.shape, self.dtype))
        if not -self.last <= indices.min(initial=0) <= indices.max(initial=0) <= self.last:
            outer = _where(np.abs(indices) > self.last)
            far = from_bits(self.middles(np.abs(indices[outer])), self.dtype)
            points[outer] = np.where(indices[outer] < 0, -far, far)
        return points


class _Cells(Zones):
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

    Given an `error` too, its own cells serve below the edge, where it is the looser bound.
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
        self._inner: Quantizer | None = quantizer_for(error, dtype) if error else None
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


Quantizer = IntegerQuantizer | FloatQuantizer | RelativeQuantizer


@functools.lru_cache(maxsize=16)
def quantizer_for(error: float, dtype: DType, relative: float = 0.0) -> Quantizer:
    """Either bound may be 0, for none."""
    if relative:
        if not LEAST_RELATIVE <= relative < 1:
            raise DamagedError("an array's relative error bound is impossible")
        return RelativeQuantizer(error, relative, dtype)
    if not error >= (1 if dtype.kind != "f" else float(np.finfo(dtype).smallest_subnormal)):
        raise DamagedError("an array's error bound is impossibly small")
    return (FloatQuantizer if dtype.kind == "f" else IntegerQuantizer)(error, dtype)
