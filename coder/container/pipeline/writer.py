"""Writing a stream: bytes are cut into blocks, coded side by side and put out in order."""

from collections.abc import Callable, Iterable
from functools import partial

from mixcode.container.format.header import Header, pack_header
from mixcode.container.naming.coding import Coding
from mixcode.container.pipeline.blocks import encode_block, takes_bits
from mixcode.container.pipeline.limits import check_memory, memory_need, whole_number
from mixcode.container.pipeline.progress import Progress
from mixcode.container.pipeline.walk import Block
from mixcode.container.pipeline.workers import Executor, Task, Workers

HEAD_SIZE = 1 << 16  # what a model's `for_block` sees of the start of the stream


class BlockWriter:
    """Takes whole blocks, and gives the stream's bytes to `sink`."""

    def __init__(
        self,
        sink: Callable[[bytes], object],
        coding: Coding,
        threads: int | None = None,
        executor: Executor | None = None,
        memory_limit: int | None = None,
    ) -> None:
        self.coding: Coding | None = coding  # None stores the blocks
        self.progress = Progress()
        self._sink = sink
        self._memory_limit = whole_number("memory_limit", memory_limit)
        self._workers: Workers[Block] = Workers(threads, executor, self._memory_limit)
        self._shares_memory = executor is None
        self._head = b""
        self._offset = self._link = 0

    def add(self, data: bytes | memoryview, header: Header) -> None:
        """Add a block. Its place, model and checksums are filled in here."""
        data = data if self._shares_memory else bytes(data)
        header.offset, header.payload_size = self._offset, len(data)
        self._offset += len(data)
        coding = self.coding if data or not header.offset else None  # a bare end names no model
        try:
            if coding:
                coding = self._for_block(coding, data, header.offset)
                coding.label(header)
            need = memory_need(header)
            if self._memory_limit is not None:
                check_memory(need, self._memory_limit)
            run = partial(encode_block, header, data, coding, self.progress)
            self._put(self._workers.add(Task(run, need, header.last or header.flushed)))
        except BaseException:
            self._workers.close()
            raise

    def restart_stored(self) -> None:
        """After the end of a stream, begin another, whose blocks are stored."""
        self.coding, self._offset, self._link = None, 0, 0

    def _for_block(self, coding: Coding, data: bytes | memoryview, offset: int) -> Coding:
        if not hasattr(type(coding.model), "for_block"):
            return coding
        self._head += data[: HEAD_SIZE - len(self._head)]
        return coding.for_block(self._head, offset)

    def _put(self, blocks: Iterable[Block]) -> None:
        for header, payload in blocks:
            header.link = self._link
            self._link = header.next_link
            packed = pack_header(header)
            self.progress.add(0, len(packed))
            self._sink(packed)
            self._sink(payload)


class ByteWriter:
    """Cuts bytes into blocks at places that do not depend on how they were handed over."""

    def __init__(
        self,
        sink: Callable[[bytes], object],
        coding: Coding,
        threads: int | None = None,
        executor: Executor | None = None,
        memory_limit: int | None = None,
    ) -> None:
        self.blocks = BlockWriter(sink, coding, threads, executor, memory_limit)
        self._bits = takes_bits(coding.model)
        self._block_size = coding.block_size(1 / 8 if self._bits else 1)
        self._waiting = bytearray()

    def write(self, data: bytes | memoryview) -> None:
        # A full block waits for one more byte: until then it may be the last.
        while len(self._waiting) + len(data) > self._block_size:
            room = self._block_size - len(self._waiting)
            data = memoryview(data)
            self._waiting += data[:room]
            data = data[room:]
            self._cut()
        self._waiting += data

    def flush(self) -> None:
        """Make everything that was written decodable."""
        if self._waiting:
            self._cut(flushed=True)

    def finish(self) -> None:
        self._cut(last=True)

    def _cut(self, last: bool = False, flushed: bool = False) -> None:
        data, self._waiting = bytes(self._waiting), bytearray()
        self.blocks.add(data, Header(len(data), last=last, flushed=flushed, bits=self._bits))
