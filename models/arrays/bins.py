"""A histogram, for keys whose neighbours say little but whose own distribution is lumpy.

The edges are sent, then each key's bin as a plane, then its place in the bin as equally likely.
"""

import numpy as np

from mixcode import Channel, exact, kernel
from mixcode.errors import DamagedError
from mixcode.models.arrays import survey
from mixcode.models.arrays.engine.centre import Floats
from mixcode.models.arrays.engine.mixer import rough_log2
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.fields import code_number
from mixcode.models.arrays.frame import CodeList, Frame
from mixcode.models.arrays.survey import Census

MOST_BINS = 1024
QUANTILES, GAPS = 512, 128  # at the most, that offer edges
BIN_BITS = 10  # about what a bin costs besides the length of its edge
_FINE_BITS = 16  # of a place are coded by division; the rest are plain bits


def rough_bits(sample: Keys) -> float:
    """A quick estimate of the bits per key, from the spacing of a sample."""
    ordered = np.sort(sample)
    spans = (ordered[8:] - ordered[:-8]).view(np.uint64) * (len(sample) / 8) + 1
    return survey.total_log2(spans) / max(len(spans), 1)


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


def choose_edges(census: Census) -> Keys:
    """Each bin's lowest key, and one more than the highest key of all, which may wrap."""
    keys, below = census.values, np.concatenate(([0], np.cumsum(census.counts)))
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


def bins_of(keys: Keys, edges: Keys) -> Keys:
    return np.searchsorted(edges[1:-1], keys, "right")


def estimate(edges: Keys, census: Census, sample: Keys, scale: float) -> float:
    """The bits for the plane, if it is `scale` times the sample."""
    counts = np.bincount(bins_of(census.values, edges), census.counts)
    widths = (np.diff(edges) - 1).view(np.uint64) + 1.0
    rarities = widths * census.counts.sum() / np.maximum(counts, 1)
    description = survey.total_log2(widths) + BIN_BITS * len(edges) + 64
    return description + scale * survey.total_log2(rarities[bins_of(sample, edges)])


@kernel
def _code_places(channel: Channel, keys: Keys, bins: Keys, edges: Keys) -> None:
    for index in range(len(keys)):
        lowest = edges[bins[index]]
        last = np.uint64(edges[bins[index] + 1] - lowest - 1)
        plain = max(exact.bit_length(last) - _FINE_BITS, 0)
        parts, place = np.int64(last >> np.uint64(plain)) + 1, keys[index] - lowest
        if channel.reading:
            part = channel.target() * parts >> 32
        else:
            part = np.int64(np.uint64(place) >> np.uint64(plain))
        channel.narrow(-((-part << 32) // parts), -((-part - 1 << 32) // parts))
        keys[index] = lowest + (part << plain | channel.low_bits(place, plain))


def code_binned(
    channel: Channel, keys: Keys, frame: Frame, edges: Keys, code_list: CodeList
) -> Keys:
    count = code_number(channel, max(len(edges) - 2, 0), MOST_BINS) + 2
    edges = code_list(channel, np.resize(edges, count), frame.listing(count))
    bins = frame.present(code_list(channel, bins_of(keys, edges), frame.beside(data=True)))
    if not 0 <= bins.min() <= bins.max() < count - 1:
        raise DamagedError("an array names a bin that it does not have")
    present = frame.present(keys).copy()
    with frame.labelled(channel):
        _code_places(channel, present, bins, edges)
    return frame.spread_out(present)
