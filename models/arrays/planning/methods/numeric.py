"""Fits the engines' settings to a plane: the rows and planes in a series that is really a grid laid
end to end, and the taps, by forward selection on a sample."""

import math

import numpy as np

from mixcode import kernel, lanes
from mixcode.models.arrays.v1.domain import Domain, median
from mixcode.models.arrays.v1.engine import least_squares
from mixcode.models.arrays.v1.engine.cells import FINEST
from mixcode.models.arrays.v1.engine.least_squares import BATCH, FIRST_TAP, GROUP, WIDEST
from mixcode.models.arrays.v1.methods import numeric
from mixcode.models.arrays.v1.methods.numeric import LONGEST_STRIDE, MAX_STRIDES, Neighbourhood
from mixcode.models.arrays.v1.types import Flags, Floats, Keys
from mixcode.models.survey.estimates import mean_length
from mixcode.models.survey.sampling import SAMPLE, sample_places
from mixcode.models.survey.selection import new_state, select

SHORTEST = 5  # shorter periods are within reach of the nearest neighbours
TAP_SAMPLE = 2048
_ROOM = BATCH * 128  # a row has at most 63 own taps on offer, 24 in line and 32 borrowed
WORTHWHILE = 0.002  # bits a value, for the time that a tap takes


@kernel
def _add_lengths(series: Floats, places: Keys, costs: Keys) -> None:
    """For each lag from the longest down to 1, add up the lengths of differences at that lag."""
    for place in places:
        for at in range(0, len(costs), GROUP):
            earlier = lanes.load(series, place - len(costs) + at, GROUP)
            apart = lanes.absolute(earlier - series[place])
            length = lanes.reinterpret(apart + 1.0, np.int64) >> 48
            lanes.store(costs, at, lanes.load(costs, at, GROUP) + length)


def _best_lag(series: Floats, places: Keys, longest: int, known: int) -> int | None:
    costs = np.zeros(longest, np.int64)
    _add_lengths(series, places[:: len(places) // 64].copy(), costs)
    ranked = np.sort(costs[::-1] * longest + np.arange(longest)) % longest + 1

    # The best of so many lags is partly luck, so the finalists meet again on a larger sample.
    first = int(ranked[0])
    finalists = [*ranked[:8].tolist(), *(first // part for part in (2, 3, 4) if first % part == 0)]
    finalists = [lag for lag in finalists if lag >= SHORTEST and lag != known]
    rivals = [int(ranked[longest // 2]), *([1, 2] if known == 1 else [])]
    here = series[places]
    lengths = {lag: mean_length(here - series[places - lag]) for lag in finalists + rivals}
    best = min(lengths[lag] for lag in finalists)
    if best > min(lengths[lag] for lag in rivals) - 0.25 - 8 / math.sqrt(len(places)):
        return None
    return min(lag for lag in finalists if lengths[lag] <= best + 0.1)


def find_strides(keys: Keys, domain: Domain) -> tuple[int, ...]:
    if domain.count < 1024:
        return (1,)
    strides = [1]
    longest = min(LONGEST_STRIDE, domain.size // 3) // GROUP * GROUP
    places, series = sample_places(domain, SAMPLE, longest), keys.astype(np.float64)
    while len(strides) < MAX_STRIDES and len(places) >= 256:
        known = strides[-1]
        series = np.concatenate((np.zeros(known), series[known:] - series[:-known]))
        lag = _best_lag(series, places, longest, known)
        if lag is None:
            break
        strides.append(lag)
    return tuple(strides)


def choose_neighbourhood(keys: Keys, domain: Domain, distinct: int) -> Neighbourhood:
    strides = domain.strides if len(domain.strides) > 1 else find_strides(keys, domain)
    return Neighbourhood(strides, min(max(30 // distinct.bit_length(), 2), 16))


def fit(settings: numeric.NumericSettings, keys: Keys) -> Floats:
    """Gives the buffer of the plane's values, for trials."""
    domain, buffer = settings.domain, settings.buffer
    places = sample_places(domain, TAP_SAMPLE)
    settings.anchor = int(median(keys[places]))
    anchor = settings.anchor_value
    values = buffer.values(anchor)
    own = values[buffer.origin :]
    settings.convert(keys, own)
    if domain.mask is not None:
        _bridge(own, domain.mask, anchor)
    steps = np.abs(own[places] - own[places - 1])
    usual = max(float(median(steps[steps > 0])) if steps.any() else 1.0, 2.0**FINEST)
    settings.scale_exponent = math.frexp(usual)[1] - 1
    if domain.count > numeric.SHORT_PLANE:
        inside = places[(settings.borders[places] == 0) & (places >= -min(buffer.neighbours[:8]))]
        places = (inside if 4 * len(inside) > len(places) else places) + buffer.origin
        settings.taps, saved = choose_taps(values, places, buffer.candidates, anchor, usual)
        settings.scale_exponent = max(settings.scale_exponent - int(saved), FINEST)
        wide = FIRST_TAP + len(settings.taps) > WIDEST // 2
        series = len(settings.neighbourhood.strides) == 1
        settings.memory = numeric.MEMORY + wide - series
    return values


@kernel
def _bridge(values: Floats, mask: Flags, latest: float) -> None:
    """Give each masked place the last value before it."""
    for index in range(len(values)):
        latest = latest if mask[index] else values[index]
        values[index] = latest


@kernel
def _add_moments(
    values: Floats, places: Keys, offsets: Keys, anchor: float, unit: float, moments: Floats
) -> None:
    """Lanes as in `LeastSquares`. A row counts less where the nearest taps are rough."""
    width = len(offsets)
    rows, row_weights = lanes.scratch(np.float64, _ROOM), lanes.scratch(np.float64, BATCH)
    for number in range(len(places)):
        place, row = places[number], rows[number % BATCH * width :]
        base = values[place - 1]
        for lane in range(width):
            row[lane] = values[place + offsets[lane]] - base
        row[1] = anchor - base
        rough = unit + abs(row[0])
        for lane in range(FIRST_TAP, FIRST_TAP + 4):
            rough += abs(row[lane])
        row_weights[number % BATCH] = 1.0 / (rough * rough)
        if number % BATCH == BATCH - 1:
            least_squares.add_products(moments, 0, width, rows, row_weights, 0, width, 1.0)


def choose_taps(
    values: Floats, places: Keys, candidates: list[int], anchor: float, unit: float
) -> tuple[list[int], float]:
    """Whole groups of the candidates, for as long as a group saves enough to repay its time, and
    the bits that they save on a value."""
    width = -(-(FIRST_TAP + len(candidates)) // GROUP) * GROUP
    offsets = np.array([0, -1, *candidates, *[-1] * (width - FIRST_TAP - len(candidates))])
    moments = lanes.aligned(width * width, np.float64)
    _add_moments(values, places, offsets, anchor, unit, moments)
    order, savings = np.zeros(WIDEST - 1, np.int64), np.zeros(WIDEST - 1)
    select(moments, 1, new_state(width, len(order)), order, savings)  # the anchor is always there
    chance = 2.0 / len(places)  # what the best of many useless taps seems to save
    count, needed = GROUP - 1, GROUP * (chance + WORTHWHILE)
    while count < len(order) and math.fsum(savings[count : count + GROUP]) > needed:
        count += GROUP
    chosen = set(offsets[order[1:count]].tolist())
    return [offset for offset in candidates if offset in chosen], math.fsum(savings[:count])
