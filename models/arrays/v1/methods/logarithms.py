"""Codes the indices of a relative grid whose values change sign.

Such indices are logarithms, and leap where the values pass through zero. So the numeric engine
predicts the values that they stand for, and takes the indices as consecutive floats up to 1.0,
whose spacing grows much as the grid's does.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mixcode import Channel, exact, kernel, lanes, native
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.engine.cells import FINEST, MANTISSA, exponent_of
from mixcode.models.arrays.v1.engine.numeric import NumericEngine, within
from mixcode.models.arrays.v1.methods.dispatch import code_numeric
from mixcode.models.arrays.v1.methods.numeric import Neighbourhood, NumericSettings
from mixcode.models.arrays.v1.syntax import code_number
from mixcode.models.arrays.v1.types import Floats, Keys

_ONE = 1023 << MANTISSA  # the bits of 1.0
OCTAVES = 300  # of the values that are predicted well


def _wasted_bits(octave: int) -> int:
    """Of the floats that have about as many values in an octave as the grid has cells."""
    return MANTISSA - min((octave * 7 // 5).bit_length() - 1, MANTISSA)


@kernel
def _value_of(key: int, wasted_bits: int, octave: float) -> float:
    size = exact.exp2(within(((key ^ key >> 63) - (_ONE >> wasted_bits)) / octave, OCTAVES))
    return float(lanes.select(key < 0, -size, size))


@kernel
def _convert(keys: Keys, wasted_bits: int, octave: float, values: Floats) -> None:
    for index in range(len(keys)):
        values[index] = _value_of(keys[index], wasted_bits, octave)


@native(boundscheck=False)
class LogarithmEngine(NumericEngine):
    """Its `shift` is the number of cells in an octave."""

    def __init__(self, settings: "LogarithmSettings", *parts: Any) -> None:
        super().__init__(settings, *parts)
        self.shift = settings.octave

    def predicted(self, key: int) -> float:
        return _value_of(key, self.cells.wasted_bits, self.shift)

    def unwarped(self, centre: float, scale: float) -> tuple[float, float]:
        octaves = self.shift * exact.power_of_two(self.cells.wasted_bits - MANTISSA)
        usual = self.bounded(lanes.maximum(abs(centre), scale))
        size = usual_size = self.float_for(usual, octaves)
        if usual > abs(centre):
            size = self.float_for(self.bounded(abs(centre)), octaves)
        slope = exact.power_of_two(exponent_of(usual_size)) * octaves / (usual * exact.LN2)
        return float(lanes.select(centre < 0.0, -size, size)), slope

    def bounded(self, size: float) -> float:
        return float(lanes.minimum(lanes.maximum(size, 2.0**-OCTAVES), 2.0**OCTAVES))

    def float_for(self, size: float, octaves: float) -> float:
        """`octaves` of these floats make one of the values."""
        exponent = within(exact.log2(size) * octaves, -FINEST)
        return float(exact.bits_float(int(exponent * 2.0**MANTISSA) + _ONE))


class LogarithmSettings(NumericSettings):
    engine_class: type[NumericEngine] = LogarithmEngine

    def __init__(self, domain: Domain, octave: int, neighbourhood: Neighbourhood) -> None:
        super().__init__(domain, _wasted_bits(octave), neighbourhood)
        self.octave = float(octave)

    def convert(self, keys: Keys, values: Floats) -> None:
        _convert(keys, self.wasted_bits, self.octave, values)


Fit = Callable[[Keys, Domain, int], LogarithmSettings]  # a writer's, given the cells in an octave


def code_logarithms(
    channel: Channel, indices: Keys, domain: Domain, octave: int, fit: Fit | None
) -> Keys:
    top = code_number(channel, np.abs(domain.present(indices)).max(initial=0), (1 << 63) - 1)
    offset = (_ONE >> _wasted_bits(octave)) - top
    keys = np.abs(indices) + offset ^ indices >> 63
    fitted = fit(keys, domain, octave) if fit else None
    near = (fitted.neighbourhood if fitted else Neighbourhood()).code(channel, domain)
    code_numeric(channel, keys, fitted or LogarithmSettings(domain, octave, near))
    sizes: Keys = (keys ^ keys >> 63) - offset
    return np.where(keys < 0, -sizes, sizes)
