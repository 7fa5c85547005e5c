"""Rounds narrow floats within a tolerance, to values of their own type."""

from dataclasses import replace
from types import SimpleNamespace as Cells
from typing import Any

import ml_dtypes
import numpy as np

from mixcode.models.arrays.planning.lossy.rounding import Rounding, shortened
from mixcode.models.arrays.tolerance import Tolerance
from mixcode.models.survey.histogram import finite_histogram


def _cells(values: Any, tiny: float, tolerance: Tolerance) -> Any:
    """For all of a type's values: the point, which is its own too, and what stands in for that."""
    sizes, ranks = np.unique(np.where(np.isfinite(values), abs(values), 1), return_inverse=True)
    # A caller may check the bounds in bfloat16, which has 8 bits.
    reach = np.maximum(shortened(tolerance.error, 8), shortened(tolerance.relative, 8) * sizes)
    farthest, normal = sizes.searchsorted(sizes + reach, "right") - 1, sizes.searchsorted(tiny)
    stops, points = (sizes - reach).searchsorted(sizes, "right"), np.arange(len(sizes))
    first = 0 if tolerance.error else normal
    while first < len(sizes):
        point = farthest[first] if first else 0
        points[first : stops[point]], first = point, stops[point]
    beside = np.clip(np.arange(len(sizes)), points - 1, np.maximum(points + 1, normal))
    zero = 0.0 if tolerance.error else -0.0  # adding the first makes all zeros one
    return (np.copysign(sizes[each[ranks]], values) + zero for each in (points, beside))


@np.errstate(all="ignore")
def round_narrow(narrow: Any, tolerance: Tolerance) -> None:
    dtype, bits = narrow.dtype, narrow.view(f"u{narrow.itemsize}")
    rounding = Rounding.of(tolerance, np.dtype(np.float32))
    if not (rounding and (histogram := finite_histogram(narrow.astype(np.float32).ravel()))):
        return
    values = (every := np.arange(256**dtype.itemsize, dtype=bits.dtype)).view(dtype).astype(float)
    points, beside = _cells(values, float(ml_dtypes.finfo(dtype).smallest_normal), tolerance)
    own: Any = Cells(indices=lambda v: v.astype(dtype).view(bits.dtype), points=points.take)
    if (sentinels := replace(rounding, quantizer=own).sentinels(histogram, bits.size)) is not None:
        guarded = rounding.guarded.astype(dtype).astype(float)
        moved = np.where(np.isin(points, guarded), beside, points)
        # These types hold no 999 or 9999, so either end may be a fill value.
        kept = np.isin(values, np.concatenate((guarded, sentinels, histogram.values[[0, -1]])))
        kept |= ~np.isfinite(values) | np.isin(moved, guarded)
        bits[...] = np.where(kept, every, own.indices(moved))[bits]
