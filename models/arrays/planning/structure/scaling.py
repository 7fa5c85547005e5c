"""Finds the factor by which short floats, such as float32, became long float64."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from mixcode.models.arrays.v1.domain import median
from mixcode.models.arrays.v1.engine.cells import MANTISSA
from mixcode.models.arrays.v1.planner import Form, NumberPlan, Scaling
from mixcode.models.arrays.v1.structure.grids import bits_of
from mixcode.models.arrays.v1.structure.numbers import mean_scaling
from mixcode.models.arrays.v1.types import Flags, Keys, Values
from mixcode.models.survey.estimates import mean_length
from mixcode.models.survey.sampling import places_in

SHORTEST = 512  # of the planes that are worth the search
_SINGLE, _LONGEST = 23, 34  # mantissa bits of a float32, and at most of a sum of some
_COUNTS = np.arange(3.0, 32.0, 2.0)  # of the terms of a mean, less its powers of two
_DAYS = np.arange(1, 368, 2)  # the same, up to a leap year's
_FROM_SLICE, _LEAST_SLICE = 8, 64  # values


def shortened(values: Values, scaling: Scaling, bits: int) -> Values:
    """The values before the scaling, rounded to this many mantissa bits."""
    before = Scaling(scaling.factor, not scaling.divides).apply(values)
    return np.where(np.isfinite(before), _rounded(before, bits), before)


def _rounded(values: Values, bits: int) -> Values:
    unit = 1 << MANTISSA - bits
    return ((bits_of(values) + unit // 2) & -unit).view(np.float64)


def _nearly_short(values: Values, bits: int) -> Flags:
    return np.asarray(np.abs(bits_of(values) - bits_of(_rounded(values, bits))) <= 2)


def _common_factor(sizes: Values) -> float | None:
    """The ratio of two scaled float32 is that of their mantissas, which float64 still shows."""
    first, *others = (math.frexp(size)[0] for size in sizes.tolist())
    mantissa = 1
    for other in others:
        ratio = Fraction(other) / Fraction(first)
        fraction = ratio.limit_denominator(1 << _SINGLE + 2)
        mantissa = math.lcm(mantissa, fraction.denominator)
        if abs(fraction - ratio) > 2.0**-50 or mantissa >> _SINGLE + 2:
            return None
    return 2 * math.frexp(first / mantissa)[0]


def _scalings(sample: Values) -> list[Scaling]:
    held = np.count_nonzero(_nearly_short(sample * _COUNTS[:, None], _LONGEST), axis=1)
    if 4 * held.max() > 3 * len(sample):
        return [Scaling(float(_COUNTS[np.argmax(4 * held > 3 * len(sample))]), divides=True)]
    if (factor := _common_factor(np.abs(sample[len(sample) // 3 :: 7][:5]))) is None:
        return []
    return [
        Scaling(near + floats * math.ulp(near), divides)
        for near, divides in ((factor, False), (1 / factor, True))
        for floats in range(-2, 3)
    ]


def plan_scaled(plan: NumberPlan) -> NumberPlan | None:
    values = plan.values
    if len(values) < SHORTEST:
        return None
    sample = np.unique(values[places_in(len(values), 128)])
    sample = sample[(np.abs(sample) > 2.0**-120) & (np.abs(sample) < 2.0**120)]
    if len(sample) < 64 or 2 * np.count_nonzero(_nearly_short(sample, _LONGEST)) > len(sample):
        return None

    def length(scaling: Scaling, bits: int) -> float:
        back = scaling.apply(shortened(sample, scaling, bits))
        return bits + 1.5 * mean_length(bits_of(sample) - bits_of(back))

    if not (scalings := _scalings(sample)):
        return None
    scaling = min(scalings, key=lambda each: length(each, _LONGEST))
    bits = min(range(_SINGLE, _LONGEST + 1), key=lambda each: length(scaling, each))
    if length(scaling, bits) >= _LONGEST + 6:
        return None
    short = plan.planner.floats(shortened(values, scaling, bits), plan.domain)
    return replace(plan, form=Form.SCALED, scaling=scaling, floats=short)


def plan_means(plan: NumberPlan, mask: Flags | None) -> NumberPlan | None:
    """With a count for each slice, as for months or seasons."""
    values, domain = plan.values, plan.domain
    slices = domain.shape[0] if len(domain.shape) > 1 else len(values)
    if len(values) < max(SHORTEST, slices * _LEAST_SLICE):
        return None
    table = values.reshape(slices, -1)
    last = table[-1]
    places = np.flatnonzero(np.isfinite(last) & (last != np.roll(last, 1)))  # no runs of fills
    if len(places) < _FROM_SLICE:
        return None
    sample = table[:, places[(2 * np.arange(_FROM_SLICE) + 1) * len(places) // (2 * _FROM_SLICE)]]
    few = _odd_counts(sample[:: -math.ceil(slices / 4)])
    if 2 * np.count_nonzero(few > 1) < len(few):
        return None
    counts = _odd_counts(sample)
    ranks_cost_less = 5 * len(np.unique(values)) < len(values)
    if ranks_cost_less or 8 * np.count_nonzero(counts == 0) > slices:
        return None
    counts = _alike(counts, int(median(counts[counts > 0])))
    sums: Values = sample * counts[:, None].astype(np.float64)
    held = [np.count_nonzero(_nearly_short(sums, bits)) for bits in range(_SINGLE, _LONGEST + 1)]
    sums = shortened(values, mean_scaling(counts, len(values)), _SINGLE + held.index(held[-1]))
    short = plan.planner.floats(sums, domain if mask is None else domain.without(mask))
    return replace(plan, form=Form.MEANS, counts=counts, mask=mask, floats=short)


def _odd_counts(sample: Values) -> Keys:
    """For each row, the least odd factor that makes most of it short, or 0."""
    held = np.count_nonzero(_nearly_short(sample[:, None] * _DAYS[:, None], _LONGEST), axis=2)
    return np.where(2 * held.max(axis=1) > _FROM_SLICE, _DAYS[held.argmax(axis=1)], 0)


def _alike(counts: Keys, usual: int) -> Keys:
    """Doubled until they are close, so that the sums of one slice predict the next."""
    counts, goal = np.where(counts, counts, usual), usual << 10 - usual.bit_length()
    for _ in range(11):
        counts = np.where(2 * counts**2 < goal**2, 2 * counts, counts)
    return counts
