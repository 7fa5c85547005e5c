"""Finds the rows and planes in a series that is really a grid laid end to end."""

import math

import numpy as np

from mixcode import kernel, lanes
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.engine.least_squares import GROUP
from mixcode.models.arrays.v1.methods.numeric import LONGEST_STRIDE, MAX_STRIDES, Neighbourhood
from mixcode.models.arrays.v1.types import Floats, Keys
from mixcode.models.survey.estimates import mean_length
from mixcode.models.survey.sampling import SAMPLE, sample_places

SHORTEST = 5  # shorter periods are within reach of the nearest neighbours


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
