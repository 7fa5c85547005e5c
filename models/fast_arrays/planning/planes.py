"""The engine's settings for a plane: its predictor, its tokens and the range of its contexts."""

import math
from typing import Any

import numpy as np

from mixcode import kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import BATCH, GROUP
from mixcode.models.arrays.v1.engine.mixer import rough_log2
from mixcode.models.arrays.v1.types import Floats
from mixcode.models.fast_arrays.planning.geometry import Geometry, geometry_of
from mixcode.models.fast_arrays.planning.sampling import places_in
from mixcode.models.fast_arrays.planning.taps import FIRST_TAP, LEVEL, fit_taps, gather_rows
from mixcode.models.fast_arrays.v1.engine.history import ACROSS
from mixcode.models.fast_arrays.v1.engine.plane import (
    FINEST_SCALE,
    HOLE,
    WEIGHT_UNIT,
    Contexts,
    Predictor,
)
from mixcode.models.fast_arrays.v1.engine.tokens import FEWEST_DIRECT, MOST_DIRECT, Tokens
from mixcode.models.fast_arrays.v1.stages import PLANE, STORED, Plan
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane

_MOST_TAPS = 12
_TAP_BITS = 48  # to send one
_TAP_TIME = 0.003  # the share of the length that a tap must save, to repay the reader's time
_INCOMPRESSIBLE = 31.5  # bits
_LARGEST_WEIGHT = 2.0**16
_SERIES_RATE, _ROWS_RATE = 12, 24
_FRACTIONS, _FRACTIONS_BELOW = 4, 3.0
_FITTED_CREDIT = 0.05
_MOST_ROWS = 1536


@kernel
def _sample_length(residuals: Plane, direct: int, signed: int) -> float:
    """Bits a value under one table, with an allowance for the sample's being small."""
    tokens, counts, raw = Tokens(direct, signed), lanes.scratch(np.int32, 256), 0
    counts[:] = 0
    for first in range(0, len(residuals), GROUP):
        run = tokens.token_of(tokens.size_of(lanes.load(residuals, first, GROUP)))
        raw += lanes.total(tokens.width_of(run))
        for lane in range(GROUP):
            counts[lanes.lane(run, lane)] += 1
    length = float(raw)
    for count in counts:
        length += count * rough_log2(len(residuals) / count) + 1.0 if count else 0.0
    return length / len(residuals)


def _best_tokens(residuals: Plane) -> tuple[float, Tokens]:
    """Many direct tokens pay where some residuals are far commoner than the next."""
    signed = int(residuals.min() < 0)
    coarse = _sample_length(residuals, 4, signed)
    fine = _sample_length(residuals, MOST_DIRECT, signed) if coarse < 10 else coarse
    if fine < coarse - 0.05:
        return fine, Tokens(MOST_DIRECT, signed)
    return coarse, Tokens(FEWEST_DIRECT if coarse > 9 else 4 if coarse > 4.5 else 5, signed)


def _places(plane: Plane, geometry: Geometry, holes: bool) -> list[Fields]:
    """For each phase, whole batches of places with a west neighbour and room for all taps."""
    weave, west = geometry.weave, geometry.weave.west
    first = (int(geometry.candidates.max()) // 2 + max(weave.north, west)) // west + 1
    most = min(max(len(plane) // 64 // west, 256), _MOST_ROWS)
    places = places_in(len(plane) // west, most, first) * west
    phases = [places + phase for phase in range(west)]
    if holes:
        phases = [at[(plane[at] != HOLE) & (plane[at - west] != HOLE)] for at in phases]
    return [at[: len(at) // BATCH * BATCH] for at in phases]


def _fit(
    plane: Plane, geometry: Geometry, phases: list[Fields], origin: int, length: float
) -> tuple[Floats, Floats]:
    """Each phase's weights, and the residuals."""
    weave, candidates = geometry.weave, geometry.candidates
    width = -(-(FIRST_TAP + len(candidates)) // GROUP) * GROUP
    weights, residuals = np.zeros((weave.west, width)), []
    for phase, places in enumerate(phases):
        rows = np.zeros((len(places), width))
        gather_rows(plane, places, candidates, weave.west, weave.north, origin, rows)
        if weave.west > 1 or not geometry.flat:
            rows[:, LEVEL] = 0
        worthwhile = (
            _TAP_TIME * min(length, 6)
            + 1.5 / (len(places) + 1)
            + _TAP_BITS * weave.west / len(plane)
        )
        residuals.append(np.empty(len(places)))
        if len(places):
            fit_taps(rows, worthwhile, _MOST_TAPS, weights[phase], residuals[-1])
    return weights, np.concatenate(residuals)


def _spelt_taps(weights: Floats, candidates: Fields) -> tuple[int, int, list[int]]:
    """The level's weight, the number of taps in each phase, and their fields."""
    units = (
        np.rint(weights.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT) / WEIGHT_UNIT).astype(int).tolist()
    )
    spelt = candidates.tolist()
    phases = [
        [pair for pair in zip(spelt, row[FIRST_TAP:], strict=False) if pair[1]] for row in units
    ]
    count = max(map(len, phases))
    padded = (pair for taps in phases for pair in taps + [(2, 0)] * (count - len(taps)))
    return units[0][LEVEL], count, [field for pair in padded for field in pair]


def _contexts(errors: Any, length: float, geometry: Geometry, fitted: bool) -> Contexts:
    """The levels cover the sample's errors. Fractions matter where errors are about 1."""
    sizes = np.sort(np.abs(errors.astype(np.float64)))
    fineness = int(geometry.weave.count > 30_000)
    low = max(sizes.item(len(sizes) // 8) / 2, 2.0**-6 if length < 4 else 2.0**-2)
    high = max(sizes.item(-1 - len(sizes) // 100), 4 * low, 1)
    lowest, highest = (math.frexp(size / FINEST_SCALE)[1] << fineness for size in (low / 2, high))
    rate = int(_SERIES_RATE if geometry.flat else _ROWS_RATE)
    fractions = _FRACTIONS if fitted and length < _FRACTIONS_BELOW else 1
    return Contexts(
        geometry.third, rate, fineness, lowest, min(highest - lowest + 1, 40), fractions
    )


def plan_plane(plane: Plane, shape: tuple[int, ...], holes: bool = False) -> Plan:
    geometry = geometry_of(shape)
    weave = geometry.weave
    phases = _places(plane, geometry, holes)
    places = np.concatenate(phases)
    if not len(places):
        places = np.full(BATCH, len(plane) - 1)
    here, west = plane[places], plane[places - weave.west]
    ordered = np.sort(here)
    origin, least = ordered.item(len(ordered) // 2), ordered.item(0)
    # Each option: its residuals, its predictor and its taps.
    options: list[tuple[Any, Predictor, list[int]]] = [
        (here - origin, Predictor(origin, holes, 0, 0, 0, 0), []),
        (here - least, Predictor(least, holes, 0, 0, 0, 0), []),
        (here - west, Predictor(origin, holes, 1, 0, 0, 0), []),
    ]
    if not geometry.flat:
        north = plane[places - weave.north]
        rise, slope = north - west, north - plane[places - weave.north - weave.west]
        guess = np.minimum(np.maximum(slope, np.minimum(rise, 0)), np.maximum(rise, 0))
        taps = [2 * weave.north + ACROSS, round(1 / WEIGHT_UNIT)] * weave.west
        options.append((here - west - guess, Predictor(origin, holes, 1, 1, 0, 1), taps))
    judged = [_best_tokens(option[0]) for option in options]
    best = min(range(len(judged)), key=lambda number: judged[number][0])
    (length, tokens), (errors, predictor, taps), fitted = judged[best], options[best], False
    if length > _INCOMPRESSIBLE and not holes:
        return Plan(np.array([STORED]), plane)
    weights, residuals = _fit(plane, geometry, phases, origin, length)
    if len(residuals) and weights.any():
        rounded = np.rint(residuals.clip(-(2.0**30), 2.0**30)).astype(np.int32)
        fitted_length, fitted_tokens = _best_tokens(rounded)
        if fitted_length < length + (_FITTED_CREDIT if length < 2 else -0.02):
            level, count, taps = _spelt_taps(weights, geometry.candidates)
            length, tokens, errors = fitted_length, Tokens(fitted_tokens.direct, 1), residuals
            predictor, fitted = Predictor(origin, holes, 1, 0, level, count), True
    contexts = _contexts(errors, length, geometry, fitted)
    settings = [
        field for part in (weave, predictor, contexts, tokens) for field in vars(part).values()
    ]
    return Plan(np.array([PLANE, *settings[1:], *taps], np.int64), plane)
