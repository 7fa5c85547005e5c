"""The model for files of any kind."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import ArgumentError, Channel
from mixcode.models.bytes.planning.levels import DEFAULT_LEVEL, LEVELS
from mixcode.models.bytes.v1.parts import PartPlan, code_bytes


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
        return LEVELS[self.level].memory(count)

    def code(self, channel: Channel, symbols: NDArray[np.uint8]) -> None:
        code_bytes(channel, symbols, self.plan_part)

    def plan_part(self, data: NDArray[np.uint8]) -> PartPlan:
        from mixcode.models.bytes.planning.cutting import cut  # a reader starts sooner without it

        return cut(data, LEVELS[self.level])

    def __repr__(self) -> str:
        return f"ByteModel({self.level})"
