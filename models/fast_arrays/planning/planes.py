"""The engine's settings for a plane: its predictor, its tokens and the range of its contexts."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import BATCH, GROUP
from mixcode.models.arrays.v1.engine.mixer import rough_log2
from mixcode.models.arrays.v1.types import Floats
from mixcode.models.fast_arrays.planning.geometry import Geometry, geometry_of
from mixcode.models.fast_arrays.planning.taps import FIRST_TAP, LEVEL, fit_taps, gather_rows
from mixcode.models.fast_arrays.v1.engine.history import ACROSS
from mixcode.models.fast_arrays.v1.engine.settings import (
    FEWEST_DIRECT,
    HOLE,
    LEAST_EXPONENT,
    MAX_DIRECT,
    WEIGHT_UNIT,
    Contexts,
    Predictor,
)
from mixcode.models.fast_arrays.v1.stages import PLANE, STORED
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.models.fast_arrays.v1.writing import Plan
from mixcode.models.survey.sampling import places_in
from mixcode.models.survey.selection import new_state
from mixcode.plugin import Tokens

_MAX_TAPS, _CALM_TAPS, _CALM = 7, 12, 1.6  # below these bits, more taps average the rounding out
_TAP_BITS = 48  # to send one
_TAP_TIME = 0.03  # bits that a tap must save on each value, to repay the reader's time
_FEWEST_ROWS, _MAX_ROWS, _VALUES_PER_ROW = 256, 1536, 128  # of the sample
_INCOMPRESSIBLE = 31.5  # bits
_LARGEST_WEIGHT = 2.0**14
_SERIES_RATE, _ROWS_RATE = 12, 32
_FRACTIONS, _FRACTIONS_BELOW = 4, 2.0  # classes, where a value takes less than these bits
_FITTED_CREDIT = 0.05  # bits that those classes will save, at the least
_LARGE = 30_000  # values that repay a second bank of states
_VALUES_PER_TOKEN = 600  # for which the tables of more direct tokens are repaid
_LOW = 2.0**-5  # the least error that has its own context
_FROM_MEDIAN, _FROM_LEAST, _FROM_WEST, _CLAMPED = range(4)  # the predictors that need no fitting


@dataclass(frozen=True)
class _Choice:
    length: float  # bits a value
    residuals: Plane  # of the sample
    tokens: Tokens
    predictor: Predictor
    taps: list[int]
    fitted: bool = False
    stationary: bool = False  # a series that stays near its origin, so that its level tells much


@kernel
def _simple_residuals(
    plane: Plane, places: Fields, west: int, north: int, origin: int, least: int, out: Plane
) -> None:
    for number, place in enumerate(places):
        here, left, above = plane[place], plane[place - west], plane[place - north]
        rise, slope = np.int32(above - left), np.int32(above - plane[place - north - west])
        out[_FROM_MEDIAN, number], out[_FROM_LEAST, number] = here - origin, here - least
        out[_FROM_WEST, number] = here - left
        out[_CLAMPED, number] = here - left - min(max(slope, min(rise, 0)), max(rise, 0))


@kernel(inline=False)
def _sample_length(residuals: Plane, direct: int, signed: int) -> float:
    """Bits a value under one table, with an allowance for the sample's being small."""
    tokens, counts, raw = Tokens(direct, signed), lanes.scratch(np.int32, 256), 0
    counts[:] = 0
    for first in range(0, len(residuals), GROUP):
        run = tokens.token_of(tokens.size_of(lanes.load(residuals, first, GROUP)))
        raw += lanes.total(tokens.width_of(run))
        for lane in range(GROUP):
            token = lanes.lane(run, lane)
            lanes.store(counts, token, lanes.load(counts, token, 0) + 1)
    length = float(raw)
    for count in counts[: tokens.alphabet()]:
        length += count * rough_log2(len(residuals) / count) + 1.0 if count else 0.0
    return length / len(residuals)


@kernel
def _judge(residuals: Plane, verdicts: Floats) -> int:
    """For each row its length, direct tokens and signedness. Gives the shortest row.

    Many direct tokens pay where some residuals are far commoner than the next.
    """
    best = 0
    for row in range(len(residuals)):
        signed = 0
        for residual in residuals[row]:
            signed |= residual < 0
        length = _sample_length(residuals[row], 4, signed)
        direct = FEWEST_DIRECT if length > 9 else 4
        fine = _sample_length(residuals[row], MAX_DIRECT, signed) if length < 10 else length
        if fine < length - 0.05:
            length, direct = fine, MAX_DIRECT
        verdicts[row, 0], verdicts[row, 1], verdicts[row, 2] = length, direct, signed
        best = row if length < verdicts[best, 0] else best
    return best


def _shortest(residuals: Plane) -> tuple[int, float, Tokens]:
    verdicts = np.empty((len(residuals), 3))
    best = _judge(residuals, verdicts)
    length, direct, signed = verdicts[best].tolist()
    return best, length, Tokens(int(direct), int(signed))


def _places(plane: Plane, geometry: Geometry, holes: bool, times: int = 1) -> list[Fields]:
    """For each phase, whole batches of places with a west neighbour and space for all taps."""
    west = geometry.wavefront.west
    most = min(max(len(plane) // _VALUES_PER_ROW // west, _FEWEST_ROWS), _MAX_ROWS)
    places = places_in(len(plane) // west, times * most, geometry.reach // west + 1)
    phases = [places * west + phase for phase in range(west)] if west > 1 else [places]
    if holes:
        phases = [at[(plane[at] != HOLE) & (plane[at - west] != HOLE)] for at in phases]
    return [at[: len(at) // BATCH * BATCH] for at in phases]


def _simplest(plane: Plane, geometry: Geometry, places: Fields, holes: bool) -> _Choice:
    wavefront, ordered = geometry.wavefront, np.sort(plane[places])
    origin, least = ordered.item(len(ordered) // 2), ordered.item(0)
    residuals = np.empty((_CLAMPED + 1, len(places)), np.int32)
    _simple_residuals(plane, places, wavefront.west, wavefront.north, origin, least, residuals)
    best, length, tokens = _shortest(residuals[:_CLAMPED] if geometry.flat else residuals)
    clamped, origin = best == _CLAMPED, least if best == _FROM_LEAST else origin
    predictor = Predictor(origin, holes, best >= _FROM_WEST, clamped, 0, clamped)
    taps = [2 * wavefront.north + ACROSS, round(1 / WEIGHT_UNIT)] * wavefront.west * clamped
    spread = ordered.item(-1 - len(ordered) // 8) - ordered.item(len(ordered) // 8)
    stationary = geometry.flat and wavefront.west == 1 and spread.bit_length() < length + 5
    return _Choice(length, residuals[best], tokens, predictor, taps, stationary=stationary)


def _fitted(plane: Plane, geometry: Geometry, phases: list[Fields], simple: _Choice) -> _Choice:
    wavefront, candidates, origin = geometry.wavefront, geometry.candidates, simple.predictor.origin
    width = -(-(FIRST_TAP + len(candidates)) // GROUP) * GROUP
    weights, residuals = np.zeros((wavefront.west, width)), np.empty(sum(map(len, phases)))
    state = new_state(width, _CALM_TAPS if simple.length < _CALM else _MAX_TAPS)
    price = _TAP_TIME * min(simple.length / 4, 1) ** 2 + _TAP_BITS * wavefront.west / len(plane)
    first, west, north = 0, wavefront.west, wavefront.north
    for places, own in zip(phases, weights, strict=True):
        rows, first = np.zeros((len(places), width)), first + len(places)
        gather_rows(plane, places, candidates, west, north, origin, simple.stationary, rows)
        fit_taps(rows, price + 1.5 / (len(places) + 1), state, own, residuals[:first])
    level, count, taps = _spelt_taps(weights, candidates)
    if not (level or count):
        return simple
    rounded = np.rint(np.minimum(np.maximum(residuals, -(2.0**30)), 2.0**30)).astype(np.int32)
    _, length, tokens = _shortest(rounded[None])
    if simple.predictor.anchored:
        margin = -_FITTED_CREDIT if simple.length < _FRACTIONS_BELOW else 0.02
    else:  # in noise, neighbours may seem to help, but edges and their own noise cost more
        margin = 0.05 if level else 0.3
    if length > simple.length - margin:
        return simple
    predictor = Predictor(origin, simple.predictor.holes, 1, 0, level, count)
    return _Choice(length, rounded, Tokens(tokens.direct, 1), predictor, taps, fitted=True)


def _spelt_taps(weights: Floats, candidates: Fields) -> tuple[int, int, list[int]]:
    """The level's weight, the number of taps in each phase, and their fields."""
    limited = np.fmin(np.fmax(weights, -_LARGEST_WEIGHT), _LARGEST_WEIGHT)
    units, spelt = np.rint(limited / WEIGHT_UNIT).astype(int).tolist(), candidates.tolist()
    phases = [[tap for tap in zip(spelt, row[FIRST_TAP:], strict=False) if tap[1]] for row in units]
    count = max(map(len, phases))
    padded = (tap for taps in phases for tap in taps + [(spelt[0], 0)] * (count - len(taps)))
    return units[0][LEVEL], count, [field for tap in padded for field in tap]


def _widened(tokens: Tokens, sizes: NDArray[np.uint32], count: int) -> Tokens:
    """Steps without raw bits are quicker, so tokens are direct up to nearly all the sizes."""
    direct = (sizes.item(-1 - len(sizes) // 200) << tokens.signed).bit_length()
    repaid = direct <= MAX_DIRECT and count > _VALUES_PER_TOKEN << direct
    return Tokens(max(direct, tokens.direct), tokens.signed) if repaid else tokens


def _contexts(choice: _Choice, sizes: NDArray[np.uint32], geometry: Geometry) -> Contexts:
    """The levels cover the sample's errors. Fractions matter where those are about 1."""
    count = geometry.wavefront.count
    rate = _SERIES_RATE if geometry.flat else _ROWS_RATE
    fine = choice.fitted and choice.length < _FRACTIONS_BELOW
    unit = 192 / rate * (1 + (choice.tokens.signed and not fine)) * 2.0**-LEAST_EXPONENT
    low = max(sizes.item(len(sizes) // 8) / 2, _LOW if choice.length < 4 else 0.25)
    high = max(sizes.item(-1 - len(sizes) // 100), 4 * low, 1)
    lowest, highest = (math.frexp(size * unit)[1] for size in (low / 2, high))
    ahead = bool(geometry.early) and count > _LARGE and not fine
    first, second, third = geometry.early if ahead else geometry.near
    levels, fractions = highest - lowest + 1, _FRACTIONS if fine else 1
    return Contexts(first, second, third, ahead, rate, lowest, levels, fractions)


def plan_plane(plane: Plane, shape: tuple[int, ...], holes: bool = False) -> Plan:
    geometry = geometry_of(shape)
    phases = _places(plane, geometry, holes)
    places = np.concatenate(phases)
    sampled = places if len(places) else np.full(BATCH, len(plane) - 1)
    choice = _simplest(plane, geometry, sampled, holes)
    if choice.length > _INCOMPRESSIBLE and not holes:
        return Plan(np.array([STORED]), plane)
    if choice.length < _CALM:  # most of its rows are all zeros
        phases = _places(plane, geometry, holes, 2)
    if any(map(len, phases)):
        choice = _fitted(plane, geometry, phases, choice)
    sizes = np.sort(np.abs(choice.residuals).view(np.uint32))
    tokens = _widened(choice.tokens, sizes, len(plane))
    parts = geometry.wavefront, choice.predictor, _contexts(choice, sizes, geometry), tokens
    _, *settings = (field for part in parts for field in vars(part).values())
    return Plan(np.array([PLANE, *settings, *choice.taps], np.int64), plane)
