"""Reading a table, or only some of its columns and rows."""

import io
import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from zlib_ng.zlib_ng import crc32

from mixcode.container.buffers import as_bytes, is_file
from mixcode.container.format import wire
from mixcode.container.format.header import Header
from mixcode.container.format.magic import unmask
from mixcode.container.pipeline.blocks import decode_block
from mixcode.container.pipeline.limits import check_memory, memory_need
from mixcode.container.pipeline.progress import Progress
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.walk import Walk, skip
from mixcode.container.pipeline.workers import Task
from mixcode.errors import (
    ArgumentError,
    ArgumentTypeError,
    DamagedError,
    FormatError,
    TruncatedError,
    VersionError,
)
from mixcode.tables.batches import leaves_of
from mixcode.tables.blocks import BYTES_PER_VALUE, decode_rows, leaf_widths
from mixcode.tables.frames import for_rows
from mixcode.tables.index import Entry, in_order, read_index
from mixcode.tables.nesting import flat_arrays
from mixcode.tables.schemas import read_schema

Placed = tuple[Header, Any, int]  # with a file that holds its payload, and the position there
_JOINED = "the file holds more after its table; joined ones are not one"


class TableReader(AbstractContextManager["TableReader"]):
    """An Arrow stream. Make one with `open_table`. Unless it reads a pipe, each use starts anew."""

    def __init__(
        self, source: Any, reader: Reader, columns: Any = None, rows: slice | None = None
    ) -> None:
        if rows is not None and not isinstance(rows, slice):
            raise ArgumentTypeError(f"rows must be a slice, not {type(rows).__name__}")
        try:
            range(0)[rows or slice(0)]
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"rows is not a slice of rows: {error}") from None
        self._reader, self._limits = reader, reader.limits
        self._rows, self._lock = rows, threading.Lock()
        with ExitStack() as opened:
            if isinstance(source, str | os.PathLike) and not is_file(source):
                source = opened.enter_context(open(source, "rb"))
            self._file = source if is_file(source) else io.BytesIO(as_bytes(source))
            self._walk = Walk()
            self._schema = self._read_schema()
            self._chosen = _chosen(self._schema, columns)
            self._widths = [width for kind in self._schema.types for width in leaf_widths(kind)]
            self._position = self._file.tell() if wire.is_seekable(self._file) else None
            self._used, self.schema = False, self._schema
            if columns is not None:
                self.schema = pa.schema(map(self._schema.field, self._chosen), self.schema.metadata)
            if rows is not None:
                self.schema = for_rows(self.schema, rows, lambda: self._listed[1][-1])
            elif self._position is not None:
                with suppress(FormatError):  # it is raised when the rows reach it
                    counts = (block[0].rows or 0 for block in self.blocks())
                    self.schema = for_rows(self.schema, None, partial(sum, counts))
            self._opened = opened.pop_all()

    def _read_schema(self) -> Any:
        header, payload = next(self._walk.blocks(self._file, self._limits))
        if header.rows is None:
            what = "an array" if header.layout else "bytes"
            how = "decompress_array" if header.layout else "decompress"
            raise ArgumentError(f"the file holds {what}, not a table: read it with mixcode.{how}")
        described = decode_block(header, payload, None, self._limits.memory, Progress())
        try:
            schema = read_schema(bytes(described))
            self.leaves = leaves_of(schema)
        except (pa.ArrowException, OSError, ArgumentTypeError, UnicodeError) as error:
            raise VersionError(f"the table needs a newer mixcode or pyarrow ({error})") from error
        return schema

    def blocks(self) -> Iterator[Placed]:
        """Those with rows, each with its header checked."""
        rows = 0
        try:
            for block in self._walked():
                rows += block[0].rows or 0
                yield block
        except (TruncatedError, DamagedError) as error:
            if not rows:
                raise
            remedy = f"rows=slice({rows}) reads the rows before that, as does `mixcode --recover`"
            raise type(error)(f"{error}; {remedy}") from error

    def _walked(self) -> Iterator[Placed]:
        if self._position is None and self._used:
            raise ArgumentError("a pipe can be read only once")
        self._used, file, position = True, self._file, self._position
        walk = Walk(self._walk.previous, self._walk.start)
        while True:
            with self._lock:
                if position is not None:
                    file.seek(position)
                ended = walk.previous is not None and walk.previous.last
                if not (header := walk.next(file)):
                    return
                if ended:
                    raise ArgumentError(_JOINED)
                self._limits.check(header, 0)
                if position is None:
                    placed = header, io.BytesIO(wire.read_exactly(file, header.payload_size)), 0
                else:
                    placed = header, file, file.tell()
                    skip(file, header.payload_size)
                    position = file.tell()
            if header.size:
                yield placed

    def _read(self, block: Placed, start: int, size: int) -> bytes:
        header, file, position = block
        if start + size > header.payload_size:
            raise header.damage("has a column outside it")
        with self._lock:
            file.seek(position + start)
            data = wire.read_exactly(file, size)
        return unmask(data) if header.masked else data

    def index(self, block: Placed) -> tuple[list[Entry], int]:
        """Gives where the messages start too."""
        header = block[0]
        try:
            head = io.BytesIO(self._read(block, 0, min(header.payload_size, 9)))
            size = wire.read_number(head)
            index = self._read(block, head.tell(), size)
            if crc32(index) != header.checksum:
                raise DamagedError("it fails its checksum")
            count = self.leaves[-1].stop if self.leaves else 0
            return read_index(index, count, header.rows or 0), head.tell() + size
        except (DamagedError, TruncatedError) as error:
            raise header.damage(f"has no index ({error})") from error

    def _task(self, block: Placed, output: int) -> tuple[Task[list[Any]], int]:
        """Gives the `output` after this block too, or a lower bound."""
        entries, base = self.index(block)
        wanted = [leaf for column in self._chosen for leaf in self.leaves[column]]
        if BYTES_PER_VALUE * sum(entry.length for entry in entries) > block[0].size:
            raise block[0].damage("is malformed (its columns are too long)")
        size = max(block[0].size, sum(self._widths[n] * entries[n].length for n in wanted))
        self._limits.check_output(output + size)
        check_memory(memory := memory_need(block[0]) - block[0].size + size, self._limits.memory)
        messages = {
            n: (entries[n], self._read(block, base + entries[n].start, entries[n].size))
            for n in in_order(entries, wanted)
        }
        columns = [(self._schema[column].type, self.leaves[column]) for column in self._chosen]
        run = partial(decode_rows, block[0], messages, columns, self._limits.memory)
        return Task(run, memory), output + size

    @cached_property
    def _listed(self) -> tuple[list[Placed], list[int]]:
        """The blocks, and the rows before each and in all. A fault after `rows` is passed over."""
        blocks, stops = [], [0]
        try:
            for block in self.blocks():
                blocks.append(block)
                stops.append(stops[-1] + (block[0].rows or 0))
        except (TruncatedError, DamagedError):
            if not _lies_within(self._rows or slice(None), stops[-1]):
                raise
        return blocks, stops

    def _selected(self) -> Iterator[tuple[Placed, range]]:
        """Each block that is needed, and which of its rows."""
        if self._rows is None:
            yield from ((block, range(block[0].rows or 0)) for block in self.blocks())
            return
        blocks, stops = self._listed
        wanted = range(stops[-1])[self._rows]
        ascending, step = wanted[:: 1 if wanted.step > 0 else -1], abs(wanted.step)
        found = []
        for block, start, stop in zip(blocks, stops, stops[1:], strict=False):
            first = max(ascending.start, start + (ascending.start - start) % step)
            if own := range(first - start, min(stop, ascending.stop) - start, step):
                found.append((block, own[:: wanted.step // step]))
        yield from found[:: wanted.step // step]

    def __iter__(self) -> Iterator[Any]:
        selections: deque[range] = deque()
        output = given = 0

        def tasks() -> Iterator[Task[list[Any]]]:
            nonlocal output
            for block, rows in self._selected():
                task, output = self._task(block, output)
                selections.append(rows)
                yield task

        for arrays in self._reader.workers().map(tasks()):
            self._limits.check_output(given := given + held_bytes(arrays))
            yield as_batch(arrays, self.schema, selections.popleft())

    def read_all(self) -> Any:
        batches = list(self)
        schema = for_rows(self.schema, None, lambda: sum(map(len, batches)))
        return pa.Table.from_batches(batches, schema)

    def __arrow_c_schema__(self) -> Any:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        stream = pa.RecordBatchReader.from_batches(self.schema, iter(self))
        return stream.__arrow_c_stream__(requested_schema)

    def close(self) -> None:
        self._opened.close()

    def __exit__(self, *details: Any) -> None:
        self.close()


def _lies_within(rows: slice, count: int) -> bool:
    """Whether a slice means the same however many rows follow the first `count`."""
    from_start = all((end or 0) >= 0 for end in (rows.start, rows.stop))
    return from_start and range(count)[rows] == range(1 << 62)[rows]


def _chosen(schema: Any, columns: Sequence[str] | None) -> Sequence[int]:
    if columns is None:
        return range(len(schema))
    if isinstance(columns, str):
        raise ArgumentTypeError(f"columns must be a list of names, such as [{columns!r}]")
    chosen = []
    for name in columns:
        if not (found := isinstance(name, str) and schema.get_all_field_indices(name)):
            raise ArgumentError(f"the table has no column named {name!r}")
        chosen += found
    return chosen


def held_bytes(arrays: list[Any]) -> int:
    """Up to twice what the index shows, where long strings stand beside wide nulls."""
    try:
        return sum(array.nbytes for array in arrays)
    except pa.ArrowTypeError:  # older versions cannot measure views
        return sum(flat.nbytes for array in arrays for flat in flat_arrays(array))


def as_batch(arrays: list[Any], schema: Any, rows: range) -> Any:
    if not arrays:
        nothing = pa.Array.from_buffers(pa.struct([]), len(rows), [None], children=[])
        return pa.RecordBatch.from_struct_array(nothing).replace_schema_metadata(schema.metadata)
    batch = pa.RecordBatch.from_arrays(arrays, schema=schema)
    if rows.step == 1:
        return batch.slice(rows.start, len(rows))
    indices = np.arange(rows.start, rows.stop, rows.step)
    return pa.RecordBatch.from_arrays([_taken(each, indices) for each in arrays], schema=schema)


def _taken(array: Any, indices: Any) -> Any:
    try:
        return array.take(indices)
    except pa.ArrowNotImplementedError:  # as for views of strings
        return pa.concat_arrays([array.slice(index, 1) for index in indices.tolist()])
