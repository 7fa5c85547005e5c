"""From what users pass to batches of one schema, and from those to blocks."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import pyarrow as pa

from mixcode.errors import ArgumentTypeError
from mixcode.tables.frames import from_frame, is_frame, refuse_objects
from mixcode.tables.nesting import is_text, same, walk

MAX_ROWS = 1 << 18
MAX_BYTES = 1 << 25
# A block grows, so that what each would have to repeat is a small part of it.
_WITH_DICTIONARIES, _REPEATS, _LONG = 1 << 27, 5 << 26, 1024  # bytes
_SHORT, _ENTRIES = 4096, 1 << 16  # rows; a dictionary's entries that earn another MAX_ROWS


def as_stream(table: Any) -> Any:
    """The `RecordBatchReader` of a pandas DataFrame, or of anything with Arrow's interface."""
    refuse_objects(table)
    table = from_frame(table) if is_frame(table) else table
    if isinstance(table, pa.Table) and not table.num_rows and table.num_columns:
        # An empty batch has the categories.
        empty = [c.chunk(0) if c.num_chunks else pa.nulls(0, c.type) for c in table.columns]
        table = pa.RecordBatch.from_arrays(empty, schema=table.schema)
    if isinstance(table, pa.RecordBatch):
        return pa.RecordBatchReader.from_batches(table.schema, [table])
    if isinstance(table, pa.Table | pa.RecordBatchReader):  # the C interface would recast errors
        return table.to_reader() if isinstance(table, pa.Table) else table
    refusal = f"a {type(table).__name__} is not a table"
    if not hasattr(table, "__arrow_c_stream__"):
        raise ArgumentTypeError(f"{refusal}: a pandas DataFrame or an Arrow stream is needed")
    with ArgumentTypeError.instead_of(pa.ArrowInvalid, why=refusal):
        return pa.RecordBatchReader.from_stream(table)


class Rows(NamedTuple):
    length: int
    flats: list[Any]  # an array for each leaf
    size: int  # about, and without dictionaries


def _copied(*parts: Rows) -> Rows:
    """Arrow shares memory with NumPy and pandas, and the caller may fill that anew."""
    lengths, flats, sizes = zip(*parts, strict=True)
    return Rows(sum(lengths), list(map(pa.concat_arrays, zip(*flats, strict=True))), sum(sizes))


def _size(flat: Any) -> int:
    """With 8 bytes for each offset."""
    size = 0 if pa.types.is_primitive(flat.type) else flat.nbytes
    return max(size + 4 * len(flat) * pa.types.is_binary(flat.type), 8 * len(flat))


def _long_strings(flats: list[Any]) -> tuple[set[tuple[int, bytes]], int]:
    """The distinct ones of each leaf, and the size of all."""
    long = {n: f for n, f in enumerate(flats) if is_text(f.type) and f.nbytes > _LONG * len(f)}
    distinct = {(n, each) for n in long for each in long[n].unique().drop_null().to_pylist()}
    return distinct, sum(map(_size, long.values()))


class Cutter:
    """Gathers batches into blocks of bounded size, each with one dictionary to a column. Unless
    it `borrows` them, they are copied at once."""

    def __init__(self) -> None:
        self.borrows = False
        self._clear()

    def _clear(self) -> None:
        self._waiting: list[Rows] = []  # without the dictionaries
        self._dictionaries: dict[int, Any] = {}  # by the leaf's number
        self.rows = self.size = 0
        self._seen, self._distinct, self._long = set[Any](), 0, 0  # long strings, and their bytes

    def add(self, batch: Any) -> Iterator[Rows | None]:
        """Yields the blocks that this completes."""
        found = [pair for column in batch.columns for pair in walk(column)]
        flats = [flat for flat, shared in found if not shared]
        dictionaries = {number: flat for number, (flat, shared) in enumerate(found) if shared}
        rows, size = batch.num_rows, sum(map(_size, flats))
        if not rows and (self._waiting or not dictionaries):
            return
        if not all(same(kept, dictionaries[n]) for n, kept in self._dictionaries.items()):
            yield self.take()
        shared, (strings, long) = sum(map(_size, dictionaries.values())), _long_strings(flats)
        distinct = self._distinct + sum(len(each) for _, each in strings - self._seen)
        repeats = min(self._long + long - distinct, 128 * distinct, max(_REPEATS - 3 * shared, 0))
        most_rows = MAX_ROWS * (1 + max(map(len, dictionaries.values()), default=0) // _ENTRIES)
        most = max(MAX_BYTES, min(4 * shared, _WITH_DICTIONARIES - shared)) + repeats
        over = max((self.rows + rows) / most_rows, (self.size + size) / most)
        fitting = min(most_rows - self.rows, (most - self.size) * rows // max(size, 1))
        if over > 1 and rows > 1 and (fitting > 0 or not self._waiting):
            first = min(max(fitting, 1), rows - 1)
            step = min(max(most * rows // (size + 1), 1), most_rows)
            for start, stop in pairwise([0, *range(first, rows, step), rows]):
                yield from self.add(batch.slice(start, stop - start))
        elif over > 1 and self._waiting:
            yield self.take()
            yield from self.add(batch)
        else:
            if not self._waiting:
                self._dictionaries = {n: pa.concat_arrays([d]) for n, d in dictionaries.items()}
            self._keep(Rows(rows, flats, size))
            self.rows, self.size = self.rows + rows, self.size + size
            self._seen |= strings
            self._distinct, self._long = distinct, self._long + long

    def _keep(self, part: Rows) -> None:
        """An array costs a kilobyte however short, so short parts are joined as they come."""
        start, length = len(self._waiting), part.length
        while start and self._waiting[start - 1].length < min(2 * length, _SHORT):
            start -= 1
            length += self._waiting[start].length
        if self._waiting[start:] or not self.borrows:
            part = _copied(*self._waiting[start:], part)
        self._waiting[start:] = [part]  # one step, for Ctrl-C

    def take(self) -> Rows | None:
        if not (parts := self._waiting):
            return None
        block, dictionaries = _copied(*parts) if parts[1:] else parts[0], self._dictionaries
        self._clear()
        for number, flat in dictionaries.items():
            block.flats.insert(number, flat)
        return block
