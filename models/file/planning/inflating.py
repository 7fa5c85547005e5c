"""Following a deflate stream, as far as its blocks are sound and are rebuilt bit for bit."""

from typing import Any

import numpy as np

from mixcode import compiled, native
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.file.planning.encoders import ProposedDeflate
from mixcode.models.file.planning.scanning import Incomplete, Scanner
from mixcode.models.file.v2.deflate.bits import SLACK, Emitter, Parser
from mixcode.models.file.v2.deflate.block import MAX_TOKENS, WINDOW, Block
from mixcode.models.file.v2.node import Node

ENDED, PAUSED, FULL, RAN_OUT, UNSOUND = range(5)
_FIRST_BUFFER = 1 << 20


class Stream:
    """One that is longer than a block is cut between its own blocks, each piece with its window."""

    def __init__(self, inner: Scanner, hint: tuple[int, int]) -> None:
        self._inner, self._hint = inner, hint
        self._window, self._lead = np.zeros(0, np.uint8), 0

    def begin(self, scanner: Scanner, origin: int, start: int) -> list[Node]:
        """Its wrapper begins at `origin`."""
        node, outcome = self.inflate(scanner, scanner.data, start, scanner.room(start))
        if outcome == RAN_OUT and scanner.more and (start > len(scanner.data) // 2 or not node):
            raise Incomplete(origin)
        return self._scanned(scanner, node, outcome)

    def _resume(self, scanner: Scanner, start: int) -> list[Node]:
        return self._scanned(scanner, *self.inflate(scanner, scanner.data, start, scanner.room(0)))

    def inflate(
        self, scanner: Scanner, data: Bytes, start: int, enough: int
    ) -> tuple[ProposedDeflate | None, int]:
        """Whole blocks, until they end or give `enough` bytes. Nothing is sought within them."""
        allowance = scanner.allowance
        inflater = allowance.tools.get(_Inflater) or compiled(_Inflater())
        allowance.tools[_Inflater] = inflater
        window, source = len(self._window), data[start:]
        outcome = _run(inflater, source, self._window, self._lead, enough, allowance.left())
        size, bits = inflater.block.start, inflater.sound_bits
        allowance.spend(max((allowance.left() if outcome == FULL else size) - bits // 8, 0))
        goes_on = outcome == PAUSED or (outcome == RAN_OUT and scanner.more)
        whole = bits // 8
        if not inflater.blocks or not np.array_equal(inflater.emitter.data[:whole], source[:whole]):
            return None, outcome
        content = inflater.block.plain[:size].copy()
        node = ProposedDeflate(start, whole if goes_on else -(-bits // 8), content)
        node.window, node.lead, node.blocks = window, self._lead, inflater.blocks
        node.source, node.hint = source[: whole + 1], self._hint
        self._window, self._lead = content[-WINDOW:].copy(), bits % 8
        return node if node.size else None, outcome

    def _scanned(self, scanner: Scanner, node: ProposedDeflate | None, outcome: int) -> list[Node]:
        if node is None:
            return []
        node.children = self._inner.scan(node.content, node.window)[0]
        if scanner.may_cut and (outcome == PAUSED or (outcome == RAN_OUT and scanner.more)):
            scanner.resume = self._resume
        return [node]


def _run(inflater: Any, source: Bytes, window: Bytes, lead: int, enough: int, most: int) -> int:
    """Whenever the buffers fill, it starts again with larger ones, up to `most` plain bytes."""
    block, most, inflater.parser.data = inflater.block, most + len(window), source
    while True:
        block.plain[: len(window)] = window
        outcome = inflater.run(lead, len(window), min(len(window) + enough, most))
        if outcome != FULL or len(block.plain) >= most:
            return FULL if block.start >= most else int(outcome)
        _allocate(inflater, min(8 * len(block.plain), most + SLACK))


def _allocate(inflater: Any, size: int) -> None:
    inflater.block.plain = np.zeros(size, np.uint8)
    inflater.block.tokens = np.empty(min(size, MAX_TOKENS), np.int32)
    inflater.emitter.data = np.zeros(size + size // 8, np.uint8)


@native(boundscheck=False)
class _Inflater:
    def __init__(self) -> None:
        self.block, self.parser, self.emitter = Block(), Parser(), Emitter()
        self.block.inflating = True
        self.blocks = self.sound_bits = 0
        _allocate(self, _FIRST_BUFFER)

    def run(self, lead: int, window: int, enough: int) -> int:
        block = self.block
        self.parser.place = self.emitter.place = self.emitter.pending = self.blocks = 0
        self.emitter.field(self.parser.field(0, lead), lead)
        block.start, self.sound_bits = window, lead
        while block.start < enough:
            if not block.walk(self.parser):
                near_the_end = self.parser.place + 64 > 8 * len(self.parser.data)
                return FULL if block.full else RAN_OUT if near_the_end else UNSOUND
            if self.parser.place > 8 * (len(self.emitter.data) - SLACK):
                return FULL
            if not block.walk(self.emitter) or self.emitter.place != self.parser.place:
                return UNSOUND
            block.start, self.sound_bits = block.stop, self.parser.place
            self.blocks += 1
            if block.final:
                return ENDED
        return PAUSED
