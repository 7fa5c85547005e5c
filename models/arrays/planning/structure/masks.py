"""Finds the values that are better taken out of a plane than predicted in it."""

import numpy as np

from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.types import Array, Flags
from mixcode.models.survey.histogram import Histogram
from mixcode.models.survey.sentinels import backgrounds, find_sentinels


def _spikes(values: Array, domain: Domain, histogram: Histogram) -> Flags | None:
    """Lone values of every size, far beyond a band that holds the rest."""
    below = np.cumsum(histogram.counts)
    low, high = histogram.values[np.searchsorted(below, [below[-1] // 16, below[-1] * 15 // 16])]
    middle, width = float(low) / 2 + float(high) / 2, float(high) - float(low)
    extreme = max(float(histogram.values[-1]) - middle, middle - float(histogram.values[0]))
    if not 0 < 64 * width < extreme:
        return None
    distances = np.abs(values.astype(np.float64) - middle)
    spikes = distances > 64 * width
    count = np.count_nonzero(domain.present(spikes))
    nearer = np.count_nonzero(domain.present(distances > 2 * width))
    lone = 4 * np.count_nonzero(spikes[1:] & spikes[:-1]) < count
    return spikes if lone and nearer < 1.5 * count and 512 * count > domain.count else None


def find_mask(values: Array, domain: Domain, histogram: Histogram) -> Flags | None:
    if not domain.may_nest or len(histogram) <= 16 or domain.count < 64:
        return None
    fills = np.union1d(find_sentinels(histogram), backgrounds(histogram))
    counts = histogram.counts[np.searchsorted(histogram.values, fills)]
    fills, counts = (each[counts * len(histogram) > 8 * domain.count] for each in (fills, counts))
    if 256 * counts.sum() <= domain.count:
        return _spikes(values, domain, histogram)
    return np.isin(values, fills)
