"""The model for files of any kind."""

from typing import Any

import numpy as np

from mixcode import ArgumentError, Channel
from mixcode.models.bytes.planning.levels import DEFAULT_LEVEL, LEAST_EXPECTED, LEVELS
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.bytes.v1.parts import PART_SIZE, PartPlan, Stream, code_bytes


class Levelled:
    """The base of models of bytes whose level only steers the encoder, and so is no setting."""

    dtype = np.uint8
    alphabet = 256
    level: int

    def settings(self) -> dict[str, Any]:
        return {}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.level or ''})"


class ByteModel(Levelled):
    """Context mixing for bytes, from level 1 (fastest) to 9 (smallest).

    The level only steers the encoder: any `ByteModel` decodes any level.
    """

    def __init__(self, level: int = DEFAULT_LEVEL) -> None:
        whole = isinstance(level, int | np.integer) and not isinstance(level, bool)
        if not whole or level not in LEVELS:
            raise ArgumentError(f"the level must be a whole number from 1 to 9, not {level!r}")
        self.level = int(level)
        self.block_size = LEVELS[self.level].block_size

    def memory(self, count: int) -> int:
        return LEVELS[self.level].memory(count)

    def code(self, channel: Channel, symbols: Bytes) -> None:
        code_bytes(channel, symbols, self.plan_part)

    def plan_part(self, data: Bytes) -> PartPlan:
        from mixcode.models.bytes.planning.cutting import cut  # a reader starts sooner without it

        return cut(data, LEVELS[self.level])

    def for_flush(self, size: int) -> "ByteStreamModel":
        return ByteStreamModel(self.level, size)


class ByteStreamModel(Levelled):
    """`ByteModel` for flushed files. Once started, it keeps what it learns from call to call.

    `size` is that of the first call, for `memory`.
    """

    carries_on = True

    def __init__(self, level: int = DEFAULT_LEVEL, size: int = 0) -> None:
        self.level, self._size = ByteModel(level).level, size

    def memory(self, count: int) -> int:
        return LEVELS[self.level].memory(max(2 * count, 2 * self._size, LEAST_EXPECTED)) + PART_SIZE

    def start(self) -> Stream:
        from mixcode.models.bytes.planning.cutting import StreamingPlanner

        return Stream(StreamingPlanner(LEVELS[self.level]))
