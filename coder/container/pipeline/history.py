"""The literals of a stream's recent blocks, which later blocks copy from."""

from typing import Any

import numpy as np

from mixcode.container.format.header import Header
from mixcode.container.pipeline.machine import memory_budget

REACH = 1 << 30  # bytes of literals
MAX_KEPT = 1024  # blocks

Key = tuple[int, int]  # a block's offset in its stream, and the checksum of its literals


class History:
    """A writer's, which forgets what does not fit its share of the memory."""

    def __init__(self, memory_limit: int | None) -> None:
        self.blocks: dict[Key, Any] = {}
        self._memory_limit = memory_limit

    def keep(self, header: Header, literals: bytes | memoryview) -> Any:
        reach = self._reach()
        sizes = [len(block) for block in self.blocks.values()]
        while sizes and (len(sizes) >= MAX_KEPT or sum(sizes[1:]) + len(literals) >= reach):
            del self.blocks[next(iter(self.blocks))], sizes[0]
        block = self.blocks[header.offset, header.literal_checksum] = self._stored(literals)
        return block

    def _reach(self) -> int:
        return min(REACH, self._share())

    def _stored(self, literals: bytes | memoryview) -> Any:
        return np.frombuffer(bytes(literals), np.uint8)

    def _share(self) -> int:
        machine = memory_budget() // 2
        return machine if self._memory_limit is None else min(machine, self._memory_limit // 4)


class WholeHistory(History):
    """A reader's, which may forget nothing within reach. Past its share, blocks are `Spooled`."""

    _spool: Any = None

    def _reach(self) -> int:
        return REACH

    def _stored(self, literals: bytes | memoryview) -> Any:
        held = sum(len(block) for block in self.blocks.values() if isinstance(block, np.ndarray))
        if held + len(literals) <= self._share():
            return super()._stored(literals)
        from mixcode.container.pipeline.spool import Spool  # slow to import, and seldom needed

        self._spool = self._spool or Spool()
        return self._spool.add(literals)
