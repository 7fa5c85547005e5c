"""Context-tree weighting (Willems, Shtarkov and Tjalkens): the mixture over all context trees."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.models.universal.v1.trees.contexts import Trees, kt_chance, next_deepest, node_count
from mixcode.plugin import PredictorBlueprint

# A node's fields. The posterior odds that it is a leaf are ODDS · _STEP**LEVEL, so that they
# neither overflow nor underflow, and a tree that is far behind can come back.
_ZEROS, _ONES, _ODDS, _LEVEL, _FIELDS = range(5)
_STEP, _HALF_STEP = 2.0**256, 2.0**128
_PREFETCHED = 6


class CTW(Trees, PredictorBlueprint):
    """The exact Bayes mixture over all context trees up to `depth`, in `depth` steps a flip."""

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
