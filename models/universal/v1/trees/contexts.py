"""What both codes over context trees share.

A tree sorts each flip by the flips before it, the latest first, and each leaf predicts by KT.
Flips before the start count as zeros. A tree's prior halves at every node above the full depth.

Nodes are numbered as in a heap: the root is 1, and node i has the children 2i and 2i + 1. So a
node's number is a 1 followed by its context.
"""

from typing import Any

import numpy as np

from mixcode import kernel
from mixcode.models.universal.v1.arguments import whole_number
from mixcode.plugin import Blueprint

MAX_DEPTH = 24  # every node has its place, which at this depth takes 1 GiB
ROOT = 1


class Trees(Blueprint):
    """The base of models over all trees up to a depth."""

    alphabet = 2
    node_bytes = 0

    def __init__(self, depth: int = 16) -> None:
        self.depth = whole_number("depth", depth, 0, MAX_DEPTH)

    def arguments(self) -> dict[str, Any]:
        return {"depth": self.depth}

    def memory(self, count: int) -> int:
        return self.node_bytes * node_count(self.depth)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.depth})"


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
