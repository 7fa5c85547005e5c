"""Finds a lookback's distances, and estimates what they cost."""

import numpy as np

from mixcode import kernel
from mixcode.models.arrays.planning.estimates import total_log2
from mixcode.models.arrays.planning.histogram import Histogram
from mixcode.models.arrays.v1.types import Keys


@kernel
def _measure(ranks: Keys, latest: Keys, distances: Keys) -> None:
    """A distance is kept for as long as it holds, so that a long repeat is a run."""
    distance = 0
    for index in range(len(ranks)):
        rank = ranks[index]
        if not distance or ranks[index - distance] != rank:
            distance = index - latest[rank] if latest[rank] >= 0 else 0
        distances[index], latest[rank] = distance, index


def distances_of(ranks: Keys, distinct: int) -> Keys:
    distances = np.zeros(len(ranks), np.int64)
    _measure(ranks, np.full(distinct, -1), distances)
    return distances


def distance_bits(distances: Keys) -> float:
    """About their cost: whether each is the last one again, and else its length and its bits."""
    changed = distances[1:] != distances[:-1]
    lengths = np.frexp(distances)[1].astype(np.int64)
    alone = Histogram.of(lengths).entropy() + total_log2(np.maximum(distances, 1) / 1.4 + 0.3)
    news = Histogram.of(np.where(changed, lengths[1:] + 1, 0)).entropy()
    return min(alone, 1.2 * (news + int(lengths[1:][changed].sum())))
