"""Finds a sample's grid. The array model's search is slow, so it runs only on signs of one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.planning.histogram import Histogram
from mixcode.models.arrays.planning.structure.grids import MAX_DECIMALS, find_grid
from mixcode.models.arrays.v1.structure.grids import Grid
from mixcode.models.arrays.v1.types import Floats

_DIGIT_BITS, _PATCH_BITS = 3.32, 50
_NEARLY = -2


@kernel
def _decimals(reals: Floats, single: bool) -> int:
    """The number of decimals that is cheapest, with patches for the values that have more.
    Else -1, or _NEARLY if most values are close to decimals."""
    epsilon = 2.0**-23 if single else 2.0**-52
    best, least, power = -1, np.inf, 1.0
    for digits in range(MAX_DECIMALS + 1):
        hits = near = 0
        for real in reals:
            slack, index = 2 * epsilon * abs(real * power), exact.nearest(real * power)
            point = np.float64(np.float32(index / power)) if single else index / power
            hits += (point == real) & (slack < 0.4)
            near += (abs(real * power - index) <= slack) & (slack < 0.4)
        bits = digits * _DIGIT_BITS + (1 - hits / len(reals)) * _PATCH_BITS
        if 8 * hits > 7 * len(reals) and bits < least:
            best, least = digits, bits
        best = lanes.select((best < 0) & (2 * near > len(reals)), _NEARLY, best)
        power *= 10.0
    return best


def _has_lattice(distinct: NDArray[Any], bits: NDArray[Any], spare: int) -> bool:
    """Whether the least gaps are alike, or most values end in more zeros than all do."""
    gaps = np.sort(np.diff(distinct.astype(np.float64)))
    alike = len(gaps) > 16 and gaps.item(3) < 1.3 * gaps.item(0)
    return bool(alike or 4 * np.count_nonzero(bits & spare) < len(bits))


def grid_of(reals: NDArray[Any], spare: int) -> Grid | None:
    """For distinct finite floats whose bits are multiples of `spare`."""
    few = reals[:: len(reals) // 128 + 1].astype(np.float64)
    digits = _decimals(few, reals.itemsize == 4)
    if digits >= 0:
        return Grid(divisor=float(10**digits))
    distinct = np.unique(reals)
    if digits != _NEARLY and not _has_lattice(distinct, reals.view(f"i{reals.itemsize}"), spare):
        return None
    wasted = spare.bit_length() - 1 + 52 - np.finfo(reals.dtype).nmant
    return find_grid(Histogram(distinct, np.ones(len(distinct), np.int64)), wasted)
