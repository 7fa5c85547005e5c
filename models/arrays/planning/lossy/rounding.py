"""Moves each value of a plane to its quantizer's point, unless it may stand for a missing one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.models.arrays.planning.histogram import Histogram
from mixcode.models.arrays.planning.lossy.fills import (
    COMMON_FILLS,
    beside,
    guarded_values,
    stand_ins,
    suspects,
)
from mixcode.models.arrays.planning.structure.masks import (
    MOST_SENTINELS,
    find_sentinels,
    repeated_values,
)
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.arrays.v1.structure.quantizers import IntegerQuantizer, Quantizer, quantizer_for
from mixcode.models.arrays.v1.types import Flags, Keys

_ERROR_BITS = 12  # the bound is rounded down to this many, so that it is cheap to send
_FEW_VALUES = 16  # too few to tell a sentinel from the rest
_FEW_MISSES = 256  # up to one value in this many is cheaper under the mask than as a miss
_COMMON = Tolerance(exact=COMMON_FILLS)


@dataclass(frozen=True)
class Rounded:
    """A plane as the reader will have it."""

    error: float
    quantizer: Quantizer
    indices: Keys
    values: NDArray[Any]
    apart: Flags  # listed values, sentinels, and what is not finite
    missed: Flags  # the other values that are not their points

    def suits_misses(self) -> bool:
        """Whether many values miss their points, and few points are beyond the even grid."""
        count = np.count_nonzero(self.missed)
        if isinstance(self.quantizer, IntegerQuantizer) or count * _FEW_MISSES <= len(self.values):
            return False
        return bool(4 * np.count_nonzero(np.abs(self.indices) > self.quantizer.last) < count)


def _bound_and_sentinels(values: NDArray[Any], tolerance: Tolerance) -> tuple[float, NDArray[Any]]:
    """The bound to use, or 0 where rounding would gain nothing, and the sentinels."""
    dtype, lossless = values.dtype, (0.0, values[:0])
    fraction, exponent = math.frexp(tolerance.error)
    error = math.ldexp(math.floor(fraction * 2**_ERROR_BITS), exponent - _ERROR_BITS)
    if error < (float(np.finfo(dtype).smallest_normal) / 1024 if dtype.kind == "f" else 1):
        return lossless
    finite = values[np.isfinite(values)]
    if not len(finite) or (tolerance.cautious and dtype.kind != "f"):
        return lossless
    histogram = Histogram.of(finite)
    gaps = np.diff(histogram.values.astype(np.float64))
    if len(histogram) < _FEW_VALUES and (not len(gaps) or gaps.max() > 2 * error):
        return lossless
    if len(histogram) * 16 < len(values) and gaps.min() > 2 * error:
        return lossless
    # Once the rest is rounded its gaps are wide, and a sentinel stands out by being off the grid.
    often, room = repeated_values(histogram)
    quantizer = quantizer_for(error, dtype)
    lone = _off_grid(histogram.values[often[room > 2 * error]], quantizer)
    # A chunk may hold a common fill value only once.
    ends = histogram.values[[0, -1]][gaps[[0, -1]] > 2 * error]
    found = [find_sentinels(histogram), lone, ends[np.isin(ends, _COMMON.listed(dtype))]]
    if tolerance.cautious:
        others, guarded = suspects(histogram), guarded_values(tolerance, dtype)
        others = others[~np.isin(others, np.concatenate((guarded, *beside(guarded))))]
        found.append(_off_grid(others, quantizer))
    return error, np.concatenate(found)


def _off_grid(values: NDArray[Any], quantizer: Quantizer) -> NDArray[Any]:
    """The first few that rounding would change."""
    return np.asarray(
        values[quantizer.points(quantizer.indices(values)) != values][:MOST_SENTINELS]
    )


def round_plane(values: NDArray[Any], tolerance: Tolerance) -> Rounded | None:
    """None where the values are to stay as they are."""
    error, sentinels = _bound_and_sentinels(values, tolerance)
    if not error:
        return None
    quantizer, guarded = quantizer_for(error, values.dtype), guarded_values(tolerance, values.dtype)
    fills = np.append(tolerance.listed(values.dtype), sentinels[sentinels != 0])
    apart = ~np.isfinite(values) | np.isin(values, fills)
    indices = quantizer.indices(np.where(apart, 0, values))
    points = quantizer.points(indices)
    kept = apart | _among(values, guarded)
    moved = np.where(kept, values, points)
    mistaken = _among(points, guarded) & ~kept  # these would come to mean "missing"
    near = stand_ins(values[mistaken], points[mistaken], quantizer, error)
    moved[mistaken] = np.where(np.isin(near, guarded), values[mistaken], near)
    bits = f"u{values.itemsize}"  # which tell −0.0 from 0.0
    missed = (moved.view(bits) != points.view(bits)) & ~apart
    return Rounded(error, quantizer, indices, moved, apart, missed)


def _among(values: NDArray[Any], listed: NDArray[Any]) -> Flags:
    """Few of a long list lie within the values' range, and `isin` is slow for a long list."""
    if len(listed):
        numbers = values[~np.isnan(values)]
        listed = listed[(numbers.min() <= listed) & (listed <= numbers.max())]
    return np.isin(values, listed)
