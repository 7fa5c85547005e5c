"""`compress_table`, `decompress_table`, `open_table` and `scan_table`."""

import io
from collections.abc import Sequence
from functools import partial
from typing import Any

from mixcode.container.buffers import is_file
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.workers import Executor, Workers
from mixcode.errors import ArgumentError
from mixcode.tables.reading import TableReader


def compress_table(
    table: Any,
    level: int | None = 6,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
) -> bytes:
    """Compress a pandas DataFrame, or anything with Arrow's stream interface, a batch at a time.

    Level 0 is the two-part code. The result does not depend on `threads` or `executor`.
    """
    from mixcode.tables.writing import write_whole

    write_whole(output := io.BytesIO(), table, level, Workers(threads, executor, memory_limit))
    return output.getvalue()


def decompress_table(
    source: Any,
    columns: Sequence[str] | None = None,
    rows: slice | None = None,
    *,
    filter: Any = None,
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
    max_output: int | None = None,
) -> Any:
    """The `pyarrow.Table` in a buffer, a binary file, a path, a folder or a list of paths.

    With a list of `columns`, a slice of `rows` or a `filter`, which is a `pyarrow.compute`
    expression and applies after `rows`, only what those need is read and decoded.
    """
    reader = Reader(None, threads, executor, memory_limit, max_output)
    with TableReader(source, reader, columns, rows, filter) as table:
        return table.read_all()


def open_table(
    file: Any,
    mode: str = "r",
    *,
    schema: Any = None,
    level: int | None = None,
    columns: Sequence[str] | None = None,
    rows: slice | None = None,
    filter: Any = None,
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
    max_output: int | None = None,
) -> Any:
    """Open a path or a binary file, to read or write a table batch by batch.

    For the mode "r" the result is an Arrow stream. For "w", "x" or "a" it has `write`, and needs
    the `schema`. A file object that was passed in is not closed.
    """
    if (mode := mode.removesuffix("b")) not in ("r", "w", "x", "a"):
        raise ArgumentError(f"a table's mode is 'r', 'w', 'x' or 'a', not {mode!r}")
    others = (schema, level) if mode == "r" else (columns, rows, filter, max_output)
    if any(option is not None for option in others):
        raise ArgumentError(
            "schema and level are for writing; columns, rows, filter and max_output for reading"
        )
    if mode == "r":
        reader = Reader(None, threads, executor, memory_limit, max_output)
        return TableReader(file, reader, columns, rows, filter)
    from mixcode.tables.appending import TableAppender
    from mixcode.tables.writing import TableWriter

    workers: Workers[Any] = Workers(threads, executor, memory_limit)
    if mode == "a":
        return TableAppender(file, schema, level, workers)
    return TableWriter(file, mode, schema, level, workers)


def scan_table(
    source: Any,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
    max_output: int | None = None,
) -> Any:
    """A Polars `LazyFrame` of what `decompress_table` takes. A query reads only what it needs."""
    from mixcode.tables.scanning import lazy_frame

    reader = Reader(None, threads, executor, memory_limit, max_output)
    return lazy_frame(partial(TableReader, source.read() if is_file(source) else source, reader))
