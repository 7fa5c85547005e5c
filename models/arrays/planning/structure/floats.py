"""The choices for a plane of floats, from its histogram."""

import numpy as np

from mixcode.models.arrays.planning.structure.integers import IntegerSurvey, local_step
from mixcode.models.arrays.planning.structure.masks import find_mask
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.engine.cells import LARGEST, MANTISSA
from mixcode.models.arrays.v1.planner import FloatPlan, Planner
from mixcode.models.arrays.v1.structure.floats import keys_of
from mixcode.models.arrays.v1.structure.grids import Grid, bits_of
from mixcode.models.arrays.v1.types import Values
from mixcode.models.survey.grids import binary_grid, find_grid
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.sampling import places_in
from mixcode.models.survey.steps import wasted_bits_of


def plan_floats(planner: Planner, values: Values, domain: Domain) -> FloatPlan:
    plan, present = FloatPlan(planner, values, domain), domain.present(values)
    finite = np.isfinite(present)
    whole = finite.all()
    if not (whole or (finite.any() and domain.may_nest)):
        return plan
    histogram = Histogram.of(present if whole else present[finite])
    if len(histogram) < 3:
        return plan
    plan.as_bits, plan.mask = False, find_mask(values, domain, histogram)
    if not whole:
        plan.mask = ~np.isfinite(values) | (False if plan.mask is None else plan.mask)
    if plan.mask is not None:
        domain = domain.without(plan.mask)
        histogram = Histogram.of(domain.present(values))
    _plan_finite(plan, domain, histogram)
    return plan


def _plan_finite(plan: FloatPlan, domain: Domain, histogram: Histogram) -> None:
    values, distinct = plan.values, histogram.values
    if values.itemsize == 8 and np.array_equal(single := distinct.astype(np.float32), distinct):
        plan.fits_float32, values, distinct = True, values.astype(np.float32), single
    plan.wasted_bits = wasted_bits = wasted_bits_of(bits_of(distinct.astype(np.float64)), MANTISSA)
    if domain.may_nest:
        plan.grid = _find_grid(values, domain, distinct, wasted_bits)
        plan.splits_signs = not plan.grid and _is_mirrored(distinct, wasted_bits)
    if plan.grid:
        return
    plan.is_huge = float(np.abs(distinct[[0, -1]]).max()) > LARGEST
    keys = keys_of(np.abs(values) if plan.splits_signs else values, wasted_bits)
    plan.keyed = keyed = IntegerSurvey(plan.planner, keys, domain, wasted_bits)
    if distinct.all() and not plan.splits_signs:  # or else it has counted both zeros as one
        keyed.histogram = Histogram(keys_of(distinct, wasted_bits), histogram.counts)


def _find_grid(values: Values, domain: Domain, distinct: Values, wasted_bits: int) -> Grid | None:
    spare = wasted_bits - (MANTISSA - np.finfo(values.dtype).nmant)
    if grid := find_grid(distinct, spare):
        return grid
    # Only integers can have a step taken out, so floats of like size become those.
    if domain.depth or not 0 < float(distinct[-1]) / 4 < float(distinct[0]):
        return None
    return binary_grid(distinct) if local_step(bits_of(values), domain) >> spare > 1 else None


def _is_mirrored(distinct: Values, wasted_bits: int) -> bool:
    """Whether many values occur with both signs, and are too long for that to be chance."""
    sample = distinct[places_in(len(distinct), 128)]
    places = np.searchsorted(distinct, -sample)
    twins = int(np.sum((distinct.take(places, mode="clip") == -sample) & (sample != 0)))
    long = MANTISSA - wasted_bits > len(distinct).bit_length() > 6
    return long and 6 * twins > len(sample)
