"""Codes a column of numbers. An error bound of 0, which version 1 refuses, leads to two bounds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.structure.floats import MANTISSA, code_floats
from mixcode.models.arrays.v1.structure.integers import code_integers
from mixcode.models.arrays.v1.structure.numbers import code_quantized, code_unquantized
from mixcode.models.arrays.v1.syntax import code_flag, code_float, code_key, code_number
from mixcode.models.arrays.v1.types import Keys
from mixcode.models.arrays.v2.planner import NumberPlan, Planner
from mixcode.models.arrays.v2.quantizers import quantizer_for

_ONE = 1023 << MANTISSA  # the bits of 1.0


def code_numbers(
    channel: Channel, values: NDArray[Any], domain: Domain, planner: Planner
) -> NDArray[Any]:
    plan = planner.numbers(values, domain)
    if not code_flag(channel, plan.error or plan.relative):
        return code_unquantized(channel, plan, domain, planner)
    if error := code_float(channel, 0.0 if plan.relative else plan.error):
        return code_quantized(channel, plan, quantizer_for(error, 0, values.dtype), domain, planner)
    return _code_relative(channel, plan, domain, planner)


def _code_relative(
    channel: Channel, plan: NumberPlan, domain: Domain, planner: Planner
) -> NDArray[Any]:
    error, relative = code_float(channel, plan.error), code_float(channel, plan.relative)
    quantizer = quantizer_for(error, relative, plan.values.dtype)

    def code_indices(channel: Channel, indices: Keys, domain: Domain) -> Keys:
        if not code_flag(channel, plan.octave_bits is not None):
            return code_integers(channel, indices, domain, planner)
        wasted_bits = MANTISSA - code_number(channel, plan.octave_bits or 0, MANTISSA)
        return _code_as_floats(channel, indices, wasted_bits, domain, planner)

    return code_quantized(channel, plan, quantizer, domain, planner, code_indices)


def _code_as_floats(
    channel: Channel, indices: Keys, wasted_bits: int, domain: Domain, planner: Planner
) -> Keys:
    """Indices are like logarithms, and leap where the values pass through zero.

    Taken as consecutive floats up to 1.0 they are like the values again, and easier to predict.
    """
    sizes = np.abs(indices)
    top = code_key(channel, domain.present(sizes).max(initial=0))
    floats = ((sizes - top << wasted_bits) + _ONE).view(np.float64)
    floats = np.where(indices == 0, 0.0, np.copysign(floats, indices))
    floats = code_floats(channel, planner.floats(floats, domain))
    sizes = (np.abs(floats).view(np.int64) - _ONE >> wasted_bits) + top
    return np.where(floats == 0, 0, np.where(floats < 0, -sizes, sizes))
