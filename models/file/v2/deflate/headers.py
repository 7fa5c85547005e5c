"""A dynamic block's header, given its tokens."""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes, native
from mixcode.models.bytes.v1.basics import at
from mixcode.models.file.v2.counts import Counts
from mixcode.models.file.v2.deflate import block as b

_NODE_BITS, _DEPTH_BITS = 10, 8  # an entry of the heap is a count, a depth and a node
_NODE, _DEPTH = (1 << _NODE_BITS) - 1, (1 << _DEPTH_BITS) - 1
_COUNT, _SAME, _RUN_SYMBOL, _RUN_COUNT, _LENGTH = 0, 3, 7, 11, 15
_CONTEXTS = _LENGTH + 3 * 32


@native(boundscheck=False)
class Huffman:
    """Code lengths, with ties broken as zlib breaks them."""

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


@native(boundscheck=False)
class HeaderCoder:
    def __init__(self) -> None:
        self.counts, self.huffman = Counts(_CONTEXTS), Huffman()
        self.seen = np.zeros(b.SYMBOLS, np.int32)
        self.expected = np.zeros(b.SYMBOLS, np.uint8)

    @kernel(inline=False)
    def code(self, channel: Channel, block: b.Block) -> None:
        self._count_symbols(block)
        used = self._code_lengths(channel, block, 0, 0, b.DISTANCES)
        block.literal_count = self._code_count(channel, 0, block.literal_count, used, 257, 288)
        used = self._code_lengths(channel, block, 1, b.DISTANCES, b.HEADER)
        block.distance_count = self._code_count(channel, 1, block.distance_count, used, 1, 32)
        self._code_runs(channel, block)
        self._code_lengths(channel, block, 2, b.HEADER, b.SYMBOLS)
        for index in range(len(b.HEADER_ORDER)):
            used = index + 1 if at(block.lengths, b.HEADER + at(b.HEADER_ORDER, index)) else used
        block.header_count = self._code_count(channel, 2, block.header_count, used, 4, 19)

    def _count_symbols(self, block: b.Block) -> None:
        self.seen[:], self.seen[b.END] = 0, 1
        place = block.start
        for index in range(block.count):
            token = at(block.tokens, index)
            self.seen[b.token_symbol(token, at(block.plain, place))] += 1
            if token != b.LITERAL:
                self.seen[b.DISTANCES + b.distance_symbol(token & 0xFFFF)] += 1
            place += token >> 16

    def _code_count(
        self, channel: Channel, code: int, count: int, used: int, least: int, most: int
    ) -> int:
        count = self.counts.near(channel, _COUNT + code, count, min(max(used, least), most))
        if not least <= count <= most:
            raise DamagedError("a deflate header has an impossible size")
        return count

    @kernel(inline=False)
    def _code_lengths(
        self, channel: Channel, block: b.Block, code: int, first: int, stop: int
    ) -> int:
        """Gives how many there are up to the last that is not 0."""
        self.huffman.fit(self.seen, self.expected, first, stop, 7 if first == b.HEADER else 15)
        same, used, missed = True, 0, False
        for symbol in range(first, stop):
            same &= at(block.lengths, symbol) == at(self.expected, symbol)
        same = self.counts.flag(channel, _SAME + code, same) != 0
        for symbol in range(first, stop):
            length = expected = at(self.expected, symbol)
            if not same:
                context = _LENGTH + 32 * code + 2 * expected + missed
                length = self.counts.near(channel, context, at(block.lengths, symbol), length) & 15
            lanes.store(block.lengths, symbol, length)
            used, missed = symbol + 1 - first if length else used, length != expected
        return used

    def _code_runs(self, channel: Channel, block: b.Block) -> None:
        done = index = 0
        while done < block.literal_count + block.distance_count:
            length, run = at(block.lengths, block.place_of(done)), at(block.runs, index)
            way, count = self._expected_run(block, done, length)
            way = self.counts.near(channel, _RUN_SYMBOL + way, max((run >> 8) - 15, 0), way) & 3
            count = self.counts.near(channel, _RUN_COUNT + way, run & 255, count) if way else 1
            if not 0 < count < 256:
                raise DamagedError("a deflate header has an impossible run")
            symbol = 15 + way if way else length
            lanes.store(block.runs, index, symbol << 8 | count)
            self.seen[b.HEADER + symbol] += 1
            done, index = done + count, index + 1

    def _expected_run(self, block: b.Block, done: int, length: int) -> tuple[int, int]:
        """The longest that stays within its code: 0 for a lone length, or 1 to 3 for a repeat."""
        second = done >= block.literal_count
        left = block.literal_count + second * block.distance_count - done
        place, count, most = block.place_of(done), 1, min(left, 6 if length else 138)
        while count < most and at(block.lengths, place + count) == length:
            count += 1
        follows = place != second * b.DISTANCES and at(block.lengths, place - 1) == length
        if count < 3 or (length and not follows):
            return 0, count
        return 1 if length else 2 + (count > 10), count
