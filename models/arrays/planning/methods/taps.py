"""Chooses which neighbours a plane is regressed on, by forward selection on a sample."""

import math

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import (
    BATCH,
    FIRST_TAP,
    GROUP,
    WIDEST,
    add_products,
)
from mixcode.models.arrays.v1.types import Floats, Keys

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


@kernel
def _explain_by(moments: Floats, pivot: int, column: Floats) -> None:
    """Take what one lane explains out of the lower triangle."""
    width = len(moments)
    for lane in range(width):
        column[lane] = moments[max(lane, pivot), min(lane, pivot)]
    for line in range(width):
        share = column[line] / column[pivot]
        for group in range(0, line + 1, GROUP):
            at = line * width + group
            left = lanes.load(moments, at, GROUP) - lanes.load(column, group, GROUP) * share
            lanes.store(moments, at, left)


@kernel
def _select(moments: Floats, column: Floats, order: Keys, savings: Floats) -> None:
    """Fill `order` with the most useful lanes, and `savings` with the bits each saves a value."""
    for lane in range(1, len(moments)):
        moments[lane, lane] = moments[lane, lane] * (1.0 + 2.0**-40) + 2.0**-30
    floor = moments[0, 0] * 2.0**-36 + 2.0**-30
    for step in range(len(order)):
        best, most = 0, 0.0
        for lane in range(1, len(moments)):
            if moments[lane, lane] > 2.0**-31 and (step or lane == 1):
                explained = moments[lane, 0] * moments[lane, 0] / moments[lane, lane]
                if explained >= most:
                    best, most = lane, explained
        if not best or moments[0, 0] < floor:
            return
        before = moments[0, 0]
        _explain_by(moments, best, column)
        moments[best, best] = 0.0
        order[step] = best
        savings[step] = 0.5 * exact.log2(before / max(moments[0, 0], 0.5 * floor))


def choose_taps(
    values: Floats, places: Keys, candidates: list[int], anchor: float, unit: float
) -> tuple[list[int], float]:
    """Whole groups of the candidates, for as long as a group saves enough to repay its time, and
    the bits that they save on a value."""
    width = -(-(FIRST_TAP + len(candidates)) // GROUP) * GROUP
    offsets = np.array([0, -1, *candidates, *[-1] * (width - FIRST_TAP - len(candidates))])
    moments, rows = lanes.aligned((width, width), np.float64), np.zeros((BATCH, width))
    _add_moments(values, places, offsets, anchor, unit, moments, rows, np.zeros(BATCH))
    order, savings = np.zeros(WIDEST - 1, np.int64), np.zeros(WIDEST - 1)
    _select(moments, np.zeros(width), order, savings)
    chance = 2.0 / len(places)  # what the best of many useless taps seems to save
    count, needed = GROUP - 1, GROUP * (chance + WORTHWHILE)
    while count < len(order) and math.fsum(savings[count : count + GROUP]) > needed:
        count += GROUP
    chosen = set(offsets[order[1:count]].tolist())
    return [offset for offset in candidates if offset in chosen], math.fsum(savings[:count])
