"""Codes a column of numbers: as they are, or as a quantizer's indices and a list of exceptions."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mixcode import Channel
from mixcode.models.arrays.v1.domain import CodePlane, Domain
from mixcode.models.arrays.v1.planner import NumberPlan, Planner
from mixcode.models.arrays.v1.structure.floats import code_floats
from mixcode.models.arrays.v1.structure.integers import code_integers, code_mask
from mixcode.models.arrays.v1.structure.quantizers import quantizer_for
from mixcode.models.arrays.v1.syntax import code_flag, code_float
from mixcode.models.arrays.v1.types import Array, Keys

Points = Callable[[Keys], Array]  # from indices


def code_numbers(channel: Channel, values: Array, domain: Domain, planner: Planner) -> Array:
    """Code a plane of integers or floats, and give it as the reader will have it."""
    plan = planner.numbers(values, domain)
    if not code_flag(channel, plan.error):
        return code_exactly(channel, plan)
    return code_quantized(channel, plan, code_float(channel, plan.error))


def code_exactly(channel: Channel, plan: NumberPlan) -> Array:
    values, domain, planner = plan.values, plan.domain, plan.planner
    if values.dtype.kind == "f":
        return code_floats(channel, plan.floats or planner.floats(values, domain))
    return code_integers(channel, values.astype(np.int64), domain, planner).astype(values.dtype)


def code_quantized(channel: Channel, plan: NumberPlan, error: float) -> Array:
    points = quantizer_for(error, plan.values.dtype).points
    return code_points(channel, plan, points, partial(code_integers, planner=plan.planner))


def code_points(channel: Channel, plan: NumberPlan, points: Points, coder: CodePlane) -> Array:
    domain, planner = plan.domain, plan.planner
    indices = np.zeros(domain.size, np.int64) if plan.indices is None else plan.indices
    if (mask := code_mask(channel, plan, plan.mask)) is None:
        return points(coder(channel, indices, domain))
    listed = plan.values[mask]
    listed = code_exactly(channel, NumberPlan(planner, listed, domain.listing(len(listed))))
    values = points(coder(channel, indices, domain.without(mask)) * ~mask)
    values[mask] = listed
    return values
