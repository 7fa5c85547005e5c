"""The model behind levels 1 to 9."""

from typing import Any

from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.bytes import ByteModel
from mixcode.models.bytes.planning.levels import DEFAULT_LEVEL
from mixcode.models.file.base import FileCode
from mixcode.models.file.v1.embedded import Bytes


class FileModel(FileCode):
    """Sends where a block holds arrays, codes those with `ArrayModel` and the rest with
    `ByteModel`, each in version 1. The level only steers the encoder's `ByteModel`."""

    def __init__(self, level: int = DEFAULT_LEVEL) -> None:
        self._bytes = ByteModel(level)
        self.level, self.block_size = self._bytes.level, self._bytes.block_size

    def for_flush(self, size: int) -> Any:
        return None if self._head else self._bytes.for_flush(size)

    def memory(self, count: int) -> int:
        if self._head == b"":
            return self._bytes.memory(count)
        from mixcode.models.arrays.v1.code import ArrayCode

        return max(self._bytes.memory(count), ArrayCode.memory(count) + 2 * count)

    def _code_array(self, channel: Channel, values: NDArray[Any]) -> None:
        from mixcode.models.arrays.v1.code import ArrayCode

        if channel.reading:
            ArrayCode(None).code(channel, values)
        else:
            from mixcode.models.arrays.planning.planner import SurveyPlanner

            ArrayCode(SurveyPlanner()).code(channel, values)

    def _code_bytes(self, channel: Channel, data: Bytes) -> None:
        self._bytes.code(channel, data)

    def __repr__(self) -> str:
        return f"FileModel({self.level})"
