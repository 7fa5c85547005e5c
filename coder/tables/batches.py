"""From what users pass to batches of one schema, and from those to blocks."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from mixcode.errors import ArgumentError, ArgumentTypeError
from mixcode.tables.frames import from_frame, is_frame
from mixcode.tables.nesting import count_leaves, flat_arrays, survey

MOST_ROWS = 1 << 18
MOST_BYTES = 1 << 25


def as_stream(table: Any) -> tuple[Any, Iterator[Any]]:
    """The schema and the batches of a pandas DataFrame, or of anything with Arrow's interface."""
    if is_frame(table):
        table = from_frame(table)
    if isinstance(table, pa.Table) and not table.num_rows and table.num_columns:
        # An empty batch has the categories.
        empty = [
            each.chunk(0) if each.num_chunks else pa.nulls(0, each.type) for each in table.columns
        ]
        table = pa.RecordBatch.from_arrays(empty, schema=table.schema)
    if isinstance(table, pa.RecordBatch):
        return table.schema, iter([table])
    if isinstance(
        table, pa.Table | pa.RecordBatchReader
    ):  # Arrow's C interface would recast errors
        return table.schema, iter(table.to_reader() if isinstance(table, pa.Table) else table)
    if not hasattr(table, "__arrow_c_stream__"):
        raise ArgumentTypeError(
            f"a pandas DataFrame or an Arrow stream is needed, not {type(table)}"
        )
    try:
        reader = pa.RecordBatchReader.from_stream(table)
    except pa.ArrowInvalid as error:
        raise ArgumentTypeError(f"a {type(table).__name__} is not a table: {error}") from error
    return reader.schema, iter(reader)


def leaves_of(schema: Any) -> list[range]:
    """The numbers of each column's leaves. Refuses a type that is not supported."""
    ranges, start = [], 0
    for field in schema:
        ranges.append(range(start, start := start + count_leaves(field.type, field.name)))
    return ranges


def conformed(batch: Any, schema: Any) -> Any:
    """The batch under the file's schema, if that changes no value."""
    if batch.schema.equals(schema):
        return batch
    if batch.schema.names != schema.names:
        raise ArgumentError(f"the file has the columns {schema.names}, not {batch.schema.names}")
    columns = []
    for column, field in zip(batch.columns, schema, strict=True):
        try:
            cast = column.cast(field.type)
            kept = column.null_count == len(column) or _same(cast.cast(column.type), column)
        except pa.ArrowException:
            kept = False
        if not kept or (column.null_count and not field.nullable):
            raise ArgumentError(f"column {field.name!r} is {column.type}, and does not fit {field}")
        columns.append(cast)
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _same(first: Any, second: Any) -> bool:
    """As `equals`, where a NaN equals itself and zeros have signs."""
    if first.type != second.type:
        return False
    pairs = zip(flat_arrays(first), flat_arrays(second), strict=True)
    return all(_bits(one).equals(_bits(other)) for one, other in pairs)


def _bits(flat: Any) -> Any:
    return flat.view(f"int{flat.type.bit_width}") if pa.types.is_floating(flat.type) else flat


def _copied(batch: Any) -> Any:
    """Arrow shares memory with NumPy and pandas, and the caller may fill that anew."""
    columns = [pa.concat_arrays([column]) for column in batch.columns]
    return pa.RecordBatch.from_arrays(columns, schema=batch.schema) if columns else batch


class Cutter:
    """Gathers batches into blocks of bounded size, each with one dictionary to a column."""

    def __init__(self) -> None:
        self._waiting: list[Any] = []
        self._dictionaries: list[Any] = []
        self.rows = self.size = 0

    def add(self, batch: Any) -> Iterator[tuple[list[Any], int]]:
        """Yields the blocks that this completes, each with about its size."""
        found = [survey(column) for column in batch.columns]
        size, dictionaries = sum(size for size, _ in found), [d for _, some in found for d in some]
        if not batch.num_rows and (self._waiting or not dictionaries):
            return
        if self._waiting and not all(map(_same, dictionaries, self._dictionaries)):
            yield self.take()
        over = max((self.rows + batch.num_rows) / MOST_ROWS, (self.size + size) / MOST_BYTES)
        if over > 1 and batch.num_rows > 1:
            rows = batch.num_rows
            fitting = min(MOST_ROWS - self.rows, (MOST_BYTES - self.size) * rows // max(size, 1))
            if fitting > 0 or not self._waiting:
                yield from self._in_pieces(batch, min(max(fitting, 1), rows - 1), size)
                return
        if over > 1 and self._waiting:
            yield self.take()
            yield from self.add(batch)
            return
        self._waiting.append(_copied(batch))
        self._dictionaries, self.rows, self.size = (
            dictionaries,
            self.rows + batch.num_rows,
            self.size + size,
        )

    def _in_pieces(self, batch: Any, first: int, size: int) -> Iterator[tuple[list[Any], int]]:
        step = min(max(MOST_BYTES * batch.num_rows // (size + 1), 1), MOST_ROWS)
        yield from self.add(batch.slice(0, first))
        for start in range(first, batch.num_rows, step):
            yield from self.add(batch.slice(start, step))

    def take(self) -> tuple[list[Any], int]:
        block = self._waiting, self.size
        self._waiting, self.rows, self.size = [], 0, 0
        return block
