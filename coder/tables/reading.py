"""Reading a table, or only some of its columns and rows."""

import io
import os
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from mixcode import errors
from mixcode.container.buffers import as_bytes, binary_file, is_file
from mixcode.container.pipeline.limits import check_memory, memory_need
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.workers import Task
from mixcode.errors import ArgumentError, ArgumentTypeError, DamagedError, TruncatedError
from mixcode.tables.blocks import BYTES_PER_VALUE, decode_rows, leaf_width
from mixcode.tables.bounds import read_bounds
from mixcode.tables.casts import conformed
from mixcode.tables.files import Placed, TableFile, common_schema, naming
from mixcode.tables.folders import files_in, partitions
from mixcode.tables.frames import for_rows, has_labels, unlabelled
from mixcode.tables.index import in_order
from mixcode.tables.nesting import flat_arrays, is_text
from mixcode.tables.stacks import Stack


class TableReader(AbstractContextManager["TableReader"]):
    """An Arrow stream. Make one with `open_table`. Unless it reads a pipe, each use starts anew."""

    def __init__(
        self, source: Any, reader: Reader, columns: Any = None, rows: Any = None, filter: Any = None
    ) -> None:
        if rows is not None and not isinstance(rows, slice):
            raise ArgumentTypeError(f"rows must be a slice, not {type(rows).__name__}")
        with ArgumentError.instead_of(TypeError, ValueError, why="rows is not a slice of rows"):
            range(0)[rows or slice(0)]
        self._reader, self._limits, self._rows, self._filter = reader, reader.limits, rows, None
        with ExitStack() as opened:
            self._open(source, opened)
            self._chosen = _chosen(self._schema, columns)
            self.schema = self._schema if columns is None else _picked(self._schema, self._chosen)
            self.prune([], bool)
            if filter is not None:
                from mixcode.tables.filters import Filter  # Arrow's data sets are slow to import

                self._filter = Filter(filter, self._schema)
                self.prune(self._filter.names, self._filter.may_match)
            if rows is not None:
                self.schema = for_rows(self.schema, rows, lambda: self._listed[1][-1])
            elif not self._files[0].is_pipe:
                with suppress(errors.FormatError):  # it is raised when the rows reach it
                    counts = (block.header.rows or 0 for block in self.blocks())
                    self.schema = for_rows(self.schema, None, partial(sum, counts))
            self._opened = opened.pop_all()

    def _open(self, source: Any, opened: ExitStack) -> None:
        """The first table gives the schema, and a folder or a list adds its partitions."""
        listed, schemas = isinstance(source, list | tuple), dict[Any, Any]()
        named = isinstance(source, str | os.PathLike) and not is_file(source)
        if listed or (named and os.path.isdir(source)):
            with ArgumentTypeError.instead_of(TypeError, why="a list of tables must hold paths"):
                roots = [*map(Path, source if listed else [source])]
            if not (paths := [path for root in roots for path in files_in(root, [])]):
                raise ArgumentError(f"there is no file in {source}")
            files: list[Any] = [str(path.absolute()) for path in paths]
        elif isinstance(source, Iterator | Set) and not is_file(source):
            raise ArgumentTypeError("several tables need a list of paths, such as sorted(source)")
        else:
            file = binary_file(source, "r", opened, buffering=0) if named else source
            paths, files = [], [file if is_file(file) else io.BytesIO(as_bytes(file))]
        self._files = [TableFile(file, self._limits, schemas) for file in files]
        self._first = common_schema(self._files)
        self._schema = unlabelled(self._first) if paths else self._first
        folders = [path.parent if listed else path.parent.relative_to(source) for path in paths]
        for name, column in partitions(folders, self._first).items():
            for file, key in zip(self._files, column, strict=True):
                file.keys[len(self._schema)] = key
            self._schema = self._schema.append(pa.field(name, column.type))

    def prune(self, names: list[str], may_match: Callable[[dict[str, Any]], bool]) -> None:
        """Leave out each file and block that fails a test of these columns' bounds."""
        self._tested, self._test = sorted({*_chosen(self._schema, names)}), may_match
        self._needed = {*self._chosen, *self._tested}

    def _may_match(self, file: TableFile, own: dict[int, Any]) -> bool:
        bounds = own | {n: pa.repeat(file.keys[n], 3) for n in self._tested if n in file.keys}
        return not bounds or self._test({self._schema[n].name: bounds[n] for n in bounds})

    def blocks(self) -> Iterator[Placed]:
        """Those with rows. A file is not even opened if its partition rules it out."""
        rows = 0
        try:
            for file in self._files:
                for block in file.blocks() if self._rows or self._may_match(file, {}) else ():
                    if block.header.offset and block.header.size:
                        rows += block.header.rows or 0
                        yield block
        except (TruncatedError, DamagedError) as error:
            if not rows or file.name:
                raise
            remedy = f"rows=slice({rows}) reads the rows before that, as does `mixcode --recover`"
            raise type(error)(f"{error}; {remedy}") from error

    def _stacks(self, block: Placed) -> list[Stack]:
        return [stack for stack in block.stacks if not self._needed.isdisjoint(stack.columns)]

    def _task(self, block: Placed, output: int) -> tuple[Task[list[Any]] | None, int]:
        """None if no row can match. Gives the `output` after this block too, or a lower bound."""
        header, schema, first = block.header, block.schema, self._first
        if schema is not first and schema.names != first.names:
            raise ArgumentError(f"a table has the columns {schema.names}, not {first.names}")
        entries, base, packed = block.index()
        alike = [n for n in self._tested if n < len(first) and schema[n].type == first[n].type]
        found = read_bounds(packed, {block.places[n]: first[n].type for n in alike})
        bounds = {n: found[block.places[n]] for n in alike if block.places[n] in found}
        if (bounds or self._rows) and not self._may_match(block.file, bounds):
            return None, output
        if BYTES_PER_VALUE * sum(entry.length for entry in entries) > header.size:
            raise header.damage("is malformed (its columns are too long)")
        stacks = self._stacks(block)
        widths = {n: leaf_width(f) for s in stacks for n, f in zip(s.leaves, s.flats, strict=True)}
        size = max(header.size, sum(widths[n] * entries[n].length for n in widths))
        size += BYTES_PER_VALUE * (header.rows or 0) * len(block.file.keys.keys() & self._needed)
        self._limits.check_output(output + size)
        check_memory(memory := memory_need(header) - header.size + size, self._limits.memory)
        needed = {n: entries[n] for n in in_order(entries, widths)}
        read = block.read(*((base + entry.start, entry.size) for entry in needed.values()))
        messages = dict(zip(needed, zip(needed.values(), read, strict=True), strict=True))
        run = partial(decode_rows, header, messages, stacks, self._limits.memory)
        return Task(run, memory), output + size

    @cached_property
    def _listed(self) -> tuple[list[Placed], list[int]]:
        """The blocks, and the rows before each and in all. A fault after `rows` is passed over."""
        blocks, stops, rows = [], [0], self._rows or slice(None)
        needs_all = has_labels(self._schema)
        try:
            for block in self.blocks():
                blocks.append(block)
                stops.append(stops[-1] + (block.header.rows or 0))
                if not needs_all and _lies_within(rows, stops[-1]):
                    break
        except (TruncatedError, DamagedError):
            if not _lies_within(rows, stops[-1]):
                raise
        return blocks, stops

    def _selected(self) -> Iterator[tuple[Placed, range]]:
        """Each block that is needed, and which of its rows."""
        if self._rows is None:
            yield from ((block, range(block.header.rows or 0)) for block in self.blocks())
            return
        blocks, stops = self._listed
        wanted = range(stops[-1])[self._rows]
        order = 1 if wanted.step > 0 else -1
        rising = wanted[::order]
        for block, start, stop in [*zip(blocks, stops, stops[1:], strict=False)][::order]:
            if own := rising[bisect_left(rising, start) : bisect_left(rising, stop)][::order]:
                yield block, range(own.start - start, own.stop - start, own.step)

    def _batch(self, block: Placed, arrays: list[Any], rows: Any) -> Any:
        """From the block's arrays, in the first table's types and with its partitions."""
        columns = dict(chain(*map(Stack.split, self._stacks(block), arrays)))
        if block.schema is not self._first and columns:
            own = pa.record_batch([*columns.values()], schema=_picked(block.schema, columns))
            fitted = conformed(own, _picked(self._first, columns))
            columns = dict(zip(columns, fitted.columns, strict=True))
        keys = block.file.keys
        columns |= {n: pa.repeat(keys[n], block.header.rows) for n in keys.keys() & self._needed}
        if self._filter:
            kept = self._filter.kept([_taken(columns[n], rows) for n in self._tested], len(rows))
            rows = rows.start + rows.step * kept if len(kept) < len(rows) else rows
        if not self._chosen:  # the rows are still counted
            counted = pa.record_batch({"": pa.nulls(len(rows))}, metadata=self.schema.metadata)
            return counted.select([])
        return pa.record_batch([_taken(columns[n], rows) for n in self._chosen], schema=self.schema)

    def __iter__(self) -> Iterator[Any]:
        waiting: deque[tuple[Placed, range]] = deque()
        output = given = 0

        def tasks() -> Iterator[Task[list[Any]]]:
            nonlocal output
            for block, rows in self._selected():
                waiting.append((block, rows))
                task, output = self._task(block, output)
                if task:
                    yield task
                else:
                    waiting.pop()

        with naming(lambda: waiting[0][0].file.name if waiting else ""):
            for arrays in self._reader.workers().map(tasks()):
                if self._limits.max_output is not None:
                    self._limits.check_output(given := given + held_bytes(arrays))
                yield self._batch(waiting[0][0], arrays, waiting[0][1])
                waiting.popleft()

    def read_all(self) -> Any:
        batches, uncounted = list(self), self._filter and self._files[0].is_pipe
        schema = unlabelled(self.schema) if uncounted else self.schema
        schema = for_rows(schema, None, lambda: sum(map(len, batches)))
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


def _picked(schema: Any, numbers: Iterable[int]) -> Any:
    return pa.schema(map(schema.field, numbers), schema.metadata)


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


def _taken(array: Any, rows: Any) -> Any:
    if isinstance(rows, range):
        if rows.step == 1:
            return array if len(rows) == len(array) else array.slice(rows.start, len(rows))
        rows = np.arange(rows.start, rows.stop, rows.step)
    try:
        return array.take(rows)
    except pa.ArrowNotImplementedError:  # for views of strings
        if is_text(array.type):
            return array.cast(pa.large_binary()).take(rows).cast(array.type, safe=False)
        return pa.concat_arrays([array[:0], *(array.slice(row, 1) for row in rows.tolist())])
