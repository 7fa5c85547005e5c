"""Reading streams: blocks are decoded side by side, and come out checked and in order."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from mixcode.container.format.header import Header
from mixcode.container.format.wire import Source, is_seekable
from mixcode.container.naming.coding import as_model
from mixcode.container.pipeline.blocks import decode_block
from mixcode.container.pipeline.limits import Limits, memory_need
from mixcode.container.pipeline.progress import Progress
from mixcode.container.pipeline.walk import Block, Walk
from mixcode.container.pipeline.workers import Executor, Task, Workers, checked_threads
from mixcode.errors import ArgumentError

_SMALL_BLOCK = 1 << 12  # decodes in less time than it takes to start threads


class Reader:
    """A reader's options, and the decoding of blocks under them."""

    def __init__(
        self,
        model: Any = None,
        threads: int | None = None,
        executor: Executor | None = None,
        memory_limit: int | None = None,
        max_output: int | None = None,
    ) -> None:
        self.model = None if model is None else as_model(model)
        self.limits = Limits(memory_limit, max_output)
        self.progress = Progress()
        self._threads, self._executor = checked_threads(threads, executor), executor
        self.shares_memory = executor is None  # with those who decode

    def workers(self) -> Workers[Any]:
        return Workers(self._threads, self._executor, self.limits.given_memory)

    def task(
        self, header: Header, payload: bytes | memoryview, final: bool = False, into: Any = None
    ) -> Task[bytes]:
        payload = payload if self.shares_memory else bytes(payload)
        run = partial(
            decode_block, header, payload, self.model, self.limits.memory, self.progress, into
        )
        return Task(run, memory_need(header), final or header.size < _SMALL_BLOCK)

    def decode(self, blocks: Iterable[Block], live: bool = False) -> Iterator[bytes]:
        """With `live`, never wait for more input where the writer may have paused."""
        return self.workers().map(
            self.task(header, payload, live and (header.last or header.flushed))
            for header, payload in blocks
        )

    def read(self, source: Source, arrays: bool = False) -> Iterator[bytes]:
        """The original bytes of every stream in `source`, a block at a time."""
        blocks = Walk().blocks(source, self.limits)
        return self.decode(blocks if arrays else only_bytes(blocks), not is_seekable(source))

    def read_announced(self, source: Source) -> Iterator[bytes | Header]:
        """The same for bytes and arrays alike, with each array's first header before its bytes."""
        headers: deque[Header] = deque()

        def blocks() -> Iterator[Block]:
            for block in Walk().blocks(source, self.limits):
                headers.append(block[0])
                yield block

        for data in self.decode(blocks(), not is_seekable(source)):
            header = headers.popleft()
            if header.layout and not header.offset:
                yield header
            yield data


def only_bytes(blocks: Iterable[Block]) -> Iterator[Block]:
    for header, payload in blocks:
        check_bytes(header)
        yield header, payload


def check_bytes(header: Header) -> None:
    if header.layout:
        raise ArgumentError("the file holds an array: read it with mixcode.decompress_array")
