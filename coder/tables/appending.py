"""Adding a table to a file, whole or not at all. It starts with a byte at which readers stop. That
is put right once all the rest is on the disk."""

import io
import os
from contextlib import ExitStack, suppress
from typing import Any

from mixcode.container.buffers import binary_file, write_all
from mixcode.container.format import wire
from mixcode.container.format.header import MAGIC
from mixcode.container.naming.coding import byte_coding
from mixcode.container.pipeline.limits import Limits
from mixcode.container.pipeline.walk import PENDING
from mixcode.container.pipeline.workers import Workers
from mixcode.errors import ArgumentError
from mixcode.streams.appending import hold
from mixcode.tables.files import TableFile, check_pending, naming
from mixcode.tables.frames import has_labels, unlabelled
from mixcode.tables.schemas import storable
from mixcode.tables.writing import TableWriter


class TableAppender(TableWriter):
    saves_rows, in_set = False, True

    def __init__(self, target: Any, schema: Any, level: int | None, workers: Workers[Any]) -> None:
        byte_coding(level, None)  # a wrong level must leave no empty file
        given = unlabelled(storable(schema))
        with ExitStack() as opened, naming(lambda: "cannot append"):
            tail = _Tail(binary_file(target, "r+", opened, opener=_creating, buffering=0))
            opened.callback(tail.leave)
            stored, rows = tail.survey(Limits(workers.memory_limit))
            if stored is None:  # an empty table comes first, so that the file reads meanwhile
                TableWriter(tail, "w", stored := given, level, workers).close()
            if (stored.names, stored.types) != (given.names, given.types):
                raise ArgumentError(f"the file has another schema:\n{stored.remove_metadata()}")
            if has_labels(stored):
                raise ArgumentError("its pandas index would be lost: save it with preserve_index")
            super().__init__(tail, "w", stored, level, workers)
            self.schema, self._rows = stored.with_metadata(given.metadata or {}), rows
            self._opened = opened.pop_all()


def _creating(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o666)


class _Tail:
    """The end of a file. What is written there counts once it is flushed."""

    def __init__(self, file: Any) -> None:
        if not (wire.is_seekable(file) and file.readable()) or "a" in getattr(file, "mode", ""):
            raise ArgumentError("this needs a path, or a file that was opened with 'r+b'")
        if not hold(file):
            raise ArgumentError("another writer still has the file open")
        self._file, self._process = file, os.getpid()
        self._start = self._end = 0  # of what is pending

    def survey(self, limits: Limits) -> tuple[Any, int]:
        """The first schema, if there is one, and all rows. What a crash has left is dropped."""
        file, blocks = self._file, []
        file.seek(0)
        start, _ = file.read(len(MAGIC)), file.seek(0)
        if (PENDING + MAGIC[1:]).startswith(start):
            check_pending(file, 1 << 63)
        elif blocks := list(TableFile(file, limits, {}).blocks()):
            self._start = self._end = blocks[-1].position + blocks[-1].header.payload_size
        file.truncate(self._end)
        return blocks[0].schema if blocks else None, sum(each.header.rows or 0 for each in blocks)

    def write(self, data: bytes) -> None:
        self._process = os.getpid()
        if self._file.seek(0, os.SEEK_END) != self._end:  # some file systems have no locks
            raise ArgumentError("cannot append: another writer has changed the file")
        try:
            if self._end == self._start:
                self._sync(PENDING)
            write_all(self._file, data[self._end == self._start :])
        finally:
            self._end = self._file.tell()

    def flush(self) -> None:
        self._sync(b"")
        self._file.seek(self._start)
        self._start = self._end
        self._sync(MAGIC[:1])

    def _sync(self, mark: bytes) -> None:
        write_all(self._file, mark)
        self._file.flush()
        with suppress(io.UnsupportedOperation):  # it is in memory
            os.fsync(self._file.fileno())

    def leave(self) -> None:
        """Drop what is pending. Closing would not release a lock that a forked child shares."""
        if self._process == os.getpid() and self._file.seek(0, os.SEEK_END) == self._end:
            self._file.truncate(self._start)
            hold(self._file, release=True)
