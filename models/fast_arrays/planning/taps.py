"""Fits the taps of one phase to a sample: forward selection under robust least squares."""

import math

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import BATCH, GROUP, SQUARE, WIDEST, add_products
from mixcode.models.arrays.v1.types import Floats
from mixcode.models.fast_arrays.v1.engine.history import ACROSS
from mixcode.models.fast_arrays.v1.engine.settings import HOLE
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.models.survey.estimates import length_of
from mixcode.models.survey.selection import FACTORS, fill_weights, select

# A row of the sample holds the difference from the west, the west less the origin, and the taps.
TARGET, LEVEL, FIRST_TAP = range(3)


@kernel
def gather_rows(
    plane: Plane,
    places: Fields,
    candidates: Fields,
    west: int,
    north: int,
    origin: int,
    levelled: bool,
    rows: Floats,
) -> None:
    """A tap that touches a hole is 0, as in the engine."""
    for number in range(len(places)):
        place, row = places[number], rows[number]
        row[TARGET] = np.int32(plane[place] - plane[place - west])
        row[LEVEL] = np.int32(plane[place - west] - origin) * levelled
        for tap in range(len(candidates)):
            at = place - (candidates[tap] >> 1)
            own = lanes.load(plane, at, 0)
            other = lanes.load(plane, at - (west if candidates[tap] & 1 == ACROSS else north), 0)
            difference = lanes.select((own == HOLE) | (other == HOLE), 0, np.int32(own - other))
            lanes.store(row, FIRST_TAP + tap, difference)


@kernel(inline=False)
def _select(rows: Floats, trust: Floats, worthwhile: float, state: Floats, weights: Floats) -> None:
    """Take the most useful column for as long as it, or the next, saves enough bits a value."""
    width, moments = rows.shape[1], lanes.scratch(np.float64, SQUARE)
    moments[:] = 0.0
    for batch in range(0, len(rows), BATCH):
        add_products(moments, 0, width, rows, trust, batch, width, 1.0)
    order, savings = lanes.scratch(np.int64, WIDEST), lanes.scratch(np.float64, WIDEST)
    kept, owed = 0, 0.0
    for step in range(select(moments, 0, state, order[: len(state) - FACTORS], savings)):
        owed += worthwhile - savings[step]
        if owed > 2 * worthwhile:
            break
        if owed <= 0:
            kept, owed = step + 1, 0.0
    fill_weights(state, order[:kept], weights)


@kernel
def _residual(rows: Floats, number: int, weights: Floats) -> float:
    width, total = rows.shape[1], lanes.splat(0.0, GROUP)
    for at in range(0, width, GROUP):
        total += lanes.load(rows, number * width + at, GROUP) * lanes.load(weights, at, GROUP)
    return float(rows[number, TARGET] - lanes.total(total))


@kernel
def _roughness(rows: Floats, number: int) -> float:
    width, total = rows.shape[1], lanes.splat(0.0, GROUP)
    for at in range(0, width, GROUP):
        total += lanes.absolute(lanes.load(rows, number * width + at, GROUP))
    return float((lanes.total(total) - abs(rows[number, LEVEL])) / width)


@kernel
def fit_taps(
    rows: Floats, worthwhile: float, state: Floats, weights: Floats, residuals: Floats
) -> None:
    """A row counts less where it is rough, and the second time where it was badly predicted.
    The residuals go at the end of their array."""
    trust = residuals = residuals[len(residuals) - len(rows) :]
    lengths = 0.0
    for number in range(len(rows)):
        trust[number] = _roughness(rows, number)
        lengths += length_of(trust[number])
    floor = exact.exp2(lengths / max(len(rows), 1)) / 8 + 0.25  # or a few calm rows would rule
    for number in range(len(rows)):
        trust[number] = 1.0 / ((trust[number] + floor) * (trust[number] + floor))
    _select(rows, trust, worthwhile, state, weights)
    relative = 0.0
    for number in range(len(rows)):
        residual = _residual(rows, number, weights)
        relative += length_of(residual * 2.0**20 / math.sqrt(_roughness(rows, number) + 0.5))
        residuals[number] = residual
    usual = exact.exp2(relative / max(len(rows), 1) - 21)
    for number in range(len(rows)):
        expected = 3 * usual * math.sqrt(_roughness(rows, number) + 0.5) + 0.5
        trust[number] = 1.0 / (expected * expected + residuals[number] * residuals[number])
    _select(rows, trust, worthwhile, state, weights)
    for number in range(len(rows)):
        residuals[number] = _residual(rows, number, weights)
