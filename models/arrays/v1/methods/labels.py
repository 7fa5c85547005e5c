"""Sets up the symbolic engine for a plane of labels: builds its tree."""

from typing import Any

import numpy as np

from mixcode import compiled, kernel
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.engine.symbolic import SymbolicEngine
from mixcode.models.arrays.v1.methods.neighbourhood import Neighbourhood
from mixcode.models.arrays.v1.types import Keys

HEAVIEST = 12


@kernel
def _halve(totals: Keys, low: int, high: int) -> int:
    """The split that comes nearest to halving the weight of the labels from `low` to `high`."""
    twice, first, last = totals[low] + totals[high], low + 1, high - 1
    while first < last:
        split = (first + last) >> 1
        if totals[split] + totals[split + 1] < twice:
            first = split + 1
        else:
            last = split
    return first


@kernel
def _grow(totals: Keys, children: Keys, pending: Keys) -> None:
    """A node is named by its split, and node 0's upper child is the root."""
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, len(children), 1
    waiting = 1
    while waiting:
        waiting -= 1
        low, high, link = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        if high - low > 1:
            split = _halve(totals, low, high)
            children[link >> 1, link & 1] = split
            pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = low, split, 2 * split
            waiting += 1
            pending[waiting, 0], pending[waiting, 1] = split, high
            pending[waiting, 2] = 2 * split + 1
            waiting += 1


def symbolic_engine(
    domain: Domain,
    neighbourhood: Neighbourhood,
    weights: Keys,
    keys: Keys | None = None,
    contextual: bool = True,
) -> Any:
    """A fresh engine; for a trial, one that is given the keys."""
    totals = np.concatenate(([0], np.cumsum(1 << 2 * weights)))
    children = np.zeros((len(weights), 2), np.int64)
    _grow(totals, children, np.zeros((len(weights) + 1, 3), np.int64))
    matcher = neighbourhood.matcher(domain, keys)
    size = len(weights)
    orders = [3, 6, 10, 16] if size <= 3 else [1, 2, 4, 8] if size <= 16 else [1, 2, 3, 5]
    borders = domain.borders(neighbourhood.strides)
    root = int(children[0, 1])
    return compiled(SymbolicEngine(borders, matcher, root, children, orders, contextual))
