"""Spelling bytes as one to three choices among 16 lanes."""

import numpy as np

from mixcode import native
from mixcode.models.bytes.engine.basics import LANES, NO_LANE, at

DEEPEST = 3
MOST_PAGES = 64
PAGE = 256  # a lane leads to a byte, or to PAGE plus a page's number
NIBBLES = (2,) * 256
_ORDER = (*range(48, 256), *range(48))  # digits first, so that they can share a page


def is_spellable(depths: tuple[int, ...]) -> bool:
    return sum(1 << 4 * (DEEPEST - depth) for depth in depths if depth) <= 1 << 4 * DEEPEST


@native(boundscheck=False)
class Tree:
    """The canonical code in base 16 with a depth for each byte; depth 0 leaves the byte out."""

    def __init__(self, depths: tuple[int, ...]) -> None:
        pages: dict[tuple[int, ...], int] = {(): 0}
        lanes = bytearray([NO_LANE]) * (MOST_PAGES * 256)
        children = [-1] * (MOST_PAGES * LANES)
        code = 0
        for byte in sorted(filter(depths.__getitem__, _ORDER), key=depths.__getitem__):
            depth = depths[byte]
            digits, page = (code >> 8, code >> 4 & 15, code & 15), 0
            for step, lane in enumerate(digits[:depth], 1):
                child = byte
                if step < depth:
                    child = PAGE + pages.setdefault(digits[:step], len(pages))
                lanes[page * 256 + byte], children[page * LANES + lane] = lane, child
                page = child - PAGE
            code += LANES ** (DEEPEST - depth)
        self.lanes = np.frombuffer(lanes, np.uint8)
        self.children = np.maximum(children, 0).astype(np.uint16)
        self.unused = np.reshape(children, (MOST_PAGES, LANES)) < 0

    def lane(self, page: int, byte: int) -> int:
        """NO_LANE if the byte is not below this page."""
        return int(at(self.lanes, page * 256 + byte))

    def child(self, page: int, lane: int) -> int:
        return int(at(self.children, page * LANES + lane))
