"""Fits the numeric engine's settings to a plane, and its taps by forward selection on a sample."""

import math
from typing import Any, Self

import numpy as np

from mixcode import Channel, kernel, lanes
from mixcode.models.arrays.v1.domain import median
from mixcode.models.arrays.v1.engine.cells import FINEST
from mixcode.models.arrays.v1.engine.least_squares import (
    BATCH,
    FIRST_TAP,
    GROUP,
    WIDEST,
    add_products,
)
from mixcode.models.arrays.v1.methods.numeric import MEMORY, SHORT_PLANE, NumericSettings
from mixcode.models.arrays.v1.types import Flags, Floats, Keys
from mixcode.models.arrays.v2.logarithms import LogarithmSettings
from mixcode.models.survey.sampling import sample_places
from mixcode.models.survey.selection import new_state, select

TAP_SAMPLE = 2048
WORTHWHILE = 0.002  # bits a value, for the time that a tap takes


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


@kernel
def _add_moments(
    values: Floats,
    places: Keys,
    offsets: Keys,
    anchor: float,
    unit: float,
    moments: Floats,
    rows: Floats,
    row_weights: Floats,
) -> None:
    """Lanes as in `LeastSquares`. A row counts less where the nearest taps are rough."""
    width = len(offsets)
    for number in range(len(places)):
        place, row = places[number], number % BATCH
        base = values[place - 1]
        for lane in range(width):
            rows[row, lane] = values[place + offsets[lane]] - base
        rows[row, 1] = anchor - base
        rough = unit + abs(rows[row, 0])
        for lane in range(FIRST_TAP, FIRST_TAP + 4):
            rough += abs(rows[row, lane])
        row_weights[row] = 1.0 / (rough * rough)
        if row == BATCH - 1:
            add_products(moments, 0, width, rows, row_weights, 0, width, 1.0)


def choose_taps(
    values: Floats, places: Keys, candidates: list[int], anchor: float, unit: float
) -> tuple[list[int], float]:
    """Whole groups of the candidates, for as long as a group saves enough to repay its time, and
    the bits that they save on a value."""
    width = -(-(FIRST_TAP + len(candidates)) // GROUP) * GROUP
    offsets = np.array([0, -1, *candidates, *[-1] * (width - FIRST_TAP - len(candidates))])
    moments, rows = lanes.aligned(width * width, np.float64), np.zeros((BATCH, width))
    _add_moments(values, places, offsets, anchor, unit, moments, rows, np.zeros(BATCH))
    order, savings = np.zeros(WIDEST - 1, np.int64), np.zeros(WIDEST - 1)
    select(moments, 1, new_state(width, len(order)), order, savings)  # the anchor is always there
    chance = 2.0 / len(places)  # what the best of many useless taps seems to save
    count, needed = GROUP - 1, GROUP * (chance + WORTHWHILE)
    while count < len(order) and math.fsum(savings[count : count + GROUP]) > needed:
        count += GROUP
    chosen = set(offsets[order[1:count]].tolist())
    return [offset for offset in candidates if offset in chosen], math.fsum(savings[:count])
