"""Finds the grid that floats lie on or near: decimals, fixed point, or any step and origin."""

import numpy as np

from mixcode import exact, kernel
from mixcode.models.arrays.v1.domain import median
from mixcode.models.arrays.v1.engine.cells import LARGEST
from mixcode.models.arrays.v1.structure.grids import FARTHEST, Grid, places_of
from mixcode.models.arrays.v1.types import Floats, Keys, Values
from mixcode.models.survey.estimates import mean_length, total_log2
from mixcode.models.survey.sampling import places_in

MAX_DECIMALS = 22  # higher powers of ten are not exact
_CLEAR = 0.4  # of a place: if rounding may move a float further, it is a decimal only by chance
WORTHWHILE = 0.2  # bits that a grid must save on a value
_DIGIT_BITS, _PATCH_BITS = 3.32, 50


@kernel
def _tally(reals: Floats, single: bool, counts: Keys) -> int:
    epsilon, power = 2.0**-23 if single else 2.0**-52, 1.0
    for places in range(MAX_DECIMALS + 1):
        hits = near = 0
        for real in reals:
            slack, index = 2 * epsilon * abs(real * power), exact.nearest(real * power)
            point = np.float64(np.float32(index / power)) if single else index / power
            hits += (point == real) & (slack < _CLEAR)
            near += (abs(real * power - index) <= slack) & (slack < _CLEAR)
        counts[0, places], counts[1, places], power = hits, near, power * 10.0
        if hits == len(reals):
            return places + 1
    return MAX_DECIMALS + 1


def tally_decimals(sample: Values) -> list[list[int]]:
    """How many are decimals exactly, and how many within their rounding, for each number of
    places up to the first that holds them all."""
    counts = np.empty((2, MAX_DECIMALS + 1), np.int64)
    tried = _tally(sample.astype(np.float64), sample.itemsize == 4, counts)
    return list(counts[:, :tried].tolist())


def _misses(grid: Grid, values: Values) -> Keys:
    """How many floats lie between each value and its point."""
    return places_of(values) - places_of(grid.points(grid.indices(values), values.dtype))


def _saving(grid: Grid, sample: Values) -> float:
    """About the bits that each value saves by being an index and a miss."""
    if np.abs(grid.indices(sample)).max() >= FARTHEST:
        return 0.0
    misses = _misses(grid, sample)
    floats = grid.step / grid.divisor / np.spacing(np.abs(sample)).astype(np.float64)
    saved = total_log2(np.clip(floats, 2.0**-20, 2.0**62)) / len(sample)
    upkeep = min(1.5, 4.5 * int(np.count_nonzero(misses)) / len(sample))
    length = mean_length(misses)
    return saved - length - upkeep if 2 * length < saved else 0.0


def _decimal_grids(sample: Values) -> list[Grid]:
    """The coarsest decimal grid that nearly holds the sample; failing that, most or half of it."""
    held = np.array(tally_decimals(sample)[1])
    if 2 * held.max() < len(sample):
        return []
    found = {int(np.argmax(held))}
    if held.max() < len(sample):
        found.add(int(np.argmax(2 * held >= len(sample))))
    grids = [Grid(divisor=float(10**digits)) for digits in sorted(found)]
    return grids + [Grid(step=float(sample.dtype.type(1 / grid.divisor))) for grid in grids]


def binary_grid(distinct: Values) -> Grid:
    """The largest power of two that divides every value."""
    fractions, exponents = np.frexp(distinct.astype(np.float64))
    digits = (fractions * 2.0**53).astype(np.int64)
    return Grid(step=max(float(np.ldexp(digits & -digits, exponents - 53).min()), 2.0**-1022))


def _measured_grids(distinct: Values) -> list[Grid]:
    """Grids whose step is the least gap, refined on ever longer distances."""
    values = distinct.astype(np.float64)
    gaps = np.diff(values)
    apart = np.flatnonzero(gaps > np.abs(values[1:]) * 2.0**-48)
    if distinct.itemsize == 8 and len(apart) > 16:
        values = distinct = values[np.append(apart, len(gaps))]  # sums may reach a point unalike
        gaps = np.diff(values)
    at = int(np.argmin(gaps))
    step = float(median(gaps[gaps < 1.5 * gaps[at]])) if 0 < gaps[at] < LARGEST else 0.0
    if not step > 4 * np.spacing(np.abs(distinct[at])) or not values[-1] - values[0] < step * 2**40:
        return []
    for reach in (2**power for power in range(1, len(values).bit_length() + 1)):
        distance = float(values[min(at + reach, len(values) - 1)] - values[max(at - reach, 0)])
        steps = max(round(distance / step), 1)
        step = distance / steps
    least, top = float(values[0]), float(np.abs(values).max())
    grids = [
        Grid(step, 1.0, least),
        Grid(float(gaps[0]), 1.0, least),
        Grid(top / max(round(top / step), 1)),
    ]
    return [Grid(divisor=float(round(1 / step))), *grids] if 2.0**-60 < step < 0.5 else grids


def find_grid(ordered: Values, wasted_bits: int) -> Grid | None:
    """The grid that saves most, on distinct floats that already lack so many lowest bits."""
    distinct = ordered[ordered != 0]
    if len(distinct) < 3:
        return None
    sample = distinct[places_in(len(distinct), 192)]
    grids = _decimal_grids(sample)
    if grids and not _misses(grids[0], sample).any() and _saving(grids[0], sample) > 1:
        return grids[0]
    if _saving(binary_grid(sample), sample) > wasted_bits + WORTHWHILE:
        grids.append(binary_grid(distinct))
    if len(distinct) > 16:
        grids += _measured_grids(ordered)
    savings = [
        _saving(grid, sample) - wasted_bits - 24 * (grid.origin != 0) / len(sample)
        for grid in grids
    ]
    if not grids or max(savings) < WORTHWHILE:
        return None
    return grids[savings.index(max(savings))]


def _has_lattice(distinct: np.ndarray, bits: np.ndarray, wasted_bits: int) -> bool:
    """Whether the least gaps are alike, or most values end in more zeros than all do."""
    gaps = np.subtract(distinct[1:], distinct[:-1], dtype=np.float64)
    gaps = np.sort(gaps[gaps > 0])  # there may be two zeros
    alike = len(gaps) > 16 and gaps.item(3) < 1.3 * gaps.item(0)
    alike = alike and gaps.item(0) > 4 * np.spacing(np.abs(distinct).min())  # or floats' own
    return bool(alike or 4 * np.count_nonzero(bits & 1 << wasted_bits) < len(bits))


def quick_grid(reals: Values, wasted_bits: int) -> Grid | None:
    """For distinct finite floats. The cheapest decimals, with patches for the values that have
    more places. Failing those the slow search, but only on signs of a grid."""
    few = reals[:: len(reals) // 128 + 1]
    hits, near = tally_decimals(few)
    prices = [
        (places * _DIGIT_BITS + (1 - held / len(few)) * _PATCH_BITS, places)
        for places, held in enumerate(hits)
        if 8 * held > 7 * len(few)
    ]
    if prices:
        return Grid(divisor=float(10 ** min(prices)[1]))
    distinct, bits = np.sort(reals), reals.view(f"i{reals.itemsize}")
    likely = 2 * max(near) > len(few) or _has_lattice(distinct, bits, wasted_bits)
    return find_grid(np.unique(reals), wasted_bits) if likely else None
