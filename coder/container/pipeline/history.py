"""A stream's recent blocks, whole or as their literals, which later blocks copy from."""

from typing import Any

import numpy as np

from mixcode.container.format.header import Header
from mixcode.runtime.machine import memory_budget

REACH = 1 << 30  # bytes that are kept
MAX_KEPT = 1024  # blocks
MAX_ANCESTORS = 64  # blocks that must be decoded to restore one that is kept whole

Key = tuple[int, int]


class History:
    """A writer's forgets what does not fit its share of the memory. A reader's is `whole`: it may
    forget nothing within reach, so past its share, blocks are `Spooled`."""

    def __init__(self, memory_limit: int | None, whole: bool = False) -> None:
        self.blocks: dict[Key, Any] = {}
        self._memory_limit, self._whole = memory_limit, whole
        self._spool: Any = None

    def keep(self, header: Header, literals: bytes | memoryview) -> Any:
        machine = memory_budget() // 2
        share = machine if self._memory_limit is None else min(machine, self._memory_limit // 4)
        reach = REACH if self._whole else min(REACH, share)
        sizes = [len(block) for block in self.blocks.values()]
        while sizes and (len(sizes) >= MAX_KEPT or sum(sizes[1:]) + len(literals) >= reach):
            del self.blocks[next(iter(self.blocks))], sizes[0]
        block = self.blocks[header.key] = self._stored(literals, share)
        return block

    def _stored(self, literals: bytes | memoryview, share: int) -> Any:
        held = (len(block) for block in self.blocks.values() if isinstance(block, np.ndarray))
        if not self._whole or sum(held) + len(literals) <= share:
            return np.frombuffer(bytes(literals), np.uint8)
        from mixcode.container.pipeline.spool import Spool  # slow to import, and seldom needed

        self._spool = self._spool or Spool()
        return self._spool.add(literals)
