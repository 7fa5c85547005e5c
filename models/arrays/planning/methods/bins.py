"""Chooses the edges of a plane's bins, and estimates what they cost."""

import numpy as np

from mixcode import kernel
from mixcode.models.arrays.v1.engine.mixer import rough_log2
from mixcode.models.arrays.v1.methods.dispatch import bins_of
from mixcode.models.arrays.v1.types import Floats, Keys
from mixcode.models.survey.estimates import total_log2
from mixcode.models.survey.histogram import Histogram

QUANTILES, GAPS = 512, 128  # at the most, that offer edges
BIN_BITS = 10  # about what a bin costs besides the length of its edge


def rough_bits(sample: Keys) -> float:
    """A quick estimate of the bits per key, from the spacing of a sample."""
    ordered = np.sort(sample)
    spans = (ordered[8:] - ordered[:-8]).view(np.uint64) * (len(sample) / 8) + 1
    return total_log2(spans) / max(len(spans), 1)


@kernel
def _merge(edges: Keys, below: Floats, costs: Floats, starts: Keys) -> None:
    """For each edge, the cheapest bins up to it and where the last of them starts."""
    whole = rough_log2(below[len(below) - 1])
    for stop in range(1, len(edges)):
        costs[stop] = np.inf
        for start in range(stop):
            count = below[stop] - below[start]
            length = rough_log2(np.uint64(edges[stop] - edges[start] - 1) + 1.0)
            bits = count * (length + whole - rough_log2(count + 2.0**-9)) + length + BIN_BITS
            if costs[start] + bits < costs[stop]:
                costs[stop], starts[stop] = costs[start] + bits, start


def choose_edges(histogram: Histogram) -> Keys:
    """Each bin's lowest key, and one more than the highest key of all, which may wrap."""
    keys, below = histogram.values, np.concatenate(([0], np.cumsum(histogram.counts)))
    count = min(QUANTILES, int(below[-1]) // 32 + 1)
    tails = 1 << np.arange(int(below[-1] // count).bit_length())
    marks = np.concatenate((np.arange(count) * below[-1] // count, tails - 1, below[-1] - tails))
    gaps = np.diff(keys).view(np.uint64)
    wide = np.flatnonzero(gaps > np.sort(gaps)[-min(GAPS, count, len(gaps))])
    quantiles = keys[np.searchsorted(below, marks, "right") - 1]
    offered = np.unique(np.concatenate((quantiles, keys[wide] + 1, keys[wide + 1])))
    passed = np.append(below[np.searchsorted(keys, offered)], below[-1]).astype(np.float64)
    offered = np.append(offered, keys[-1:] + 1)
    starts, chosen = np.zeros(len(offered), np.int64), [len(offered) - 1]
    _merge(offered, passed, np.zeros(len(offered)), starts)
    while chosen[-1]:
        chosen.append(int(starts[chosen[-1]]))
    return offered[chosen[::-1]]


def binned_bits(edges: Keys, histogram: Histogram, sample: Keys, scale: float) -> float:
    """The bits for the plane, if it is `scale` times the sample."""
    counts = np.bincount(bins_of(histogram.values, edges), histogram.counts)
    widths = (np.diff(edges) - 1).view(np.uint64) + 1.0
    rarities = widths * histogram.counts.sum() / np.maximum(counts, 1)
    description = total_log2(widths) + BIN_BITS * len(edges) + 64
    return description + scale * total_log2(rarities[bins_of(sample, edges)])
