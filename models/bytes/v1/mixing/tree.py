"""The symbol decomposition: a byte is one to three choices among the 16 lanes of a node."""

import numpy as np

from mixcode import native
from mixcode.models.bytes.v1.basics import LANES, NO_LANE, at

DEEPEST = 3
MAX_NODES = 64
INNER_NODE = 256  # a lane leads to a byte, or to INNER_NODE plus a node's number
NIBBLES = (2,) * 256
_ORDER = (*range(48, 256), *range(48))  # digits first, so that they can share a node


def satisfies_kraft(depths: tuple[int, ...]) -> bool:
    return sum(1 << 4 * (DEEPEST - depth) for depth in depths if depth) <= 1 << 4 * DEEPEST


@native(boundscheck=False)
class Tree:
    """The canonical code in base 16 with a depth for each byte; depth 0 leaves the byte out."""

    def __init__(self, depths: tuple[int, ...]) -> None:
        nodes: dict[tuple[int, ...], int] = {(): 0}
        lanes = bytearray([NO_LANE]) * (MAX_NODES * 256)
        children = [-1] * (MAX_NODES * LANES)
        code = 0
        for byte in sorted(filter(depths.__getitem__, _ORDER), key=depths.__getitem__):
            depth = depths[byte]
            digits, node = (code >> 8, code >> 4 & 15, code & 15), 0
            for step, lane in enumerate(digits[:depth], 1):
                child = byte
                if step < depth:
                    child = INNER_NODE + nodes.setdefault(digits[:step], len(nodes))
                lanes[node * 256 + byte], children[node * LANES + lane] = lane, child
                node = child - INNER_NODE
            code += LANES ** (DEEPEST - depth)
        self.lanes = np.frombuffer(lanes, np.uint8)
        self.children = np.maximum(children, 0).astype(np.uint16)
        self.unused = np.reshape(children, (MAX_NODES, LANES)) < 0

    def lane(self, node: int, byte: int) -> int:
        """NO_LANE if the byte is not below this node."""
        return int(at(self.lanes, node * 256 + byte))

    def child(self, node: int, lane: int) -> int:
        return int(at(self.children, node * LANES + lane))
