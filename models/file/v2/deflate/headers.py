"""A dynamic block's header, given its tokens."""

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes, native
from mixcode.models.bytes.v1.basics import at
from mixcode.models.file.v2.counts import Counts
from mixcode.models.file.v2.deflate import block as b
from mixcode.models.file.v2.deflate.huffman import Huffman

_COUNT, _SAME, _RUN_SYMBOL, _RUN_COUNT, _LENGTH = 0, 3, 7, 11, 15
_CONTEXTS = _LENGTH + 3 * 32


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
