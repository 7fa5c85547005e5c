"""Floats that were shorter before a product or quotient, as by a change of units or a mean."""

from functools import partial

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.planner import NumberPlan, Scaling
from mixcode.models.arrays.v1.structure.floats import code_floats
from mixcode.models.arrays.v1.structure.grids import bits_of, from_bits
from mixcode.models.arrays.v1.structure.integers import code_apart, code_integers
from mixcode.models.arrays.v1.syntax import code_flag, code_float
from mixcode.models.arrays.v1.types import Keys, Values


def mean_scaling(counts: Keys, size: int) -> Scaling:
    """Each slice along the first axis holds sums that were divided by a count of its own."""
    return Scaling(np.repeat(counts.astype(np.float64), size // len(counts)), divides=True)


def code_scaled(channel: Channel, plan: NumberPlan) -> Values:
    factor, divides = plan.scaling or Scaling()
    scaling = Scaling(code_float(channel, float(factor)), code_flag(channel, divides))
    return _code_short(channel, plan, scaling, plan.domain)


def code_means(channel: Channel, plan: NumberPlan) -> Values:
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
