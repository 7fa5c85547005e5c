"""Writing a table: its schema, its blocks of rows, and a bare end."""

import sys
from collections import deque
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from opcode import opname
from types import FrameType
from typing import Any

import pyarrow as pa

from mixcode.container.buffers import binary_file
from mixcode.container.format.header import Header, pack_header
from mixcode.container.naming.coding import DEFAULT_LEVEL, byte_coding, default_coding
from mixcode.container.pipeline.blocks import encode_block
from mixcode.container.pipeline.progress import Progress
from mixcode.container.pipeline.walk import Block
from mixcode.container.pipeline.workers import Task, Workers
from mixcode.errors import ArgumentError
from mixcode.streams.appending import hold
from mixcode.streams.unclosed import Watch
from mixcode.tables.batches import Cutter, Rows, as_stream
from mixcode.tables.blocks import BYTES_PER_VALUE, WORKING_SHARE, encode_rows
from mixcode.tables.bounds import pack_bounds
from mixcode.tables.casts import conformed
from mixcode.tables.frames import has_labels, in_parts, is_frame, next_part
from mixcode.tables.nesting import is_text
from mixcode.tables.schemas import storable
from mixcode.tables.stacks import stacked_flats, stacks_of

# With fewer values to a leaf, a block's bounds would cost more bytes or time than they can save.
_FEW, _FEW_ALONE, _FEW_AT_LEVEL_0 = 1 << 8, 1 << 12, 1 << 16
_STORED_SCHEMA = 2048  # bytes
_SHORT = 256  # a block with fewer rows, and no fewer columns, may be stacked


class TableWriter(AbstractContextManager["TableWriter"]):
    """Make one with `open_table`. After a failure the file stays visibly unfinished."""

    saves_rows = True  # whether a failure still writes the rows that wait
    in_set = False  # whether it is known that other tables will be read with this one
    closed, _lost = True, False

    def __init__(
        self, target: Any, mode: str, schema: Any, level: int | None, workers: Workers[Block]
    ) -> None:
        self.schema = storable(schema)
        self._level = DEFAULT_LEVEL if level is None else level
        self._workers, self._opened = workers, ExitStack()
        self._cutter, self._offset, self._link = Cutter(), 0, 0
        self._rows, self._earlier_error = 0, _last_uncaught()
        self._unwritten: deque[Rows] = deque()  # the blocks in flight
        self._torn = False  # whether the file may end within a block
        self._held = [_described(self.schema, self._level)]
        if (file := binary_file(target, mode, self._opened)) is not target:
            hold(file)  # which keeps appenders away
        self._watch, self.closed = Watch(self, file), False
        if not has_labels(self.schema):  # or else the first part decides what the schema says
            self._put([])

    def write(self, table: Any) -> None:
        """Add the rows of a batch, a table, a DataFrame or any Arrow stream."""
        if self.closed:
            raise ArgumentError("the table's file is closed")
        if self._held and not self._rows:
            self._held = [_described(in_parts(self.schema, table), self._level)]
        table = next_part(table, self.schema, self._rows) if is_frame(table) else table
        started = self._watch.idle = False
        try:
            for batch in as_stream(table):
                batch, started = conformed(batch, self.schema), True
                self._rows += batch.num_rows
                for rows in self._cutter.add(batch):
                    self._start(rows, False)
        except BaseException:
            if started:  # some of its rows may be in the file
                self._lost = not self.saves_rows
                self._abandon()
            raise

    write_batch = write_table = write

    def close(self) -> None:
        if self._lost:
            raise ArgumentError("a write failed part of the way, so no rows at all were appended")
        try:
            if self._is_ours():
                self._start(self._cutter.take(), True)
                end = Header(0, last=True, rows=0), b""
                self._put(self._workers.add(Task(lambda: end, 0, final=True, local=True)))
                self._watch.flush()
        finally:
            self._abandon()

    def before_exit(self) -> None:
        self.close() if _last_uncaught() is self._earlier_error else self._abandon()

    def _is_ours(self) -> bool:
        """A forked child leaves the file to its parent, unless it has gone on writing."""
        return not self.closed and not self._watch.is_inherited()

    def _abandon(self) -> None:
        """Write any rows that wait, at the quickest level, and let go of the file."""
        try:
            if self._is_ours() and self.saves_rows and not self._torn:
                self._workers.close()
                with suppress(Exception):  # which would hide the first one
                    blocks = filter(None, [*self._unwritten, self._cutter.take()])
                    self._put(encode_rows(rows.length, rows.flats, 0) for rows in blocks)
        finally:
            self.closed, self._earlier_error = True, None
            self._unwritten.clear()
            self._watch.end()
            self._workers.close()
            self._opened.close()

    def _start(self, rows: Rows | None, final: bool) -> None:
        if rows:
            self._unwritten.append(rows)
            alone = final and self._rows == rows.length and not self.in_set
            few = (_FEW_ALONE if self._level else _FEW_AT_LEVEL_0) if alone else _FEW
            run = partial(_encoded, self.schema, rows, self._level, few)
            self._put(self._workers.add(Task(run, (WORKING_SHARE + 2) * rows.size, final)))

    def _put(self, blocks: Iterable[Block]) -> None:
        if self._held:
            self._put([self._held.pop()])
        for header, payload in blocks:
            self._torn = True
            header.offset, header.link = self._offset, self._link
            self._offset, self._link = header.offset + header.size, header.next_link
            self._watch.put(pack_header(header))
            self._watch.put(payload)
            if self._unwritten and header.offset:  # the schema is not among them
                self._unwritten.popleft()
            self._torn = False

    def __exit__(self, error: type | None, *details: Any) -> None:
        self.close() if error is None else self._abandon()

    def __del__(self) -> None:
        if not self.closed:
            failed = _drops_exception(sys._getframe().f_back)
            self._watch.finalize(self._abandon if failed else self.before_exit)


def write_whole(
    file: Any, table: Any, level: int | None, workers: Workers[Block], in_set: bool = False
) -> None:
    """For a file that is thrown away after a failure."""
    stream = as_stream(table)
    with TableWriter(file, "w", stream.schema, level, workers) as writer:
        writer.saves_rows, writer.in_set = False, in_set
        # Nothing refills a table meanwhile, but an executor would pickle all that a slice is of.
        writer._cutter.borrows = isinstance(table, pa.Table) and workers.shares_memory
        writer.write(stream)


def _encoded(schema: Any, rows: Rows, level: int, few: int) -> Block:
    """With bounds, unless it has only `few` values to a leaf."""
    length, flats, size = rows
    if size >= few * BYTES_PER_VALUE * len(flats):
        flats = [flat.dictionary_encode() if is_text(flat.type) else flat for flat in flats]
        bounds = (pack_bounds(s.type, [flats[n] for n in s.leaves]) for s in stacks_of(schema))
        return encode_rows(length, flats, level, b"".join(bounds))
    block = encode_rows(length, flats, level)
    if not 0 < length < _SHORT <= len(schema):
        return block
    stacked = encode_rows(length, stacked_flats(schema, length, flats), level)
    stacked[0].stacked = True
    return min(block, stacked, key=lambda each: len(each[1]))


def _described(schema: Any, level: int) -> Block:
    """Level 0 stores a short one. Its version 2 learns, which can take longer than all the rows."""
    header = Header(len(message := schema.serialize().to_pybytes()), rows=0)
    if level == 0 and len(message) <= _STORED_SCHEMA:
        return encode_block(header, message, None, Progress())
    coding = default_coding("fast-file", 1) if level == 0 else byte_coding(level, None)
    (coding := coding.for_block(b"", 0)).label(header)
    return encode_block(header, message, coding, Progress())


def _last_uncaught() -> BaseException | None:
    """The last exception that reached the top of the main thread."""
    return getattr(sys, "last_value", None)


def _drops_exception(frame: FrameType | None) -> bool:
    """Whether the frame that set off a finalizer is letting go of an exception.

    Then only the traceback held the object. Nothing else shows that a thread or a child process has
    failed. With no frame, Python itself is dropping a `SystemExit`, as click makes of Ctrl-C.
    """
    if frame is None:
        return True
    code, place = frame.f_code.co_code, frame.f_lasti
    steps = [opname[step] for step in code[max(place - 4, 0) : place + 3 : 2]]
    unbinds = steps[0] == "POP_EXCEPT" and steps[-1].startswith("DELETE")  # `except … as name`
    return unbinds or opname[code[place]] == "POP_EXCEPT"
