"""A column's codes as a tree of up to 16 branches a node, which holds how many of each are left."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.v1.basics import LANES, at
from mixcode.models.tables.v1.lists import Keys

LEAF = 0  # the root is no node's child


@native(boundscheck=False)
class CountTree:
    """A branch holds the codes from its start up to its stop. Nodes are numbered breadth first."""

    def __init__(self, counts: Keys) -> None:
        # All but the lowest nodes have 16 branches, and those have two or more.
        shape = len(counts) * 3 // 5 + 2, LANES
        self.starts, self.stops, self.left, self.children = lanes.aligned((4, *shape), np.int32)
        self.below = np.append(0, counts.cumsum())
        self.nodes = 1

    def build(self) -> None:
        self.starts[0, 0], self.stops[0, 0], node = 0, len(self.below) - 1, 0
        while node < self.nodes:
            self._split(node, at(self.starts, node * LANES), at(self.stops, node * LANES))
            node += 1

    def _split(self, node: int, start: int, end: int) -> None:
        for lane in range(LANES):
            stop = self._stop(start, end, LANES - lane)
            self.starts[node, lane], self.stops[node, lane] = start, stop
            self.left[node, lane] = self.below[stop] - self.below[start]
            if stop - start > 1:
                self.children[node, lane] = self.nodes
                self.starts[self.nodes, 0], self.stops[self.nodes, 0] = start, stop
                self.nodes += 1
            start = stop

    def _stop(self, start: int, end: int, branches: int) -> Any:
        """A branch takes an even share of the count that remains, and leaves each other a code."""
        if end - start <= branches:
            return min(start + 1, end)
        goal = self.below[start] + (self.below[end] - self.below[start]) // branches
        low, high = start + 1, end - branches + 1
        while low < high and branches > 1:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if self.below[middle] <= goal else (low, middle - 1)
        return low if branches > 1 else end
