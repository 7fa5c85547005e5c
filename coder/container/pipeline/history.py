"""The literals of a stream's recent blocks, which later blocks copy from."""

import mmap

import numpy as np
from numpy.typing import NDArray

from mixcode.container.format.header import Header
from mixcode.container.pipeline.machine import memory_budget

REACH = 1 << 30  # bytes of literals
MOST_KEPT = 1024  # blocks
_WORTH_A_FILE = 1 << 22

Key = tuple[int, int]  # a block's offset in its stream, and the checksum of its literals


class History:
    """What does not fit its share of the memory goes to temporary files that have no name."""

    def __init__(self, memory_limit: int | None) -> None:
        self.blocks: dict[Key, NDArray[np.uint8]] = {}
        self._memory_limit = memory_limit

    def keep(self, header: Header, literals: bytes | memoryview) -> NDArray[np.uint8]:
        sizes = [len(block) for block in self.blocks.values()]
        while sizes and (len(sizes) >= MOST_KEPT or sum(sizes[1:]) + len(literals) >= REACH):
            del self.blocks[next(iter(self.blocks))], sizes[0]
        spills = len(literals) >= _WORTH_A_FILE and self._held() + len(literals) > self._share()
        block = np.frombuffer(_spilled(literals) if spills else bytes(literals), np.uint8)
        self.blocks[header.offset, header.literal_checksum] = block
        return block

    def _held(self) -> int:
        return sum(len(block) for block in self.blocks.values() if isinstance(block.base, bytes))

    def _share(self) -> int:
        machine = memory_budget() // 2
        return machine if self._memory_limit is None else min(machine, self._memory_limit // 4)


def _spilled(data: bytes | memoryview) -> mmap.mmap:
    import tempfile  # slow to import, and seldom needed

    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.flush()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
