"""The command's work on tables: Parquet and Arrow IPC files, in and out."""

import os
from functools import partial
from typing import Any, BinaryIO

from mixcode.cli.options import Options
from mixcode.container.format.wire import read_up_to
from mixcode.container.pipeline.workers import Workers
from mixcode.errors import ArgumentError
from mixcode.tables.writing import write_whole  # first, to name the extra if it is missing

import pyarrow as pa  # isort: skip
import pyarrow.parquet as pq  # isort: skip
from mixcode.cli.parquet import read_parquet  # isort: skip

WRITERS = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), pq.ParquetWriter),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), pa.ipc.new_file),
    ".arrows": pa.ipc.new_stream,
}
arrows_errors = partial(ArgumentError.instead_of, pa.ArrowException)


def is_arrow(start: bytes) -> bool:
    return start[:4] in (b"PAR1", b"ARRO", b"\xff\xff\xff\xff")


def read_batches(source: BinaryIO) -> Any:
    """An Arrow stream of a Parquet file, or of an IPC file or stream."""
    start = read_up_to(source, 4)
    if not is_arrow(start):
        raise ArgumentError("is neither Parquet nor Arrow IPC; CSV keeps its bytes without --table")
    if source.seekable():
        source.seek(-len(start), os.SEEK_CUR)
    else:  # both kinds of file are read from their ends
        source = pa.BufferReader(start + source.read())
    if start == b"PAR1":
        return read_parquet(source)
    if start == b"ARRO":
        file = pa.ipc.open_file(source)
        batches = map(file.get_batch, range(file.num_record_batches))
        return pa.RecordBatchReader.from_batches(file.schema, batches)
    return pa.ipc.open_stream(source)


def compress(source: BinaryIO, output: Any, options: Options) -> None:
    with arrows_errors(why="cannot be read as a table"):
        workers: Workers[Any] = Workers(options.threads, None, options.memory_limit)
        write_whole(output, read_batches(source), options.level, workers, options.in_set)


def write(reader: Any, output: BinaryIO, name: str | None) -> None:
    """In the format that the name's suffix says; with no name, as an IPC stream."""
    suffix = ".arrows" if name is None else os.path.splitext(name)[1].lower()
    if suffix not in WRITERS:
        raise ArgumentError(f"holds a table, whose output must end in {', '.join(WRITERS)}")
    with arrows_errors(why=f"cannot be written as {suffix}, but can as .arrows"):
        schema, batches = reader.schema, reader
        # Only a stream can change its dictionaries, or hold views of strings in them.
        if suffix != ".arrows" and any(map(pa.types.is_dictionary, schema.types)):
            schema = pa.schema(map(_without_views, schema), schema.metadata)
            batches = (batch.cast(schema) for batch in reader)
            if WRITERS[suffix] is pa.ipc.new_file:
                batches = pa.Table.from_batches(batches, schema).unify_dictionaries().to_batches()
        with WRITERS[suffix](output, schema) as writer:
            for batch in batches:
                writer.write_batch(batch)


def _without_views(field: Any) -> Any:
    if pa.types.is_dictionary(kind := field.type) and pa.types.is_string_view(kind.value_type):
        return field.with_type(pa.dictionary(kind.index_type, pa.large_string(), kind.ordered))
    return field
