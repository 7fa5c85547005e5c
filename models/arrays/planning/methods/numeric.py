"""Fits the numeric engine's settings to a plane."""

import math
from typing import Any, Self

import numpy as np

from mixcode import Channel, kernel
from mixcode.models.arrays.planning.methods.taps import TAP_SAMPLE, choose_taps
from mixcode.models.arrays.v1.domain import median
from mixcode.models.arrays.v1.engine.cells import FINEST
from mixcode.models.arrays.v1.engine.least_squares import FIRST_TAP, WIDEST
from mixcode.models.arrays.v1.methods.numeric import MEMORY, SHORT_PLANE, NumericSettings
from mixcode.models.arrays.v1.types import Flags, Floats, Keys
from mixcode.models.arrays.v2.logarithms import LogarithmSettings
from mixcode.models.survey.sampling import sample_places


class FittedSettings(NumericSettings):
    """Until the settings are sent, they keep the plane's values for trials."""

    _known: Floats

    def choose(self, keys: Keys, shift: float) -> Self:
        domain, buffer = self.domain, self.buffer
        places = sample_places(domain, TAP_SAMPLE)
        self.anchor, self.shift = int(median(keys[places])), shift
        anchor = self.anchor_value
        self._known = buffer.values(anchor)
        own = self._known[buffer.origin :]
        self.convert(keys, own)
        if domain.mask is not None:
            _bridge(own, domain.mask, anchor)
        steps = np.abs(own[places] - own[places - 1])
        usual = max(float(median(steps[steps > 0])) if steps.any() else 1.0, 2.0**FINEST)
        self.scale_exponent = math.frexp(usual)[1] - 1
        if domain.count > SHORT_PLANE:
            inside = places[(self.borders[places] == 0) & (places >= -min(buffer.neighbours[:8]))]
            places = (inside if 4 * len(inside) > len(places) else places) + buffer.origin
            self.taps, saved = choose_taps(self._known, places, buffer.candidates, anchor, usual)
            self.scale_exponent = max(self.scale_exponent - int(saved), FINEST)
            wide = FIRST_TAP + len(self.taps) > WIDEST // 2
            series = len(self.neighbourhood.strides) == 1
            self.memory = MEMORY + wide - series
        return self

    def trial_engine(self, keys: Keys) -> Any:
        return self.engine(keys, self._known)

    def code(self, channel: Channel) -> None:
        del self._known  # before the real engine takes as much memory again
        super().code(channel)


class FittedLogarithms(FittedSettings, LogarithmSettings):
    pass


@kernel
def _bridge(values: Floats, mask: Flags, latest: float) -> None:
    """Give each masked place the last value before it."""
    for index in range(len(values)):
        latest = latest if mask[index] else values[index]
        values[index] = latest
