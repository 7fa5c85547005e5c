"""Proposing a tree for each block of a stream, and where the block ends. Any tree decodes, so a
recogniser that errs costs bytes and never data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.file.planning.signatures import find_signature
from mixcode.models.file.v2.node import Node

MAX_GROWTH = 1 << 28  # of a block, by unwrapping
FREE_GROWTH, GROWTH_PER_BYTE = 1 << 26, 64  # of a stream: so a bomb costs little time
MAX_NESTING = 3
LONGEST_ITEM = 1 << 26  # bytes of something that must lie in one block
_FREE_TRIES, _BYTES_PER_TRY = 256, 512  # that find nothing, so that false starts cost little


class Incomplete(Exception):
    """What begins at this place cannot be cut, and the data end within it."""


@dataclass
class Allowance:
    """What all the scanners of a stream share."""

    level: int
    block_size: int
    reference: Any = None  # bytes that the reader has
    credit: int = FREE_GROWTH
    growth: int = 0  # of this block
    tools: dict[Any, Any] = field(default_factory=dict)

    def left(self) -> int:
        return max(min(self.credit, MAX_GROWTH - self.growth), 0)

    def spend(self, size: int) -> None:
        """For work too, whether or not it ends in a node."""
        self.credit, self.growth = self.credit - size, self.growth + size


class Scanner:
    """For the blocks of a stream in turn, or the pieces of something unwrapped from them."""

    data: Bytes

    def __init__(self, allowance: Allowance, depth: int = 0) -> None:
        self.allowance, self.depth = allowance, depth
        self.resume: Callable[[Scanner, int], list[Node]] | None = None  # at the next piece's start
        self.may_cut = self.more = False
        self._waiting: list[Any] = []  # arrays that pass the last piece, placed from its end

    def inner(self) -> "Scanner":
        return Scanner(self.allowance, self.depth + 1)

    def peek(self, start: int, size: int) -> bytes:
        return self.data[max(start, 0) : max(start + size, 0)].tobytes()

    def room(self, place: int) -> int:
        """How many unwrapped bytes from this place on would fill the block."""
        size = self.allowance.block_size
        return max(size - place - self.allowance.growth, size // 4) if self.may_cut else MAX_GROWTH

    def scan(self, data: Bytes, first: int = 0) -> tuple[list[Node], int]:
        """The nodes from `first` on, and where the piece ends: with `may_cut`, before the data do.
        An end of 0 asks for more data."""
        self.data = data.view()
        self.data.flags.writeable = False
        stop = min(len(data), self.allowance.block_size) if self.may_cut else len(data)
        nodes: list[Node] = []
        resume, self.resume = self.resume, None
        waiting, self._waiting = [array.moved(first) for array in self._waiting], []
        done = self._admit(resume(self, first) if resume else waiting, nodes, first, stop)
        place, tries = done - 1, 0
        while self.depth <= MAX_NESTING and not self._is_full(nodes, done):
            start = max(place + 1, done, (tries - len(nodes) - _FREE_TRIES) * _BYTES_PER_TRY)
            place, recognise = find_signature(self.data, start, stop, self.allowance.level)
            tries += 1
            if recognise is None:
                return nodes, self._end(max(stop, done))
            try:
                done = self._admit(recognise(self, place), nodes, done, stop)
            except Incomplete as incomplete:
                if self.more and (incomplete.args[0] or len(data) < LONGEST_ITEM):
                    return nodes, max(incomplete.args[0], done)
                self.more = False  # or each false start would end a block
        return nodes, self._end(done if self.may_cut else stop)

    def _admit(self, proposed: list[Any], nodes: list[Node], done: int, stop: int) -> int:
        """Add those that fit, and give where they end. An array may be cut between its rows."""
        for node in proposed:
            if hasattr(node, "clipped"):
                nodes += node.clipped(done, stop)
                self._waiting += [node] * (node.stop > stop)
                done = max(done, min(node.stop, stop))
            elif node.start >= done:
                nodes.append(node)
                done = node.stop
        return done

    def _is_full(self, nodes: list[Node], done: int) -> bool:
        """A short tail stays with its block, whose model has learnt what it needs."""
        if not (self.may_cut and nodes):
            return False
        size = self.allowance.block_size
        has_tail = self.more or len(self.data) - done > size // 16
        return bool(self.resume) or (has_tail and done + self.allowance.growth >= size)

    def _end(self, end: int) -> int:
        self._waiting = [array.moved(-end) for array in self._waiting]
        return end


def next_block(scanner: Scanner, data: Bytes, more: bool, may_cut: bool) -> tuple[list[Node], int]:
    """`more` data follow these."""
    scanner.more, scanner.may_cut, allowance = more, may_cut, scanner.allowance
    allowance.growth, allowance.tools = 0, {}  # a compiled tool keeps all that it was given
    allowance.credit += GROWTH_PER_BYTE * len(data)
    nodes, end = scanner.scan(data)
    allowance.credit -= GROWTH_PER_BYTE * (len(data) - end)
    return nodes, end
