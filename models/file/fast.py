"""The model behind level 0."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from mixcode import Channel
from mixcode.models.bytes.model import ByteModel
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.fast_bytes.v1.code import code_fast_bytes, memory
from mixcode.models.fast_bytes.v2.code import code_any_way
from mixcode.models.file.model import FileModel

_WORTH_TABLES = 1 << 18  # bytes in a flush, below which learning along is much shorter


class _FastBytes(NamedTuple):
    version: int

    def for_flush(self, size: int) -> Any:
        return None if size >= _WORTH_TABLES else ByteModel(1).for_flush(size)

    def memory(self, count: int) -> int:
        return memory(count)

    def code(self, channel: Channel, data: Bytes) -> None:
        planner: Any = None
        if not channel.reading:
            from mixcode.models.fast_bytes.planning.planner import FastBytePlanner, WayPlanner

            planner = WayPlanner() if self.version > 1 else FastBytePlanner()
        code_fast_bytes(channel, data, planner, code_any_way if self.version > 1 else None)


class FastFileModel(FileModel):
    """As `FileModel`, with two-part codes for both the arrays and the other bytes."""

    closest_edits = 32  # bytes apart in a far repeat, on average; each is slow to read
    _bytes = _FastBytes(2)

    def __init__(self) -> None:
        self.level, self.block_size = 0, 1 << 24

    def planning_memory(self, count: int) -> int:
        return 3 * memory(count)  # the suffixes, and the rANS coder's records

    def _code_array(self, channel: Channel, values: NDArray[Any]) -> None:
        from mixcode.models.fast_arrays.model import FastArrayModelV1

        FastArrayModelV1().code(channel, values)


class FastFileModelV1(FastFileModel):
    version = 1
    _bytes = _FastBytes(1)
