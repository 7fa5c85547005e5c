"""Writing a table: its schema, its blocks of rows, and a bare end."""

import builtins
import os
from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import pyarrow as pa

from mixcode.container.buffers import write_all
from mixcode.container.format.header import Header, pack_header
from mixcode.container.naming.coding import DEFAULT_LEVEL, byte_coding
from mixcode.container.pipeline.blocks import encode_block
from mixcode.container.pipeline.limits import whole_number
from mixcode.container.pipeline.progress import Progress
from mixcode.container.pipeline.walk import Block
from mixcode.container.pipeline.workers import Executor, Task, Workers
from mixcode.errors import ArgumentError, ArgumentTypeError
from mixcode.streams.unclosed import Watch
from mixcode.tables.batches import Cutter, Rows, as_stream, leaves_of
from mixcode.tables.blocks import WORKING_SHARE, encode_rows
from mixcode.tables.casts import conformed
from mixcode.tables.frames import is_frame, next_part
from mixcode.tables.schemas import storable


class TableWriter:
    """Make one with `open_table`. After a failure the file stays visibly unfinished."""

    def __init__(
        self,
        target: Any,
        mode: str,
        schema: Any,
        level: int | None,
        threads: int | None,
        executor: Executor | None,
        memory_limit: int | None,
    ) -> None:
        self.closed = True
        if not hasattr(schema, "__arrow_c_schema__"):
            raise ArgumentTypeError(
                "writing needs schema=, such as pyarrow.Schema.from_pandas(frame)"
            )
        leaves_of(schema := schema if isinstance(schema, pa.Schema) else pa.schema(schema))
        self.schema = storable(schema)
        self._level = DEFAULT_LEVEL if level is None else level
        coding = byte_coding(self._level, None).for_block(b"", 0)
        limit = whole_number("memory_limit", memory_limit)
        self._workers: Workers[Block] = Workers(threads, executor, limit)
        self._cutter, self._offset, self._link = Cutter(), 0, 0
        self._rows = 0
        described = self.schema.serialize().to_pybytes()
        coding.label(header := Header(len(described), rows=0))
        first = encode_block(header, described, coding, Progress())

        self._owned = isinstance(target, str | bytes | os.PathLike) and not hasattr(target, "write")
        if not (self._owned or hasattr(target, "write")):
            raise ArgumentTypeError(
                f"a path or a binary file is needed, not {type(target).__name__}"
            )
        self._file = builtins.open(target, mode + "b") if self._owned else target  # noqa: SIM115
        self.closed, self._watch = False, Watch(self, self._file)
        self._put([first])

    def write(self, table: Any) -> None:
        """Add the rows of a batch, a table, a DataFrame or any Arrow stream."""
        if self.closed:
            raise ArgumentError("the table's file is closed")
        table = next_part(table, self.schema, self._rows) if is_frame(table) else table
        started = False
        try:
            for batch in as_stream(table)[1]:
                batch, started = conformed(batch, self.schema), True
                self._rows += batch.num_rows
                for rows, size in self._cutter.add(batch):
                    self._start(rows, size, False)
        except BaseException:
            if started:  # some of its rows may be in the file
                self._release()
            raise

    write_batch = write_table = write

    def close(self) -> None:
        if not self.closed:
            try:
                self._start(*self._cutter.take(), True)
                self._put(self._workers.add(Task(_end, 0, True, True)))
                if hasattr(self._file, "flush"):
                    self._file.flush()
            finally:
                self._release()

    before_exit = close

    def _start(self, rows: Rows | None, size: int, final: bool) -> None:
        if rows:
            run = partial(encode_rows, *rows, self._level)
            self._put(self._workers.add(Task(run, (WORKING_SHARE + 2) * size, final)))

    def _put(self, blocks: Iterable[Block]) -> None:
        for header, payload in blocks:
            header.offset, header.link = self._offset, self._link
            self._offset, self._link = header.offset + header.size, header.next_link
            write_all(self._file, pack_header(header))
            write_all(self._file, payload)

    def _release(self) -> None:
        self.closed = True
        self._watch.end()
        self._workers.close()
        if self._owned:
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type | None, *details: Any) -> None:
        self.close() if error is None else self._release()

    def __del__(self) -> None:
        if not self.closed:
            self._watch.finalize(self.close)


def _end() -> Block:
    return Header(0, last=True, rows=0), b""
