"""`mixcode.open`: compressed files that read and write like ordinary ones."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, AnyStr, BinaryIO

from mixcode.container.buffers import as_bytes, binary_file
from mixcode.container.naming.coding import byte_coding
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.workers import Executor
from mixcode.errors import ArgumentError
from mixcode.streams.appending import hold, prepare_append
from mixcode.streams.incremental import GuardedWriter
from mixcode.streams.seeking import RawReader
from mixcode.streams.unclosed import Watch

_BUFFER_SIZE = 1 << 16


class MixcodeFile(io.BufferedIOBase):
    """A compressed file in binary mode. Make one with `open`."""

    _finish: Callable[[], None]  # a subclass's part of `close`

    def __init__(self, file: BinaryIO, owned: bool) -> None:
        self._file, self._owned = file, owned

    @property
    def name(self) -> Any:
        return self._file.name

    def fileno(self) -> int:
        self._check_open()
        return self._file.fileno()

    def close(self) -> None:
        if not self.closed:
            with ExitStack() as stack:
                stack.callback(super().close)
                if self._owned:
                    stack.callback(self._file.close)
                self._finish()

    def _check_open(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file")


class _ReadingFile(MixcodeFile):
    mode = "rb"

    def __init__(self, file: BinaryIO, owned: bool, reader: Reader) -> None:
        super().__init__(file, owned)
        self._raw = RawReader(file, reader)
        self._buffer = io.BufferedReader(self._raw, _BUFFER_SIZE)
        self._finish = self._buffer.close
        for name in "read1", "readline", "peek", "seek":
            setattr(self, name, getattr(self._buffer, name))

    def readable(self) -> bool:
        self._check_open()
        return True

    def seekable(self) -> bool:
        self._check_open()
        return self._buffer.seekable()

    def read(self, size: int | None = -1, /) -> bytes:
        return self.up_to_a_cut(self._buffer.read, size)

    def up_to_a_cut(self, read: Callable[[Any], AnyStr], size: int | None) -> AnyStr:
        """A read of some size gives what a truncated file still has, and the next one raises."""
        self._raw.ends_at_a_cut = size is not None and size > 0
        try:
            data = read(size)
        finally:
            self._raw.ends_at_a_cut = False
        return data or read(size)

    def tell(self) -> int:
        self._check_open()
        return self._buffer.tell()


class _TextReader(io.TextIOWrapper):
    def read(self, size: int | None = -1, /) -> str:
        binary: Any = self.buffer
        return str(binary.up_to_a_cut(super().read, size))


class _WritingFile(MixcodeFile):
    mode = "wb"

    def __init__(self, file: BinaryIO, owned: bool, writer: GuardedWriter) -> None:
        super().__init__(file, owned)
        self.ending = False  # a flush now would only cost a block
        self.inheriting = False  # what is written is from before a fork
        self._writer, self._place, self._exited = writer, 0, False
        self._watch = Watch(self, file)
        writer.blocks.sink = self._watch.put

    def writable(self) -> bool:
        self._check_open()
        return True

    def write(self, data: Any, /) -> int:
        view = as_bytes(data)
        if self._watch.idle:
            if self.inheriting:
                self._writer.waiting += view
                self._place += len(view)
                return len(view)
            if sys.is_finalizing() and self._watch.is_inherited():
                return len(view)  # a wrapper empties its copy of the parent's buffer
            self._watch.idle = False
        with self._writer.lock:
            if self._exited:
                self._write_stream(view)
            else:
                self._writer.guard(self._writer.write, view)
            self._place += len(view)
        return len(view)

    def tell(self) -> int:
        self._check_open()
        return self._place

    def flush(self) -> None:
        """Make all that was written decodable, at the cost of some bytes."""
        self._check_open()
        if not (self.ending or self._exited or self._watch.is_inherited()):
            self._writer.guard(self._writer.flush)
            self._watch.flush()

    def before_exit(self) -> None:
        """End the stream while that is possible, but stay open for other exit handlers."""
        with self._writer.lock:
            if not self.closed and not self._writer.refusal:
                self._end_stream()
                self._exited = True

    def _write_stream(self, data: bytes | memoryview) -> None:
        """Write a whole stream of stored blocks, since Python may stop at any moment."""
        self._check_open()
        self._exited = False  # for good, if this fails
        self._writer.blocks.restart_stored()
        self._writer.write(data)
        self._writer.finish()
        self._watch.flush()
        self._exited = True

    def _finish(self) -> None:
        self._watch.end()
        if self._watch.is_inherited():
            self._writer.refusal = "the stream has ended"
        if sys.is_finalizing():  # too late to import or compile
            self._writer.blocks.coding = None
        self._end_stream()

    def _end_stream(self) -> None:
        self.ending = True
        if not self._writer.refusal:  # after a failure the stream stays visibly unfinished
            self._writer.guard(self._writer.finish, ends=True)
            self._watch.flush()

    def __del__(self) -> None:
        self._watch.finalize(super().__del__)


class _TextWriter(io.TextIOWrapper):
    def __init__(self, binary: Any, *options: Any) -> None:
        self._watch = Watch(self, binary)
        super().__init__(binary, *options)

    def close(self) -> None:
        self._watch.end()
        if isinstance(self.buffer, _WritingFile):
            self.buffer.ending = True
        super().close()

    def detach(self) -> Any:
        self._watch.end()
        return super().detach()

    def before_exit(self) -> None:
        if isinstance(self.buffer, _WritingFile) and not self.closed:
            self.buffer.ending = True
            self.reconfigure(write_through=True)  # which also hands over the text that waits

    def after_fork(self) -> None:
        """The text that waits is the parent's, and must not pass for the child's own write."""
        if isinstance(binary := self.buffer, _WritingFile) and not self.closed:
            ending, binary.inheriting = binary.ending, True
            self.before_exit()
            binary.ending, binary.inheriting = ending, False

    def __del__(self) -> None:
        self._watch.finalize(super().__del__)


def open(
    filename: Any,
    mode: str = "rb",
    *,
    level: int | None = None,
    model: Any = None,
    given: Any = None,
    independent: bool = False,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
    max_output: int | None = None,
) -> Any:
    """Open a path or a binary file object, as `lzma.open` does.

    The mode is "r", "w", "x" or "a", with "b" (the default) or "t". The other options are those
    of `compress` and `decompress`. A file object that was passed in is not closed.
    """
    kind = mode.replace("t", "", 1) if "t" in mode else mode.replace("b", "", 1)
    if kind not in ("r", "w", "x", "a"):
        raise ArgumentError(f"invalid mode: {mode!r}")
    if "t" not in mode and (encoding, errors, newline) != (None, None, None):
        raise ArgumentError("encoding, errors and newline need a text mode, such as 'rt'")
    if kind == "r" and level is not None:
        raise ArgumentError("a level is for writing; a file knows how to read itself")
    # Every option is checked first, since opening may empty the file.
    if "t" in mode:
        encoding = io.text_encoding(encoding)
        io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)
    binary: MixcodeFile
    with ExitStack() as on_failure:
        if kind == "r":
            reader = Reader(model, threads, executor, memory_limit, max_output, given)
            file = binary_file(filename, kind, on_failure)
            binary = _ReadingFile(file, file is not filename, reader)
        else:
            coding = byte_coding(level, model, independent, given)
            name = getattr(filename, "name", None) if hasattr(filename, "write") else filename
            if coding.given and isinstance(name, str | bytes | int | os.PathLike):
                coding.given.check_distinct(name)
            writer = GuardedWriter(lambda _: None, coding, threads, executor, memory_limit)
            file = binary_file(filename, kind, on_failure)
            held = file is not filename and hold(file)
            if kind == "a":
                prepare_append(file, Reader(model, given=coding.given), held)
            binary = _WritingFile(file, file is not filename, writer)
        on_failure.pop_all()
    if "t" not in mode:
        return binary
    return (_TextReader if kind == "r" else _TextWriter)(binary, encoding, errors, newline)


def register_fsspec() -> None:
    """Teach fsspec the compression "mixcode" and the suffix `.mix`."""
    from fsspec.compression import register_compression

    register_compression("mixcode", open, "mix", force=True)
