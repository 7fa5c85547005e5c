"""Moves each value of a plane to its quantizer's point, unless it may stand for a missing one."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mixcode.models.arrays.planning.lossy import fills
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.arrays.v1.structure import quantizers
from mixcode.models.arrays.v1.structure.quantizers import Quantizer, RelativeQuantizer
from mixcode.models.arrays.v1.types import Array, DType, Flags, Floats, Keys
from mixcode.models.survey.histogram import Histogram, finite_histogram
from mixcode.models.survey.sentinels import MAX_SENTINELS, find_sentinels, repeated_values, suspects

Dropped = Callable[[Keys | slice], Floats]  # what rounding took from these places, in steps

_ERROR_BITS = 12  # the bound is rounded down to this many, so that it is cheap to send
_RELATIVE_BITS = 9  # few enough for a float16, in which a caller may check the bound
_FEW_VALUES = 16  # too few to tell a sentinel from the rest
_common_fills = functools.cache(Tolerance(exact=fills.COMMON_FILLS).listed)


@dataclass(frozen=True)
class Rounded:
    """A plane as the reader will have it."""

    rounding: "Rounding"
    indices: Keys
    values: Array
    apart: Flags  # listed values, sentinels, and what is not finite
    missed: Flags  # the other values that are not their points

    def dropped(self, originals: Array) -> Dropped | None:
        """None unless the grid is even, and most values were not on it already."""
        if isinstance(quantizer := self.rounding.quantizer, RelativeQuantizer):
            return None
        step, some = quantizer.step, slice(0, None, len(originals) // 256 | 1)

        def dropped(at: Keys | slice) -> Floats:
            losses = np.subtract(originals[at], self.values[at], dtype=np.float64)
            return np.where(self.apart[at], 0, losses / step)

        return dropped if 2 * np.count_nonzero(dropped(some)) > len(originals[some]) else None


def _bounds(tolerance: Tolerance, dtype: DType) -> tuple[float, float]:
    """Those that can move a value of the dtype, made short to send; 0 for the others."""
    error = shortened(tolerance.error, _ERROR_BITS)
    relative = shortened(tolerance.relative, _RELATIVE_BITS)
    floats = dtype.kind == "f"
    if error < (float(np.finfo(dtype).smallest_normal) / 1024 if floats else 1):
        error = 0.0
    if relative < (float(np.finfo(dtype).eps) / 2 if floats else quantizers.LEAST_RELATIVE):
        relative = 0.0
    if error and relative and not quantizers.has_edge(error, relative, dtype):
        return (error, 0.0) if error > relative else (0.0, relative)  # one is always the looser
    return error, relative


def shortened(bound: float, bits: int) -> float:
    fraction, exponent = math.frexp(bound)
    return math.ldexp(math.floor(fraction * 2**bits), exponent - bits)


def _off_grid(values: Array, quantizer: Quantizer) -> Array:
    """The first few that rounding would change."""
    return np.asarray(values[quantizer.points(quantizer.indices(values)) != values][:MAX_SENTINELS])


@dataclass(frozen=True)
class Rounding:
    """How a tolerance moves the values of a dtype."""

    tolerance: Tolerance
    error: float
    relative: float
    quantizer: Quantizer
    guarded: Array

    @classmethod
    def of(cls, tolerance: Tolerance, dtype: DType) -> "Rounding | None":
        error, relative = _bounds(tolerance, dtype)
        kept = tolerance.keeps_integers and dtype.kind != "f"
        if kept or not (error or relative):
            return None
        quantizer = quantizers.quantizer_for(error, dtype, relative)
        return cls(tolerance, error, relative, quantizer, fills.guarded_values(tolerance, dtype))

    def reach(self, values: Array) -> Any:
        """About how far each of these may move."""
        if not self.relative:
            return self.error
        return np.maximum(self.error, self.relative * np.abs(values.astype(np.float64)))

    def sentinels(self, histogram: Histogram | None, count: int) -> Array | None:
        """Among `count` values. None where rounding would gain nothing."""
        if histogram is None:
            return None
        distinct, quantizer = histogram.values, self.quantizer
        reach = np.minimum(self.reach(distinct[1:]), self.reach(distinct[:-1]))
        wide = np.diff(distinct.astype(np.float64)) > 2 * reach
        if len(histogram) < _FEW_VALUES and (not len(wide) or wide.any()):
            return None
        if len(histogram) * 16 < count and wide.all():
            return None
        # Once the rest is rounded its gaps are wide, and a sentinel is told by being off the grid.
        often, clearance = repeated_values(histogram)
        lone = distinct[often[clearance > 2 * self.reach(distinct[often])]]
        found = [find_sentinels(histogram)]
        if not {*lone.tolist()} <= {*found[0].tolist()}:
            found.append(_off_grid(lone, quantizer))
        # A chunk may hold a common fill value only once.
        ends = distinct[[0, -1]][wide[[0, -1]]]
        found.append(ends[(ends[:, None] == _common_fills(distinct.dtype)).any(axis=1)])
        if self.tolerance.guards_fills:
            others, guarded = suspects(histogram), self.guarded
            others = others[~np.isin(others, np.concatenate((guarded, *fills.beside(guarded))))]
            found.append(_off_grid(others, quantizer))
        return np.concatenate(found)

    def apply(self, values: Array, sentinels: Array) -> Rounded:
        """What becomes of each value depends on no other."""
        quantizer, guarded = self.quantizer, self.guarded
        listed = np.append(self.tolerance.listed(values.dtype), sentinels[sentinels != 0])
        apart = ~np.isfinite(values) | np.isin(values, listed)
        indices = quantizer.indices(np.where(apart, 0, values) if apart.any() else values)
        points = quantizer.points(indices)
        kept = apart | _among(values, guarded)
        if not self.error:
            kept |= indices == 0  # subnormals, and the sign of zero
        moved = np.where(kept, values, points)
        mistaken = _among(points, guarded) & ~kept  # these would come to mean "missing"
        if mistaken.any():
            own = values[mistaken]
            near = fills.stand_ins(own, points[mistaken], quantizer, self.reach(own))
            moved[mistaken] = np.where(np.isin(near, guarded), own, near)
        bits = f"u{values.itemsize}"  # which tell −0.0 from 0.0
        missed = (moved.view(bits) != points.view(bits)) & ~apart
        return Rounded(self, indices, moved, apart, missed)


def round_plane(values: Array, tolerance: Tolerance) -> Rounded | None:
    """None where the values are to stay as they are."""
    if (rounding := Rounding.of(tolerance, values.dtype)) is None:
        return None
    sentinels = rounding.sentinels(finite_histogram(values), len(values))
    return None if sentinels is None else rounding.apply(values, sentinels)


def _among(values: Array, listed: Array) -> Flags:
    """Few of a long list lie within the values' range, and `isin` is slow for a long list."""
    if not len(listed):
        return np.zeros(len(values), bool)
    least, greatest = np.fmin.reduce(values), np.fmax.reduce(values)
    return np.isin(values, listed[(least <= listed) & (listed <= greatest)])
