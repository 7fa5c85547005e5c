"""Context trees: the mixture over all of them, and the two-part code that sends the best.

A tree sorts each flip by the flips before it, the latest first, and each leaf predicts by KT.
Flips before the start count as zeros. A tree's prior halves at every node above the full depth.

Nodes are numbered as in a heap: the root is 1, and node i has the children 2i and 2i + 1. So a
node's number is a 1 followed by its context.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, compiled, exact, kernel, lanes, native, start
from mixcode.models.universal.v1.arguments import Shown, whole_number
from mixcode.plugin import PredictorBlueprint, Trial

Floats = NDArray[np.float64]
MAX_DEPTH = 24  # every node has its place, which at this depth takes 1 GiB
ROOT = 1
# A node's fields. The posterior odds that it is a leaf are ODDS · _STEP**LEVEL, so that they
# neither overflow nor underflow, and a tree that is far behind can come back.
_ZEROS, _ONES, _ODDS, _LEVEL, _FIELDS = range(5)
_STEP, _HALF_STEP = 2.0**256, 2.0**128
_PREFETCHED = 6
# A split must save more than rounding could, so that the smaller of two equal trees wins.
_TIE_BITS = 1e-9


class Trees(Shown):
    """The base of models over all trees up to a depth."""

    alphabet = 2
    node_bytes = 0

    def __init__(self, depth: int = 16) -> None:
        self.depth = whole_number("depth", depth, 0, MAX_DEPTH)

    def arguments(self) -> dict[str, Any]:
        return {"depth": self.depth}

    def memory(self, count: int) -> int:
        return self.node_bytes * node_count(self.depth)


def node_count(depth: int) -> int:
    """With the unused node 0."""
    return 2 << depth


@kernel
def next_deepest(node: int, bit: int, depth: int) -> int:
    """The node of full depth that follows this one after a flip. The first is `1 << depth`."""
    return (node + ((1 + bit) << depth)) >> 1


@kernel
def kt_chance(zeros: np.float64, ones: np.float64) -> float:
    """The probability of a 1."""
    return float((ones + 0.5) / (zeros + ones + 1.0))


class CTW(Trees, PredictorBlueprint):
    """The exact Bayes mixture over all context trees up to `depth`, in `depth` steps a flip.

    This is the context-tree weighting of Willems, Shtarkov and Tjalkens.
    """

    node_bytes = 32

    def start(self) -> Any:
        return _Weighting(self.depth)


@native(boundscheck=False)
class _Weighting:
    """`own` and `mixed` hold, from the deepest node of the current context up to the root, the
    chance of a 1 by the node's counts and by the mixture over the trees below it."""

    def __init__(self, depth: int) -> None:
        self.depth, self.deepest = depth, 1 << depth
        self.nodes = lanes.aligned((node_count(depth), _FIELDS), np.float64)
        self.own, self.mixed = np.full(depth + 1, 0.5), np.full(depth + 1, 0.5)

    def predict(self) -> Any:
        return self.mixed[self.depth]

    def update(self, symbol: Any) -> None:
        bit = int(symbol != 0)
        self.nodes[self.deepest, np.uint64(bit)] += 1.0
        miss = 1.0 - bit  # |chance of a 1 − miss| is the chance of this flip
        for height in range(1, self.depth + 1):
            node = np.uint64(self.deepest >> height)
            self._scale_odds(node, (self.own[height] - miss) / (self.mixed[height - 1] - miss))
            self.nodes[node, np.uint64(bit)] += 1.0
        self.deepest = next_deepest(self.deepest, bit, self.depth)
        self._prefetch()
        self._mix()

    def _prefetch(self) -> None:
        """The deep nodes of both contexts that may come next, which miss the cache."""
        for bit in range(2):
            following = next_deepest(self.deepest, bit, self.depth)
            for height in range(_PREFETCHED):
                lanes.prefetch(self.nodes, _FIELDS * (following >> height))

    def _mix(self) -> None:
        mixed = 0.0
        for height in range(self.depth + 1):
            node = np.uint64(self.deepest >> height)
            own = kt_chance(self.nodes[node, _ZEROS], self.nodes[node, _ONES])
            mixed += (self._leaf_share(node) if height else 1.0) * (own - mixed)
            self.own[height], self.mixed[height] = own, mixed

    def _odds(self, node: Any) -> Any:
        """An untouched node has even odds. It holds 0, so that its memory is not yet used."""
        return lanes.select(self.nodes[node, _ODDS] == 0.0, 1.0, self.nodes[node, _ODDS])

    def _leaf_share(self, node: Any) -> Any:
        """Off level 0, the lesser side has under 2**-128 of the weight, which no float shows."""
        odds, level = self._odds(node), self.nodes[node, _LEVEL]
        return lanes.select(level == 0.0, odds / (odds + 1.0), lanes.select(level > 0.0, 1.0, 0.0))

    def _scale_odds(self, node: Any, factor: float) -> None:
        odds = self._odds(node) * factor
        if odds > _HALF_STEP:
            odds /= _STEP
            self.nodes[node, _LEVEL] += 1.0
        elif odds < 1.0 / _HALF_STEP:
            odds *= _STEP
            self.nodes[node, _LEVEL] -= 1.0
        self.nodes[node, _ODDS] = odds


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
            reached = node == ROOT or self.splits[node >> 1] != 0
            self.splits[node] = channel.code(0.5, self.splits[node], "tree") if reached else 0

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
def _choose_splits(counts: Floats, lengths: Floats, splits: NDArray[np.uint8]) -> None:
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
