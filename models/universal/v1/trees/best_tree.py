"""The two-part code over context trees: the best tree, then the flips by that tree alone."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, compiled, exact, kernel, native, start
from mixcode.models.universal.v1.trees.contexts import (
    ROOT,
    Trees,
    kt_chance,
    next_deepest,
    node_count,
)
from mixcode.plugin import Trial

# A split must save more than rounding could, so that the smaller of two equal trees wins.
_TIE_BITS = 1e-9


class BestTree(Trees):
    """Names the tree that gives the shortest message, under the prior that `CTW` mixes by."""

    dtype = np.uint8
    node_bytes = 25

    def start(self) -> Any:
        return _TreeThenFlips(self.depth)

    def memory(self, count: int) -> int:
        return super().memory(count) + count

    def choice(self, symbols: Any) -> list[str]:
        """The leaves of the tree that the code names, as contexts with the latest flip last."""
        running = start(self)
        running.code(compiled(Trial()), symbols)
        splits = running.splits
        nodes = [ROOT, *(2 * node + bit for node in np.flatnonzero(splits) for bit in (0, 1))]
        return [f"{node:b}"[:0:-1] for node in nodes if not splits[node]]


@native(boundscheck=False)
class _TreeThenFlips:
    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.counts = np.zeros((node_count(depth), 2))
        self.lengths = np.zeros(node_count(depth))
        self.splits = np.zeros(node_count(depth), np.uint8)

    def code(self, channel: Channel, symbols: Any) -> None:
        if not channel.reading:
            self._count(symbols)
            _choose_splits(self.counts, self.lengths, self.splits)
        self._code_tree(channel)
        self._code_flips(channel, symbols)

    def _count(self, symbols: Any) -> None:
        self.counts[:] = 0.0
        deepest = 1 << self.depth
        for symbol in symbols:
            self.counts[deepest, int(symbol != 0)] += 1.0
            deepest = next_deepest(deepest, int(symbol != 0), self.depth)

    def _code_tree(self, channel: Channel) -> None:
        """One bit for each node that could split, level by level."""
        for node in range(ROOT, 1 << self.depth):
            if node == ROOT or self.splits[node >> 1]:
                self.splits[node] = channel.code(0.5, self.splits[node], "tree")
            else:
                self.splits[node] = 0

    def _code_flips(self, channel: Channel, symbols: Any) -> None:
        self.counts[:] = 0.0
        deepest = 1 << self.depth
        for index in range(len(symbols)):
            height = self.depth
            while self.splits[deepest >> height]:
                height -= 1
            leaf = deepest >> height
            chance = kt_chance(self.counts[leaf, 0], self.counts[leaf, 1])
            symbols[index] = bit = channel.code(chance, symbols[index])
            self.counts[leaf, bit] += 1.0
            deepest = next_deepest(deepest, bit, self.depth)


@kernel(inline=False)
def _choose_splits(
    counts: NDArray[np.float64], lengths: NDArray[np.float64], splits: NDArray[np.uint8]
) -> None:
    """From the deepest nodes' counts, each node's shortest length and whether that splits it."""
    inner = len(lengths) // 2
    for node in range(inner, len(lengths)):
        lengths[node] = _kt_length(counts[node, 0], counts[node, 1])
    for node in range(inner - 1, 0, -1):
        for bit in range(2):
            counts[node, bit] = counts[2 * node, bit] + counts[2 * node + 1, bit]
        as_leaf = _kt_length(counts[node, 0], counts[node, 1])
        as_split = lengths[2 * node] + lengths[2 * node + 1]
        splits[node] = as_split < as_leaf - _TIE_BITS
        lengths[node] = 1.0 + min(as_leaf, as_split)


@kernel(inline=False)
def _kt_length(zeros: float, ones: float) -> float:
    if zeros + ones == 0.0:
        return 0.0
    nats = exact.log_gamma(zeros + ones + 1.0) + exact.log(math.pi)
    return (nats - exact.log_gamma(zeros + 0.5) - exact.log_gamma(ones + 0.5)) * exact.LOG2_E
