"""The default model for files: bytes, or arrays where the file is a .npy or PCM WAV file.

Planning and the array model are imported only when needed, to keep start-up short.
"""

import copy
from typing import Any

import numpy as np

from mixcode import Channel
from mixcode.models.bytes import ByteModel
from mixcode.models.bytes.planning.levels import DEFAULT_LEVEL
from mixcode.models.file.v1.block import code_block
from mixcode.models.file.v1.embedded import Bytes, EmbeddedArray


class FileModel:
    """Sends where a block holds arrays, codes those with `ArrayModel` and the rest with
    `ByteModel`. The level only steers the encoder's `ByteModel`."""

    dtype = np.uint8
    alphabet = 256

    def __init__(self, level: int = DEFAULT_LEVEL) -> None:
        self._bytes = ByteModel(level)
        self.level, self.block_size = self._bytes.level, self._bytes.block_size
        self._head: bytes | None = None  # of the stream, unless the block is all of it
        self._offset = 0

    def settings(self) -> dict[str, Any]:
        return {}

    def for_block(self, head: bytes, offset: int) -> "FileModel":
        from mixcode.models.file.planning.headers import find_array

        model = copy.copy(self)
        model._head, model._offset = head if find_array(head) else b"", offset
        return model

    def memory(self, count: int) -> int:
        if self._head == b"":
            return self._bytes.memory(count)
        from mixcode.models.arrays.v1.code import ArrayCode

        return max(self._bytes.memory(count), ArrayCode.memory(count) + 2 * count)

    def code(self, channel: Channel, symbols: Bytes) -> None:
        arrays: list[EmbeddedArray] = []
        array_planner = None
        if not channel.reading:
            from mixcode.models.file.planning.choice import choose_arrays

            arrays = choose_arrays(symbols, self._head, self._offset, self._bytes)
        if arrays:
            from mixcode.models.arrays.planning.planner import SurveyPlanner

            array_planner = SurveyPlanner()
        code_block(channel, symbols, arrays, self._bytes.plan_part, array_planner)

    def __repr__(self) -> str:
        return f"FileModel({self.level})"
