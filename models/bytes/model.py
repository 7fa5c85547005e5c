"""The model for files of any kind."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, compiled
from mixcode.errors import ArgumentError
from mixcode.models.bytes import pieces
from mixcode.models.bytes.engine.mixer import Mixer
from mixcode.models.bytes.levels import DEFAULT_LEVEL, LEVELS
from mixcode.models.bytes.pieces import COPY, FIRST_PLAN, MOST_PLANS, STORED, Piece
from mixcode.models.bytes.plan import Plan
from mixcode.models.bytes.survey.cutting import cut
from mixcode.models.bytes.survey.kinds import CHUNK
from mixcode.models.bytes.tables import Sizes, Tables
from mixcode.models.bytes.x86 import convert_addresses

LONGEST_BLOCK = 1 << 25  # longer input starts afresh this often, for a match's index has 26 bits
_SLICE = 1 << 18  # bytes coded between chances for Ctrl-C


class ByteModel:
    """Context mixing for bytes, from level 1 (fastest) to 9 (smallest).

    The level only steers the encoder: any `ByteModel` decodes any level.
    """

    dtype = np.uint8
    alphabet = 256

    def __init__(self, level: int = DEFAULT_LEVEL) -> None:
        whole = isinstance(level, int | np.integer) and not isinstance(level, bool)
        if not whole or level not in LEVELS:
            raise ArgumentError(f"the level must be a whole number from 1 to 9, not {level!r}")
        self.level = int(level)
        self.block_size = LEVELS[self.level].block_size

    def settings(self) -> dict[str, Any]:
        return {}

    def memory(self, count: int) -> int:
        count = min(count, LONGEST_BLOCK)
        mixers = min(count // CHUNK + 1, MOST_PLANS)
        return LEVELS[self.level].sizes(count).memory(count, mixers) + 2 * count

    def code(self, channel: Channel, symbols: NDArray[np.uint8]) -> None:
        for start in range(0, len(symbols), LONGEST_BLOCK):
            _Block(channel, symbols[start : start + LONGEST_BLOCK], self.level).code()

    def __repr__(self) -> str:
        return f"ByteModel({self.level})"


class _Block:
    """Sizes and plans are sent when a piece first needs them."""

    def __init__(self, channel: Channel, data: NDArray[np.uint8], level: int) -> None:
        self.channel, self.data = channel, data
        self.tables: Tables | None = None
        self.mixers: dict[int, tuple[Plan, Any]] = {}
        self.pieces: list[Piece] = []
        self.plans, self.sizes = [Plan()] * MOST_PLANS, Sizes()
        if not channel.reading:
            self.pieces, self.plans, self.sizes = cut(data, LEVELS[level])

    def code(self) -> None:
        channel = self.channel
        given, start, distance = iter(self.pieces), 0, 0
        while start < len(self.data):
            outer = channel.label("settings")
            piece = next(given, Piece()).code(channel, start, len(self.data))
            if piece.method >= FIRST_PLAN and piece.method not in self.mixers:
                self._add_mixer(piece.method)
            channel.label(outer)
            if piece.method == STORED:
                pieces.code_stored(channel, self.data[start : piece.stop])
            elif piece.method == COPY:
                pieces.copy(channel, self.data, start, piece.stop, piece.distance)
            else:
                self._mix(*self.mixers[piece.method], start, piece.stop, distance)
            start, distance = piece.stop, piece.distance

    def _add_mixer(self, method: int) -> None:
        if self.tables is None:
            self.sizes = self.sizes.code(self.channel, len(self.data))
        plan = self.plans[method - FIRST_PLAN].code(self.channel)
        self.channel.reserve(self.sizes.memory(len(self.data), len(self.mixers) + 1))
        self.tables = self.tables or Tables(self.sizes, len(self.data))
        self.mixers[method] = plan, compiled(Mixer(plan, self.tables))

    def _mix(self, plan: Plan, mixer: Any, start: int, stop: int, distance: int) -> None:
        assert self.tables is not None
        self.tables.recall(self.data, start, stop)
        if plan.x86 and not self.channel.reading:
            convert_addresses(self.data[start:stop], start, False)
        mixer.resume(start, distance)
        for position in range(start, stop, _SLICE):
            mixer.code(self.channel, self.data, min(position + _SLICE, stop))
        if plan.x86:
            convert_addresses(self.data[start:stop], start, True)
