"""Chooses which neighbours a plane is regressed on, by forward selection on a sample."""

import math

import numpy as np

from mixcode import kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import (
    BATCH,
    FIRST_TAP,
    GROUP,
    WIDEST,
    add_products,
)
from mixcode.models.arrays.v1.types import Floats, Keys
from mixcode.models.survey.selection import new_state, select

TAP_SAMPLE = 2048
WORTHWHILE = 0.002  # bits a value, for the time that a tap takes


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
