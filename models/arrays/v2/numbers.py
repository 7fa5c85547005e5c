"""Codes a column of numbers. A later form or method follows a code that version 1 refuses."""

from dataclasses import replace

import numpy as np

from mixcode import Channel, DamagedError, VersionError
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.methods.dispatch import KeyPlane, MethodPlan, run_engine
from mixcode.models.arrays.v1.structure.integers import code_integers
from mixcode.models.arrays.v1.structure.numbers import code_exactly, code_points, code_quantized
from mixcode.models.arrays.v1.syntax import code_flag, code_float
from mixcode.models.arrays.v1.types import Array, Keys
from mixcode.models.arrays.v2.contours import ContourEngine
from mixcode.models.arrays.v2.knots import code_by_knots
from mixcode.models.arrays.v2.logarithms import code_logarithms
from mixcode.models.arrays.v2.planner import Form, LaterMethod, NumberPlan, Planner
from mixcode.models.arrays.v2.quantizers import RelativeQuantizer, quantizer_for
from mixcode.models.arrays.v2.scaled import code_means, code_scaled


def code_numbers(channel: Channel, values: Array, domain: Domain, planner: Planner) -> Array:
    plan = planner.numbers(values, replace(domain, later_methods=_code_by_later_method))
    later = plan.form is not None
    if not code_flag(channel, plan.error or later):
        return code_exactly(channel, plan)
    # An error bound of 0, which version 1 refuses, leads to the later forms.
    if error := code_float(channel, 0.0 if later else plan.error):
        return code_quantized(channel, plan, error)
    if (form := channel.count(int(plan.form or 0))) == Form.RELATIVE:
        return _code_relative(channel, plan)
    if form > Form.MEANS:
        raise VersionError("an array has a form that needs a newer version of mixcode")
    if values.dtype != np.float64:
        raise DamagedError("an array is scaled, and is not of float64")
    return (code_means if form == Form.MEANS else code_scaled)(channel, plan)


def _code_relative(channel: Channel, plan: NumberPlan) -> Array:
    error, relative = code_float(channel, plan.error), code_float(channel, plan.relative)
    quantizer = quantizer_for(error, relative, plan.values.dtype)

    def code_indices(channel: Channel, indices: Keys, domain: Domain) -> Keys:
        if not code_flag(channel, plan.logarithms):
            return code_integers(channel, indices, domain, plan.planner)
        if not isinstance(quantizer, RelativeQuantizer) or not quantizer.octave:
            raise DamagedError("an array's indices are not logarithms")
        return code_logarithms(channel, indices, domain, quantizer.octave, plan.logarithms)

    return code_points(channel, plan, quantizer.points, code_indices)


def _code_by_later_method(channel: Channel, method: int, plane: KeyPlane, plan: MethodPlan) -> Keys:
    if method == LaterMethod.CONTOURS:
        run_engine(channel, ContourEngine(plane.domain), plane.keys, plane.domain)
        return plane.keys
    if method == LaterMethod.KNOTS:
        return code_by_knots(channel, plane, plan.settings)
    raise VersionError("an array is coded by a method that needs a newer version of mixcode")
