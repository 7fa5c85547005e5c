"""Reading streams: blocks are decoded side by side, and come out checked and in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from mixcode.container.format.header import Header
from mixcode.container.format.wire import Source, is_seekable
from mixcode.container.given import as_reference, check_reference
from mixcode.container.naming.coding import as_model
from mixcode.container.naming.resolving import Run
from mixcode.container.pipeline.blocks import Decoding, decode_block
from mixcode.container.pipeline.history import MAX_ANCESTORS, History, Key
from mixcode.container.pipeline.limits import Limits, memory_need
from mixcode.container.pipeline.progress import Progress
from mixcode.container.pipeline.walk import Block, Walk
from mixcode.container.pipeline.workers import Executor, Task, Workers, checked_threads
from mixcode.errors import ArgumentError

_SMALL_BLOCK = 1 << 12  # decodes in less time than it takes to start threads


class Reader:
    """A reader's options, and the decoding of one file's blocks under them."""

    def __init__(
        self,
        model: Any = None,
        threads: int | None = None,
        executor: Executor | None = None,
        memory_limit: int | None = None,
        max_output: int | None = None,
        given: Any = None,
    ) -> None:
        self.model = None if model is None else as_model(model)
        self.limits = Limits(memory_limit, max_output)
        self.progress = Progress()
        self.given, self._threads = as_reference(given), checked_threads(threads, executor)
        self._executor = None if self.given else executor  # which would copy it for each block
        self.shares_memory = self._executor is None  # with those who decode
        self.history, self._run = History(self.limits.given_memory, whole=True), Run()
        # Set by a caller who skips blocks. It gives the block at a place, or the whole of its run.
        self.revisit: Callable[[int], Iterable[Block]] | None = None

    def workers(self) -> Workers[Any]:
        return Workers(self._threads, self._executor, self.limits.given_memory)

    def task(
        self,
        header: Header,
        payload: bytes | memoryview,
        final: bool = False,
        into: Any = None,
        run: Run | None = None,
    ) -> Task[bytes]:
        """It gives the block's literals."""
        _check_not_table(header)
        check_reference(header, self.given)
        payload = payload if self.shares_memory else bytes(payload)
        run = None if header.carried is None else run or self._run
        decoding = Decoding(self.model, self.limits.memory, self.progress, self.given)
        decode = partial(decode_block, header, payload, decoding, into, run)
        final = final or header.size < _SMALL_BLOCK or run is not None
        return Task(decode, memory_need(header), final, local=run is not None)

    def decoded(self, blocks: Iterable[Block], live: bool = False) -> Iterator[Block]:
        """Each header with its original bytes. With `live`, never wait for more input where the
        writer may have paused."""
        for header, payload, literals in self._literals(blocks, live, self._run):
            data = self._restored(header, payload, literals) if header.copying else literals
            self.pass_over(header, data if header.whole else literals)
            yield header, data

    def decode(self, blocks: Iterable[Block], live: bool = False) -> Iterator[bytes]:
        return (data for _, data in self.decoded(blocks, live))

    def read(self, source: Source) -> Iterator[bytes]:
        """The original bytes of every stream in `source`, a block at a time."""
        return self.decode(only_bytes(Walk().blocks(source, self.limits)), not is_seekable(source))

    def read_announced(self, source: Source) -> Iterator[bytes | Header]:
        """The same for bytes and arrays alike, with each array's first header before its bytes."""
        blocks = Walk().blocks(source, self.limits)
        for header, data in self.decoded(blocks, not is_seekable(source)):
            if header.layout and not header.offset:
                yield header
            yield data

    def pass_over(self, header: Header, kept: bytes) -> None:
        if header.last:
            self.history.blocks.clear()
        elif header.kept:
            self.history.keep(header, kept)

    def _literals(
        self, blocks: Iterable[Block], live: bool, run: Run
    ) -> Iterator[tuple[Header, bytes, bytes]]:
        waiting: deque[Block] = deque()

        def tasks() -> Iterator[Task[bytes]]:
            for header, payload in blocks:
                waiting.append((header, payload))
                yield self.task(header, payload, live and (header.last or header.flushed), run=run)

        for literals in self.workers().map(tasks()):
            yield *waiting.popleft(), literals

    def _restored(self, header: Header, payload: bytes, literals: bytes, depth: int = 0) -> bytes:
        from mixcode.container.pipeline.far import read_copy_list  # most files start sooner without

        copies, kept = read_copy_list(header, payload), self.history.blocks
        found = {key: kept[key] for key in copies.sources if key in kept}
        missing = sorted(set(copies.sources) - found.keys())
        blocks = self._revisited(header, missing if depth <= MAX_ANCESTORS else [])
        for earlier, its_payload, data in self._literals(blocks, False, Run()):
            if earlier.key in missing:
                if earlier.whole and earlier.copying:
                    data = self._restored(earlier, its_payload, data, depth + 1)
                found[earlier.key] = self.history.keep(earlier, data)
        if found.keys() != set(copies.sources):
            raise header.damage("copies from a block that is missing")
        return copies.restore(header, literals, found)

    def _revisited(self, header: Header, keys: list[Key]) -> Iterator[Block]:
        reached = 0
        for offset, _ in keys:
            place = header.start - header.offset + offset
            for block in self.revisit(place) if self.revisit and place >= reached else ():
                reached = block[0].start + block[0].size
                yield block


def only_bytes(blocks: Iterable[Block]) -> Iterator[Block]:
    for header, payload in blocks:
        check_bytes(header)
        yield header, payload


def _check_not_table(header: Header) -> None:
    if header.rows is not None:
        raise ArgumentError("the file holds a table: read it with mixcode.decompress_table")


def check_bytes(header: Header) -> None:
    _check_not_table(header)
    if header.layout:
        raise ArgumentError("the file holds an array: read it with mixcode.decompress_array")
