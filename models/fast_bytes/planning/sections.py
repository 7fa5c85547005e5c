"""Clustering cells by their bytes. Each kind of section in a program is best transformed apart."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel, lanes
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.fast_bytes.v1.code import CELL
from mixcode.models.fast_bytes.v1.move_to_front import SYMBOLS

_CLUSTERS = 16
_CANDIDATES, _SEED_CELLS = 192, 8
_STEP = 5  # between the bytes that count; it shares no factor with the usual records' sizes
_SWITCH = 256 * 150  # what a change of cluster must save on those
_ROUNDS = 2


def cluster_cells(data: Bytes) -> NDArray[np.int64]:
    """k-means under the cross-entropy, in integers so that every machine agrees."""
    clusters, counts = np.empty(-(-len(data) // CELL), np.int64), _seeds(data)
    for again in range(_ROUNDS):
        if again:
            _count(data, clusters, _STEP, counts := np.zeros_like(counts))
        _assign(data, _lengths(counts).T.flatten(), clusters, np.empty_like(clusters))
    return clusters


def _seeds(data: Bytes) -> NDArray[np.int32]:
    """The counts of some stretches, each the one that most shortens all the others."""
    stretches = np.arange(-(-len(data) // CELL)) // _SEED_CELLS
    apart = stretches[-1] // _CANDIDATES + 1
    counts = np.zeros((stretches[-1] // apart + 1, SYMBOLS), np.int32)
    _count(data, np.where(stretches % apart, -1, stretches // apart), 1, counts)
    costs = np.einsum("js,is->ji", _lengths(counts), counts)
    least, chosen = costs.max(axis=0), []
    for _ in range(_CLUSTERS):
        chosen.append(np.minimum(costs, least).sum(axis=1, dtype=np.int64).argmin())
        least = np.minimum(costs[chosen[-1]], least)
    return counts[chosen]


def _lengths(counts: NDArray[np.int32]) -> NDArray[np.int32]:
    """Each byte's, in 256ths of a bit. A float's leading bits are about its logarithm."""
    weights = 2 * counts + 1
    logs = np.c_[weights.sum(axis=1), weights].astype(np.float32).view(np.int32) >> 15
    return np.asarray(logs[:, :1] - logs[:, 1:])


@kernel
def _count(data: Bytes, clusters: Any, step: int, counts: Any) -> None:
    for cell in range(len(clusters)):
        if clusters[cell] >= 0:
            for index in range(cell * CELL, min(cell * CELL + CELL, len(data)), step):
                counts[clusters[cell], data[index]] += 1


@kernel
def _assign(data: Bytes, lengths: Any, clusters: Any, switches: Any) -> None:
    """The Viterbi path. Going forward, a cell notes its best cluster and those that left it."""
    behind = lanes.splat(np.int32(0), _CLUSTERS)
    for cell in range(len(clusters)):
        switches[cell] = lanes.mask_bits(behind > _SWITCH)
        behind = lanes.minimum(behind, _SWITCH)
        for index in range(cell * CELL, min(cell * CELL + CELL, len(data)), _STEP):
            behind += lanes.load(lengths, _CLUSTERS * np.int64(data[index]), _CLUSTERS)
        best = 0
        for cluster in range(_CLUSTERS):
            best = cluster if lanes.lane(behind, cluster) < lanes.lane(behind, best) else best
        clusters[cell], behind = best, behind - lanes.lane(behind, best)
    for cell in range(len(clusters) - 1, 0, -1):
        if not switches[cell] >> clusters[cell] & 1:
            clusters[cell - 1] = clusters[cell]
