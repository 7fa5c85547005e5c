"""What the models behind the levels share: finding the arrays of a .npy or PCM WAV file."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.file.v1.block import code_block
from mixcode.models.file.v1.embedded import Bytes, EmbeddedArray


class FileCode:
    """Planning and the array models are imported only when needed, to keep start-up short."""

    dtype = np.uint8
    alphabet = 256
    block_size = 1 << 24
    shortest_copy = 512
    _head: bytes | None = None  # of the stream, unless the block is all of it
    _offset = 0

    def settings(self) -> dict[str, Any]:
        return {}

    def for_block(self, head: bytes, offset: int) -> Self:
        from mixcode.models.file.planning.headers import find_array

        array, model = find_array(head), copy.copy(self)
        model._head, model._offset = head if array and offset < array.stop else b"", offset
        if model._head:  # what a copy leaves is no array
            model.shortest_copy = self.block_size // 2
        return model

    def code(self, channel: Channel, symbols: Bytes) -> None:
        arrays: list[EmbeddedArray] = []
        if not channel.reading:
            from mixcode.models.file.planning.choice import choose_arrays

            codes = self._code_array, self._code_bytes
            arrays = choose_arrays(symbols, self._head, self._offset, *codes)
        code_block(channel, symbols, arrays, self._code_array, self._code_bytes)

    def _code_array(self, channel: Channel, values: NDArray[Any]) -> None:
        raise NotImplementedError

    def _code_bytes(self, channel: Channel, data: Bytes) -> None:
        raise NotImplementedError
