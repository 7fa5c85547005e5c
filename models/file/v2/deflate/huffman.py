"""Huffman's code lengths, with ties broken as zlib breaks them."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes, native
from mixcode.models.bytes.v1.basics import at

_NODE_BITS, _DEPTH_BITS = 10, 8  # an entry of the heap is a count, a depth and a node
_NODE, _DEPTH = (1 << _NODE_BITS) - 1, (1 << _DEPTH_BITS) - 1


@native(boundscheck=False)
class Huffman:
    def __init__(self) -> None:
        self.heap = np.zeros(_NODE + 1, np.int64)  # from index 1
        self.size = 0
        self.above = np.zeros(_NODE + 1, np.int64)  # a node's parent, and then its depth

    @kernel(inline=False)
    def fit(self, counts: Any, lengths: Any, first: int, stop: int, longest: int) -> None:
        """For the symbols from `first` to `stop`. Lengths are cut off at `longest`."""
        self._fill(counts, first, stop)
        root = self._merge(stop)
        lanes.store(self.above, root, 0)
        for node in range(root - 1, first - 1, -1):
            parent = at(self.above, node)
            lanes.store(self.above, node, at(self.above, parent) + 1 if parent else 0)
        for symbol in range(first, stop):
            lanes.store(lengths, symbol, min(at(self.above, symbol), longest))

    def _fill(self, counts: Any, first: int, stop: int) -> None:
        """With at least two symbols."""
        self.size, self.above[first:stop], last = 0, 0, first - 1
        for symbol in range(first, stop):
            if at(counts, symbol):
                self._append(at(counts, symbol), symbol)
                last = symbol
        while self.size < 2:
            self._append(1, last + 1 if last < first + 2 else first)
            last += 1
        for index in range(self.size // 2, 0, -1):
            self._sift(index, at(self.heap, index))

    def _append(self, count: int, symbol: int) -> None:
        self.size += 1
        lanes.store(self.heap, self.size, count << _DEPTH_BITS + _NODE_BITS | symbol)

    def _merge(self, node: int) -> int:
        """Gives the root."""
        while self.size > 1:
            least = at(self.heap, 1)
            self.size -= 1
            self._sift(1, at(self.heap, self.size + 1))
            second = at(self.heap, 1)
            lanes.store(self.above, least & _NODE, node)
            lanes.store(self.above, second & _NODE, node)
            least, second = least >> _NODE_BITS, second >> _NODE_BITS
            count = (least & ~_DEPTH) + (second & ~_DEPTH)
            self._sift(1, count + max(least & _DEPTH, second & _DEPTH) + 1 << _NODE_BITS | node)
            node += 1
        return node - 1

    def _sift(self, index: int, entry: int) -> None:
        while 2 * index <= self.size:
            child = 2 * index
            if child < self.size and at(self.heap, child + 1) <= at(self.heap, child) | _NODE:
                child += 1
            if entry <= at(self.heap, child) | _NODE:
                break
            lanes.store(self.heap, index, at(self.heap, child))
            index = child
        lanes.store(self.heap, index, entry)
