"""Codes a column of numbers. An error bound of 0, which version 1 refuses, leads to a new form."""

from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError, VersionError
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.methods.dispatch import code_numeric
from mixcode.models.arrays.v1.structure.integers import code_integers
from mixcode.models.arrays.v1.structure.numbers import code_quantized, code_unquantized
from mixcode.models.arrays.v1.syntax import code_flag, code_float, code_number
from mixcode.models.arrays.v1.types import Keys
from mixcode.models.arrays.v2.logarithms import LogarithmSettings, indices_of, keys_of
from mixcode.models.arrays.v2.methods import code_by_later_method
from mixcode.models.arrays.v2.planner import NumberPlan, Planner
from mixcode.models.arrays.v2.quantizers import RelativeQuantizer, quantizer_for
from mixcode.models.arrays.v2.scaled import Means, Scaling, code_means, code_scaled


class Form(IntEnum):
    RELATIVE = 0
    SCALED = 1
    MEANS = 2


def code_numbers(
    channel: Channel, values: NDArray[Any], domain: Domain, planner: Planner
) -> NDArray[Any]:
    domain = replace(domain, later_methods=code_by_later_method)
    plan = planner.numbers(values, domain)
    return _code_planned(channel, plan, domain, plan.planner or planner)


def _code_planned(
    channel: Channel, plan: NumberPlan, domain: Domain, planner: Planner
) -> NDArray[Any]:
    values = plan.values
    if not code_flag(channel, plan.error or plan.relative or plan.scaling or plan.means):
        return code_unquantized(channel, plan, domain, planner)
    if error := code_float(channel, 0.0 if plan.relative else plan.error):
        return code_quantized(channel, plan, quantizer_for(error, 0, values.dtype), domain, planner)
    form = channel.count(
        int(Form.MEANS if plan.means else Form.SCALED if plan.scaling else Form.RELATIVE)
    )
    if form == Form.RELATIVE:
        return _code_relative(channel, plan, domain, planner)
    if form > Form.MEANS:
        raise VersionError("an array has a form that needs a newer version of mixcode")
    if values.dtype != np.float64:
        raise DamagedError("an array is scaled, and is not of float64")
    short = values if plan.short is None else plan.short
    if form == Form.MEANS:
        means = plan.means or Means(np.zeros(domain.shape[0], np.int64))
        return code_means(channel, values, short, means, domain, planner)
    return code_scaled(channel, values, short, plan.scaling or Scaling(), domain, planner)


def _code_relative(
    channel: Channel, plan: NumberPlan, domain: Domain, planner: Planner
) -> NDArray[Any]:
    error, relative = code_float(channel, plan.error), code_float(channel, plan.relative)
    quantizer = quantizer_for(error, relative, plan.values.dtype)

    def code_indices(channel: Channel, indices: Keys, domain: Domain) -> Keys:
        if not code_flag(channel, plan.as_logarithms):
            return code_integers(channel, indices, domain, planner)
        if not isinstance(quantizer, RelativeQuantizer) or not quantizer.octave:
            raise DamagedError("an array's indices are not logarithms")
        return _code_logarithms(channel, indices, quantizer.octave, domain, planner)

    return code_quantized(channel, plan, quantizer, domain, planner, code_indices)


def _code_logarithms(
    channel: Channel, indices: Keys, octave: int, domain: Domain, planner: Planner
) -> Keys:
    top = code_number(channel, np.abs(domain.present(indices)).max(initial=0), (1 << 63) - 1)
    keys = keys_of(indices, top, octave)
    settings = planner.logarithms(keys, domain, octave)
    neighbourhood = settings.neighbourhood.code(channel, domain)
    if channel.reading:
        settings = LogarithmSettings(domain, octave, neighbourhood)
    code_numeric(channel, keys, settings)
    return indices_of(keys, top, octave)
