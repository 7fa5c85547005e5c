"""Codes a column of numbers. A later form or method follows a code that version 1 refuses."""

from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError, VersionError
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.methods.dispatch import KeyPlane, MethodPlan, code_numeric, run_engine
from mixcode.models.arrays.v1.structure.integers import code_integers
from mixcode.models.arrays.v1.structure.numbers import code_quantized, code_unquantized
from mixcode.models.arrays.v1.syntax import code_flag, code_float, code_number
from mixcode.models.arrays.v1.types import Keys
from mixcode.models.arrays.v2.contours import contour_engine
from mixcode.models.arrays.v2.knots import code_by_knots
from mixcode.models.arrays.v2.logarithms import LogarithmSettings, indices_of, keys_of
from mixcode.models.arrays.v2.planner import KnotPlan, LaterMethod, NumberPlan, Planner
from mixcode.models.arrays.v2.quantizers import RelativeQuantizer, quantizer_for
from mixcode.models.arrays.v2.scaled import Means, Scaling, code_means, code_scaled


class Form(IntEnum):
    RELATIVE = 0
    SCALED = 1
    MEANS = 2


def code_numbers(
    channel: Channel, values: NDArray[Any], domain: Domain, planner: Planner
) -> NDArray[Any]:
    domain = replace(domain, later_methods=_code_by_later_method)
    plan = planner.numbers(values, domain)
    return _code_planned(channel, plan, domain, plan.planner or planner)


def _code_planned(
    channel: Channel, plan: NumberPlan, domain: Domain, planner: Planner
) -> NDArray[Any]:
    values = plan.values
    if not code_flag(channel, plan.error or plan.relative or plan.scaling or plan.means):
        return code_unquantized(channel, plan, domain, planner)
    # An error bound of 0, which version 1 refuses, leads to the later forms.
    if error := code_float(channel, 0.0 if plan.relative else plan.error):
        return code_quantized(channel, plan, quantizer_for(error, 0, values.dtype), domain, planner)
    given = Form.MEANS if plan.means else Form.SCALED if plan.scaling else Form.RELATIVE
    form = channel.count(int(given))
    if form == Form.RELATIVE:
        return _code_relative(channel, plan, domain, planner)
    if form > Form.MEANS:
        raise VersionError("an array has a form that needs a newer version of mixcode")
    if values.dtype != np.float64:
        raise DamagedError("an array is scaled, and is not of float64")
    short = planner.floats(values if plan.short is None else plan.short, domain)
    if form == Form.MEANS:
        means = plan.means or Means(np.zeros(domain.shape[0], np.int64))
        return code_means(channel, values, short, means)
    return code_scaled(channel, values, short, plan.scaling or Scaling())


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


def _code_by_later_method(channel: Channel, method: int, plane: KeyPlane, plan: MethodPlan) -> Keys:
    domain = plane.domain
    keys = np.zeros(domain.size, np.int64) if channel.reading else plane.keys
    if method == LaterMethod.CONTOURS:
        run_engine(channel, contour_engine(domain), keys, domain)
        return keys
    if method == LaterMethod.KNOTS:
        surface = plan.surface if isinstance(plan, KnotPlan) else None
        return code_by_knots(channel, keys, domain, surface, plane.code_list)
    raise VersionError("an array is coded by a method that needs a newer version of mixcode")
