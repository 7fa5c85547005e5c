"""Values that may stand for "missing" under `max_error`, and how others are kept off them."""

import functools
from typing import Any

import numpy as np

from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.arrays.v1.structure.quantizers import Quantizer
from mixcode.models.arrays.v1.types import Array, DType


def _nines(fewest: int, most: int) -> list[float]:
    """Such as 999 and −99.9."""
    lengths = range(fewest, most + 1)
    sizes = [(10**n - 1) / 10**places for n in lengths for places in range(max(n - 1, 1))]
    return [*sizes, *(-size for size in sizes)]


COMMON_FILLS = (*_nines(2, 8), 32767, -32767, -32768, 65535)

_HALVES = 2**7, 2**15, 2**31, 2**63
_LARGE = 1e20, 1e30, 1e35, 1e36, 15 * 2.0**119  # the last is netCDF's default for floats
_ENDS = [float(np.finfo(dtype).max) for dtype in ("f2", "f4", "f8")]
CUSTOMARY_FILLS = (
    0,
    *_nines(1, 10),
    *(sign * size for size in (1, *_LARGE, *_ENDS) for sign in (1, -1)),
    # The ends of the integer types and netCDF's defaults for them, which outlast a cast to floats.
    *(end for half in _HALVES for end in (2 * half - 1, half - 1, 1 - half, -half)),
)


def beside(points: Array) -> tuple[Array, Array]:
    """The next floats below and above, but no subnormals, which some programs take for zero."""
    tiny = np.finfo(points.dtype).smallest_normal
    below, above = np.nextafter(points, -np.inf), np.nextafter(points, np.inf)
    return np.minimum(below, points - tiny), np.maximum(above, points + tiny)


def stand_ins(values: Array, points: Array, quantizer: Quantizer, errors: Any) -> Array:
    """For values that may not become their points. Each stays in its cell, and is its own stand-in.
    A float goes just above its point where the bound allows, so that its side costs no bit."""
    if values.dtype.kind != "f":
        return np.asarray(np.where(values > points, points + 1, points - 1))
    below, above = beside(points)
    reached = above.astype(np.float64) - values < errors
    reached &= quantizer.indices(above) == quantizer.indices(points)
    nearest = np.clip(values, below, above)
    return np.asarray(np.where(reached & (values < below), above, nearest))


def guarded_values(tolerance: Tolerance, dtype: DType) -> Array:
    """The values that are neither lost nor gained."""
    listed = tolerance.listed(dtype)
    return np.append(listed, _customary(dtype)) if tolerance.guards_fills else listed


@functools.cache
def _customary(dtype: DType) -> Array:
    """Also as they are after a time as float32."""
    fills = np.array(CUSTOMARY_FILLS, float)
    fills = np.append(fills, fills.astype(np.float32)).astype(dtype)
    return np.unique(fills[np.isfinite(fills)])
