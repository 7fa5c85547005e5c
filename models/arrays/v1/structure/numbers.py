"""Codes a column of numbers: as they are, or as a quantizer's indices and a list of exceptions."""

import functools
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.arrays.v1.domain import CodePlane, Domain
from mixcode.models.arrays.v1.planner import NumberPlan, Planner
from mixcode.models.arrays.v1.structure.floats import code_floats
from mixcode.models.arrays.v1.structure.integers import code_integers, code_mask
from mixcode.models.arrays.v1.structure.quantizers import quantizer_for
from mixcode.models.arrays.v1.syntax import code_flag, code_float
from mixcode.models.arrays.v1.types import Keys


class Points(Protocol):
    def points(self, indices: Keys) -> NDArray[Any]: ...


def code_numbers(
    channel: Channel, values: NDArray[Any], domain: Domain, planner: Planner
) -> NDArray[Any]:
    """Code a plane of integers or floats, and give it as the reader will have it."""
    plan = planner.numbers(values, domain)
    if not code_flag(channel, plan.error):
        return code_unquantized(channel, plan, domain, planner)
    quantizer = quantizer_for(code_float(channel, plan.error), values.dtype)
    return code_quantized(channel, plan, quantizer, domain, planner)


def code_unquantized(
    channel: Channel, plan: NumberPlan, domain: Domain, planner: Planner
) -> NDArray[Any]:
    if plan.floats:
        return code_floats(channel, plan.floats)
    return _code_exactly(channel, plan.values, domain, planner)


def _code_exactly(
    channel: Channel, values: NDArray[Any], domain: Domain, planner: Planner
) -> NDArray[Any]:
    if values.dtype.kind == "f":
        return code_floats(channel, planner.floats(values, domain))
    return code_integers(channel, values.astype(np.int64), domain, planner).astype(values.dtype)


def code_quantized(
    channel: Channel,
    plan: NumberPlan,
    quantizer: Points,
    domain: Domain,
    planner: Planner,
    code_indices: CodePlane | None = None,
) -> NDArray[Any]:
    code_indices = code_indices or functools.partial(code_integers, planner=planner)
    indices = np.zeros(domain.size, np.int64) if plan.indices is None else plan.indices
    mask = code_mask(channel, plan.mask, domain, planner)
    if mask is None:
        return quantizer.points(code_indices(channel, indices, domain))
    exceptions = plan.values[mask]
    exceptions = _code_exactly(channel, exceptions, domain.listing(len(exceptions)), planner)
    indices = code_indices(channel, indices, domain.without(mask))
    points = quantizer.points(indices * ~mask)
    points[mask] = exceptions
    return points
