"""The step from whole deflate blocks to their plain bytes."""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, compiled, native
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.file.v2.counts import Counts
from mixcode.models.file.v2.deflate.bits import SLACK, Emitter, Parser
from mixcode.models.file.v2.deflate.block import DYNAMIC, MAX_TOKENS, STORED, Block
from mixcode.models.file.v2.deflate.headers import HeaderCoder
from mixcode.models.file.v2.deflate.matcher import Settings
from mixcode.models.file.v2.deflate.tokens import TokenCoder
from mixcode.models.file.v2.node import Node

_KIND, _FINAL, _TO_THE_END, _COUNT, _PADDING, _SETTINGS = 0, 3, 5, 7, 9, 10
_CONTEXTS = _SETTINGS + 1 + len(Settings())


class Deflate(Node):
    """The content begins with a `window` of bytes that came before. The blocks begin after `lead`
    bits, and the stretch may end up to 7 bits before or after them."""

    kind = "deflate"
    fields = "window", "lead", "blocks"
    window = lead = blocks = 0
    settings = Settings()
    source: Bytes  # a writer's bits, to their end

    def bits(self) -> Bytes:
        """As a parser takes them, also after pickling."""
        return np.frombuffer(self.source.data.toreadonly(), np.uint8)

    def memory(self) -> int:
        return self.size + 4 * min(len(self.content), MAX_TOKENS) + (1 << 21)

    def kept(self) -> int:
        return len(self.content) + SLACK

    def code(self, channel: Channel, data: Bytes, shared: dict[Any, Any]) -> None:
        if self.window > len(self.content) or self.lead > 7:
            raise DamagedError("a deflate stream begins out of place")
        coder = shared[Deflate] = shared.get(Deflate) or compiled(_StreamCoder())
        coder.tokens.matcher.plain = load(coder.block, self.content)
        bits: Any = compiled(Emitter() if channel.reading else Parser())
        bits.data = np.zeros(self.size + SLACK, np.uint8) if channel.reading else self.bits()
        coder.code_settings(channel, np.array(self.settings, np.int64))
        if not Settings(*coder.settings.tolist()).is_possible():
            raise DamagedError("a deflate stream has impossible settings")
        coder.code(channel, bits, self.window, self.lead, self.blocks, self.size)
        if channel.reading:
            data[:] = bits.data[: self.size]


def load(block: Block, content: Bytes) -> Bytes:
    """Give a compiled block its plain bytes, and room for their tokens."""
    block.plain = plain = np.concatenate([content, np.zeros(SLACK, np.uint8)])
    if len(block.tokens) < min(len(content) + 1, MAX_TOKENS):
        block.tokens = np.zeros(min(2 * len(content) + 1, MAX_TOKENS), np.int32)
    return plain


@native(boundscheck=False)
class _StreamCoder:
    """What it learns from one stream serves the next."""

    def __init__(self) -> None:
        self.block, self.tokens, self.headers = Block(), TokenCoder(), HeaderCoder()
        self.counts = Counts(_CONTEXTS)
        self.settings = np.array(Settings(), np.int64)
        self.last_kind, self.last_counts = DYNAMIC, np.array([0xFFFF, 0x3FFF])

    def code_settings(self, channel: Channel, given: Any) -> None:
        same = True
        for index in range(len(given)):
            same &= given[index] == self.settings[index]
        for index in range(0 if self.counts.flag(channel, _SETTINGS, same) else len(given)):
            last = self.settings[index]
            self.settings[index] = self.counts.near(channel, _SETTINGS + 1, given[index], last)

    def code(
        self, channel: Channel, bits: Any, window: int, lead: int, blocks: int, size: int
    ) -> None:
        block = self.block
        self.tokens.matcher.begin(self.settings)
        self._code_loose_bits(channel, bits, lead)
        block.stop = window
        for left in range(blocks, 0, -1):
            block.start = block.stop
            if bits.parsing:
                block.walk(bits)
            self._code_block(channel, left == 1)
            if not bits.parsing and not block.walk(bits):
                raise DamagedError("a deflate block is not rebuilt")
        if abs(8 * size - bits.place) > 7:
            raise DamagedError("a deflate stream does not fill its place")
        self._code_loose_bits(channel, bits, max(8 * size - bits.place, 0))

    def _code_loose_bits(self, channel: Channel, bits: Any, width: int) -> None:
        value = self.counts.number(channel, _PADDING, bits.field(0, width) if bits.parsing else 0)
        if not bits.parsing:
            bits.field(value, width)

    def _code_block(self, channel: Channel, last: bool) -> None:
        block, counts = self.block, self.counts
        block.kind = counts.number(channel, _KIND + self.last_kind, DYNAMIC - block.kind)
        block.kind = self.last_kind = max(DYNAMIC - block.kind, STORED)
        block.final = counts.flag(channel, _FINAL + last, block.final)
        end = len(block.plain) - SLACK
        to_the_end = counts.flag(channel, _TO_THE_END + last, block.stop == end) != 0
        coded = int(block.kind != STORED)
        if not to_the_end:
            block.count = counts.near(channel, _COUNT + coded, block.count, self.last_counts[coded])
            self.last_counts[coded] = block.count
        if coded:
            self.tokens.code(channel, block, to_the_end)
        else:
            block.count = end - block.start if to_the_end else block.count
            block.padding = counts.number(channel, _PADDING, block.padding)
        if block.kind == DYNAMIC:
            self.headers.code(channel, block)
