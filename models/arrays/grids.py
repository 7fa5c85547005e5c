"""Finds the grid that floats lie on or near: decimals, fixed point, or any step and origin."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.arrays import survey
from mixcode.models.arrays.engine.cells import LARGEST
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.fields import code_flag, code_float
from mixcode.models.arrays.frame import Frame
from mixcode.models.arrays.survey import Census

Values = NDArray[np.floating[Any]]

WORTHWHILE = 0.2  # bits that a grid must save on a value
MOST_DECIMALS = 22  # higher powers of ten are not exact
_FAR = 2.0**62


def bits_of(values: Values) -> Keys:
    return values.view(f"i{values.itemsize}").astype(np.int64, copy=False)


def from_bits(bits: Keys, dtype: np.dtype[Any]) -> Values:
    return bits.astype(f"i{dtype.itemsize}", copy=False).view(dtype)


def mirror(bits: Keys, size: int = 8) -> Keys:
    """Between a float's bits and its place among all floats of its size, either way."""
    return bits ^ (bits >> 63 & (1 << 8 * size - 1) - 1)


def places_of(values: Values) -> Keys:
    return mirror(bits_of(values), values.itemsize)


@dataclass(frozen=True)
class Grid:
    """The points `index * step / divisor + origin`, worked out in float64."""

    step: float = 1.0
    divisor: float = 1.0
    origin: float = 0.0

    def indices(self, values: Values) -> Keys:
        scaled = np.rint((values.astype(np.float64) - self.origin) * self.divisor / self.step)
        return np.fmin(np.fmax(scaled, -_FAR), _FAR).astype(np.int64)

    def points(self, indices: Keys, dtype: np.dtype[Any]) -> Values:
        points = indices * self.step / self.divisor + self.origin
        return np.where(np.isnan(points), 0, points).astype(
            dtype
        )  # a NaN's sign depends on the CPU

    def misses(self, values: Values) -> Keys:
        """How many floats lie between each value and its point."""
        return places_of(values) - places_of(self.points(self.indices(values), values.dtype))

    def saving(self, sample: Values) -> float:
        """About the bits that each value saves by being an index and a miss."""
        if np.abs(self.indices(sample)).max() >= _FAR:
            return 0.0
        misses = self.misses(sample)
        floats = self.step / self.divisor / np.spacing(np.abs(sample)).astype(np.float64)
        saved = survey.total_log2(np.clip(floats, 2.0**-20, 2.0**62)) / len(sample)
        upkeep = min(1.5, 4.5 * int(np.count_nonzero(misses)) / len(sample))
        length = survey.mean_length(misses)
        return saved - length - upkeep if 2 * length < saved else 0.0

    def code(self, channel: Channel) -> "Grid":
        return Grid(
            *(
                code_float(channel, value) if code_flag(channel, value != usual) else usual
                for value, usual in zip(astuple(self), astuple(Grid()), strict=True)
            )
        )


def _decimal_grids(sample: Values) -> list[Grid]:
    """The coarsest decimal grid that nearly holds the sample; failing that, most or half of it."""
    powers = np.array([[float(10**digits)] for digits in range(MOST_DECIMALS + 1)])
    scaled = sample.astype(np.float64) * powers
    slack = np.abs(scaled) * (2 * float(np.finfo(sample.dtype).eps))
    held = np.count_nonzero((np.abs(scaled - np.rint(scaled)) <= slack) & (slack < 0.4), axis=1)
    if 2 * held.max() < len(sample):
        return []
    found = {int(np.argmax(held))}
    if held.max() < len(sample):
        found.add(int(np.argmax(2 * held >= len(sample))))
    grids = [Grid(divisor=float(10**digits)) for digits in sorted(found)]
    return grids + [Grid(step=float(sample.dtype.type(1 / grid.divisor))) for grid in grids]


def _binary_grid(distinct: Values) -> Grid:
    """The largest power of two that divides every value."""
    fractions, exponents = np.frexp(distinct.astype(np.float64))
    digits = (fractions * 2.0**53).astype(np.int64)
    return Grid(step=max(float(np.ldexp(digits & -digits, exponents - 53).min()), 2.0**-1022))


def _measured_grids(distinct: Values) -> list[Grid]:
    """Grids whose step is the least gap, refined on ever longer distances."""
    values = distinct.astype(np.float64)
    gaps = np.diff(values)
    at = int(np.argmin(gaps))
    step = float(survey.middle(gaps[gaps < 1.5 * gaps[at]])) if 0 < gaps[at] < LARGEST else 0.0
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


def find_grid(census: Census, drop: int) -> Grid | None:
    """The grid that saves most, given that keys already lack their `drop` lowest bits."""
    distinct = census.values[census.values != 0]
    if len(distinct) < 3:
        return None
    sample = distinct[Frame((len(distinct),)).sample(192)]
    grids = _decimal_grids(sample)
    if grids and not grids[0].misses(sample).any() and grids[0].saving(sample) > 1:
        return grids[0]
    free = drop - (52 - np.finfo(sample.dtype).nmant)
    if _binary_grid(sample).saving(sample) > free + WORTHWHILE:
        grids.append(_binary_grid(distinct))
    if len(distinct) > 16:
        grids += _measured_grids(census.values)
    savings = [grid.saving(sample) - free - 24 * (grid.origin != 0) / len(sample) for grid in grids]
    if not grids or max(savings) < WORTHWHILE:
        return None
    return grids[savings.index(max(savings))]
