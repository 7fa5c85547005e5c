"""The model behind levels 1 to 9."""

from typing import Any

from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.bytes import ByteModel
from mixcode.models.bytes.planning.levels import DEFAULT_LEVEL
from mixcode.models.file.base import FileCode
from mixcode.models.file.v1.embedded import Bytes


class FileModel(FileCode):
    """Unwraps what a block holds, such as deflate streams, pictures and arrays, and codes the
    other bytes with `ByteModel`. The level only steers the encoder."""

    def __init__(self, level: int = DEFAULT_LEVEL) -> None:
        self._bytes = ByteModel(level)
        self.level, self.block_size = self._bytes.level, self._bytes.block_size

    def _flushed(self, size: int) -> Any:
        return self._bytes.for_flush(size)

    def _byte_memory(self, count: int) -> int:
        return self._bytes.memory(count)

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


class FileModelV1(FileModel):
    """It knows only arrays."""

    version = 1
