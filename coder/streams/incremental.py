"""`Compressor` and `Decompressor`: one stream, fed a piece at a time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mixcode.container.buffers import as_bytes
from mixcode.container.format.header import Header
from mixcode.container.format.wire import Chain, Cursor, read_up_to
from mixcode.container.naming.coding import byte_coding
from mixcode.container.pipeline.reader import Reader, check_bytes
from mixcode.container.pipeline.walk import Block, Walk
from mixcode.container.pipeline.workers import Executor
from mixcode.container.pipeline.writer import ByteWriter
from mixcode.errors import ArgumentError, MixcodeError, TruncatedError


class StreamEndedError(MixcodeError, EOFError):
    """A `Decompressor` was fed after the end of its stream."""


class GuardedWriter(ByteWriter):
    """A writer for one thread at a time, which never goes on after a failure. A failure may lose a
    block, and a stream that ended properly would hide that."""

    def __init__(self, sink: Callable[[bytes], object], *options: Any) -> None:
        super().__init__(sink, *options)
        self.lock, self.refusal = threading.RLock(), ""

    def guard(self, action: Callable[..., None], *arguments: Any, ends: bool = False) -> None:
        with self.lock:
            if self.refusal:
                raise ArgumentError(self.refusal)
            self.refusal = "the stream cannot go on after an earlier error"
            action(*arguments)
            self.refusal = "the stream has ended" if ends else ""


class Compressor:
    """Compresses a piece at a time, to the same bytes as `compress` with the same options."""

    def __init__(
        self,
        level: int | None = None,
        model: Any = None,
        *,
        given: Any = None,
        independent: bool = False,
        threads: int | None = None,
        executor: Executor | None = None,
        memory_limit: int | None = None,
    ) -> None:
        self._output: list[bytes] = []
        coding = byte_coding(level, model, independent, given)
        self._writer = GuardedWriter(self._output.append, coding, threads, executor, memory_limit)

    def compress(self, data: Any) -> bytes:
        """Take more data, and return whatever output is ready, which is often none."""
        with self._writer.lock:
            self._writer.guard(self._writer.write, as_bytes(data))
            return self._take() if self._output else b""

    def flush(self, end: bool = True) -> bytes:
        """Return the rest of the stream; with `end=False`, enough to decode all data so far."""
        with self._writer.lock:
            self._writer.guard(self._writer.finish if end else self._writer.flush, ends=end)
            return self._take()

    def _take(self) -> bytes:
        output = b"".join(self._output)
        self._output.clear()
        return output


class Decompressor:
    """Decompresses one stream a piece at a time. What follows it is left in `unused_data`."""

    def __init__(
        self,
        model: Any = None,
        *,
        given: Any = None,
        threads: int | None = None,
        executor: Executor | None = None,
        memory_limit: int | None = None,
        max_output: int | None = None,
    ) -> None:
        self.eof, self.needs_input, self.unused_data = False, True, b""
        self._reader = Reader(model, threads, executor, memory_limit, max_output, given)
        self._lock = threading.Lock()
        self._failure: BaseException | None = None
        self._input, self._walk, self._ended = bytearray(), Walk(), False
        self._header: Header | None = None  # whose payload is still arriving
        self._blocks: list[Block] = []  # complete, and not yet given to the reader
        self._output = Chain(_decoded(self._reader, self._blocks))
        self._owed = 0  # bytes of complete blocks that have not been returned

    def decompress(self, data: Any, max_length: int = -1) -> bytes:
        """Take more input, and return at most `max_length` bytes, or all that can be had."""
        view = as_bytes(data)
        with self._lock:
            if self._failure:
                raise self._failure
            if self.eof:
                raise StreamEndedError("the stream has already ended")
            try:
                self._input += view
                self._take_blocks()
                size = self._owed if max_length < 0 else min(self._owed, max_length)
                output = read_up_to(self._output, size)
            except BaseException as error:
                self._failure = error
                raise
            self._owed -= size
            self.eof = self._ended and not self._owed
            self.needs_input = not self._ended and not self._owed
            self.unused_data = bytes(self._input) if self.eof else b""
            return output

    def _take_blocks(self) -> None:
        while not self._ended and (header := self._header or self._take_header()):
            if len(self._input) < header.payload_size:
                return
            block = header, bytes(self._input[: header.payload_size])
            del self._input[: header.payload_size]
            self._header, self._ended, self._owed = None, header.last, self._owed + header.size
            if header.size:
                self._blocks.append(block)
            else:
                self._reader.task(*block).run()  # gives no bytes, but must still be sound

    def _take_header(self) -> Header | None:
        with suppress(TruncatedError):
            self._header = self._walk.next(Cursor(self._input))
        if header := self._header:
            check_bytes(header)
            self._reader.limits.check(header, header.start)
            del self._input[: header.length]
        return header


def _decoded(reader: Reader, waiting: list[Block]) -> Iterator[bytes]:
    """The blocks that wait together are decoded side by side."""
    while waiting:
        blocks, waiting[:] = waiting.copy(), []
        yield from reader.decode(blocks)
