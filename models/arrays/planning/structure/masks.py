"""Finds the values that are better taken out of a plane than predicted in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.models.arrays.planning.estimates import mean_length
from mixcode.models.arrays.planning.histogram import Histogram
from mixcode.models.arrays.planning.survey import SAMPLE, patches, roughness
from mixcode.models.arrays.v1.domain import Domain, median
from mixcode.models.arrays.v1.types import Flags, Floats, Keys

MAX_SENTINELS = 8


def find_sentinels(histogram: Histogram) -> NDArray[Any]:
    """Values that stand for "missing": much repeated and apart, or very far from the rest."""
    if len(histogram) < 3:
        return histogram.values[:0]
    values, counts = histogram.values.astype(np.float64), histogram.counts
    gaps = np.diff(values)
    usual, last = median(gaps[:: len(gaps) // SAMPLE + 1]), len(gaps) - 1
    often, room = repeated_values(histogram)
    beside = np.maximum(counts[abs(often - 1)], counts[last + 1 - abs(last - often)])
    apart = often[(room / 8 > usual) & ((counts[often] > 2 * beside) | (room / 64 > usual))]
    return histogram.values[np.union1d(apart[:MAX_SENTINELS], _outlying(values, gaps))]


def repeated_values(histogram: Histogram) -> tuple[Keys, Floats]:
    """The ranks of much repeated values, commonest first, and each one's distance to the next."""
    counts = histogram.counts
    # The commonest may be the padding of a chunk that is still filling.
    often = np.flatnonzero(counts >= max(3, (counts.sum() - counts.max()) // 1000))
    often = often[np.argsort(-counts[often], kind="stable")]
    own, below, above = (
        histogram.values.take(often + step, mode="wrap").astype(np.float64) for step in (0, -1, 1)
    )
    return often, np.minimum(np.abs(own - below), np.abs(above - own))


def _outlying(values: Floats, gaps: Floats) -> Keys:
    """The few values at either end that are further from the rest than twice its width."""
    most = min(MAX_SENTINELS // 2, (len(values) - 1) // 3)
    width = values[-1 - most] - values[most]
    low = max((at + 1 for at in range(most) if gaps[at] > 2 * width), default=0)
    high = max((at + 1 for at in range(most) if gaps[-1 - at] > 2 * width), default=0)
    return np.concatenate((np.arange(low), np.arange(len(values) - high, len(values))))


def _backgrounds(histogram: Histogram) -> NDArray[Any]:
    """Common values that tower over the next ones in order, as zeros or a clipped limit do."""
    counts = histogram.counts
    common = np.flatnonzero(counts > counts.sum() // 20).tolist() if len(histogram) > 64 else []
    towers = [at for at in common if 17 * counts[at] > 16 * counts[max(at - 2, 0) : at + 3].sum()]
    return histogram.values[towers]


def _are_numeric(values: NDArray[Any], rest: Domain, distinct: int) -> bool:
    """Labels are not, and would only lose their contexts to a mask."""
    if 3 * distinct > rest.count or values.dtype.kind == "f":
        return True
    patch = patches(values, rest)
    return roughness(patch) + 1 < mean_length(patch[0] - median(patch[0]))


def _spikes(values: NDArray[Any], domain: Domain, histogram: Histogram) -> Flags | None:
    """Lone values of every size, far beyond a band that holds the rest."""
    below = np.cumsum(histogram.counts)
    low, high = histogram.values[np.searchsorted(below, [below[-1] // 16, below[-1] * 15 // 16])]
    middle, width = float(low) / 2 + float(high) / 2, float(high) - float(low)
    extreme = max(float(histogram.values[-1]) - middle, middle - float(histogram.values[0]))
    if not 0 < 64 * width < extreme:
        return None
    distances = np.abs(values.astype(np.float64) - middle)
    spikes = distances > 64 * width
    count, nearer = (
        np.count_nonzero(domain.present(each)) for each in (spikes, distances > 2 * width)
    )
    lone = 4 * np.count_nonzero(spikes[1:] & spikes[:-1]) < count
    return spikes if lone and nearer < 1.5 * count and 512 * count > domain.count else None


def find_mask(values: NDArray[Any], domain: Domain, histogram: Histogram) -> Flags | None:
    if not domain.may_nest or len(histogram) <= 16 or domain.count < 64:
        return None
    fills = np.union1d(find_sentinels(histogram), _backgrounds(histogram))
    counts = histogram.counts[np.searchsorted(histogram.values, fills)]
    fills, counts = (each[counts * len(histogram) > 8 * domain.count] for each in (fills, counts))
    if 256 * counts.sum() <= domain.count:
        return _spikes(values, domain, histogram)
    mask = np.isin(values, fills)
    return mask if _are_numeric(values, domain.without(mask), len(histogram)) else None
