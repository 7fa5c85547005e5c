"""Codes a column of numbers: as they are, as a quantizer's indices and exceptions, or scaled."""

from functools import partial

import numpy as np

from mixcode import Channel, DamagedError, VersionError
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.methods.logarithms import code_logarithms
from mixcode.models.arrays.v1.planner import Form, NumberPlan, Planner, Scaling
from mixcode.models.arrays.v1.structure.floats import code_floats
from mixcode.models.arrays.v1.structure.grids import bits_of, from_bits
from mixcode.models.arrays.v1.structure.integers import code_apart, code_integers, code_mask
from mixcode.models.arrays.v1.structure.quantizers import RelativeQuantizer, quantizer_for
from mixcode.models.arrays.v1.syntax import code_flag, code_float
from mixcode.models.arrays.v1.types import Array, Keys, Values


def code_numbers(channel: Channel, values: Array, domain: Domain, planner: Planner) -> Array:
    """Code a plane of integers or floats, and give it as the reader will have it."""
    plan = planner.numbers(values, domain)
    later = plan.form is not None
    if not code_flag(channel, plan.error or later):
        return _code_exactly(channel, plan)
    # An error bound of 0, which version 1 refuses, leads to the later forms.
    if (error := code_float(channel, 0.0 if later else plan.error)) or domain.version == 1:
        return _code_points(channel, plan, error, None)
    if (form := channel.count(int(plan.form or 0))) == Form.RELATIVE:
        error, relative = code_float(channel, plan.error), code_float(channel, plan.relative)
        return _code_points(channel, plan, error, relative)
    if form > Form.MEANS:
        raise VersionError("an array has a form that needs a newer version of mixcode")
    if values.dtype != np.float64:
        raise DamagedError("an array is scaled, and is not of float64")
    return (_code_means if form == Form.MEANS else _code_scaled)(channel, plan)


def _code_exactly(channel: Channel, plan: NumberPlan) -> Array:
    values, domain, planner = plan.values, plan.domain, plan.planner
    if values.dtype.kind == "f":
        return code_floats(channel, plan.floats or planner.floats(values, domain))
    return code_integers(channel, values.astype(np.int64), domain, planner).astype(values.dtype)


def _code_points(channel: Channel, plan: NumberPlan, error: float, relative: float | None) -> Array:
    """Only the form that sends a `relative` bound says whether its indices are logarithms."""
    domain, planner = plan.domain, plan.planner
    quantizer = quantizer_for(error, plan.values.dtype, relative or 0.0)
    if (mask := code_mask(channel, plan, plan.mask)) is not None:
        listed = plan.values[mask]
        listed = _code_exactly(channel, NumberPlan(planner, listed, domain.listing(len(listed))))
        domain = domain.without(mask)
    indices = np.zeros(domain.size, np.int64) if plan.indices is None else plan.indices
    if relative is None or not code_flag(channel, plan.logarithms):
        indices = code_integers(channel, indices, domain, planner)
    elif isinstance(quantizer, RelativeQuantizer) and quantizer.octave:
        indices = code_logarithms(channel, indices, domain, quantizer.octave, plan.logarithms)
    else:
        raise DamagedError("an array's indices are not logarithms")
    if mask is None:
        return quantizer.points(indices)
    values = quantizer.points(indices * ~mask)
    values[mask] = listed
    return values


def mean_scaling(counts: Keys, size: int) -> Scaling:
    """Each slice along the first axis holds sums that were divided by a count of its own."""
    return Scaling(np.repeat(counts.astype(np.float64), size // len(counts)), divides=True)


def _code_scaled(channel: Channel, plan: NumberPlan) -> Values:
    """Floats that were shorter before a product or quotient, as by a change of units."""
    factor, divides = plan.scaling or Scaling()
    scaling = Scaling(code_float(channel, float(factor)), code_flag(channel, divides))
    return _code_short(channel, plan, scaling, plan.domain)


def _code_means(channel: Channel, plan: NumberPlan) -> Values:
    domain = plan.domain
    counts = np.zeros(domain.shape[0], np.int64) if plan.counts is None else plan.counts
    counts = code_integers(channel, counts, domain.listing(len(counts)), plan.planner)
    if counts.min() < 1:
        raise DamagedError("an array's means have a count below 1")
    code_rest = partial(_code_short, channel, plan, mean_scaling(counts, domain.size))
    return code_apart(channel, plan, plan.mask, code_rest)


def _code_short(channel: Channel, plan: NumberPlan, scaling: Scaling, domain: Domain) -> Values:
    """The short floats, then how far each value's bits lie from those of the scaled one."""
    values, planner = plan.values, plan.planner
    short = code_floats(channel, plan.floats or planner.floats(values, domain))
    points = bits_of(scaling.apply(short))
    misses = code_integers(channel, bits_of(values) - points, domain.companion(points), planner)
    return from_bits(points + misses, values.dtype)
