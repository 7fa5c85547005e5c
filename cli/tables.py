"""The command's work on tables: Parquet and Arrow IPC files, in and out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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
_STARTS = b"PAR1", b"ARRO", b"\xff\xff\xff\xff"


@contextmanager
def arrows_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except pa.ArrowException as error:
        raise ArgumentError(f"{doing}: {error}") from error


def is_arrow(start: bytes) -> bool:
    return start[:4] in _STARTS


def read_batches(source: BinaryIO) -> Any:
    """An Arrow stream of a Parquet file, or of an IPC file or stream."""
    start = read_up_to(source, 4)
    if not is_arrow(start):
        raise ArgumentError(
            "is neither Parquet nor Arrow IPC; CSV keeps every byte without --table"
        )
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
    with arrows_errors("cannot be read as a table"):
        workers: Workers[Any] = Workers(options.threads, None, options.memory_limit)
        write_whole(output, read_batches(source), options.level, workers, options.in_set)


def write(reader: Any, output: BinaryIO, name: str | None) -> None:
    """In the format that the name's suffix says; with no name, as an IPC stream."""
    suffix = ".arrows" if name is None else os.path.splitext(name)[1].lower()
    if suffix not in WRITERS:
        raise ArgumentError(f"holds a table, whose output must end in {', '.join(WRITERS)}")
    refusal = f"cannot be written as {suffix}, but can as .arrows"
    with arrows_errors(refusal):
        schema, batches = _fitted(reader, WRITERS[suffix])
        with WRITERS[suffix](output, schema) as writer:
            for batch in batches:
                writer.write_batch(batch)


def _fitted(reader: Any, writer: Any) -> tuple[Any, Any]:
    """Only a stream can change its dictionaries, or hold views of strings in them."""
    schema = reader.schema
    numbers = [n for n, field in enumerate(schema) if pa.types.is_dictionary(field.type)]
    if writer is pa.ipc.new_stream or not numbers:
        return schema, reader
    for number in numbers:
        if pa.types.is_string_view((kind := schema[number].type).value_type):
            kind = pa.dictionary(kind.index_type, pa.large_string(), kind.ordered)
            schema = schema.set(number, schema[number].with_type(kind))
    batches = (batch.cast(schema) for batch in reader)
    if writer is pa.ipc.new_file:
        return schema, pa.Table.from_batches(batches, schema).unify_dictionaries().to_batches()
    return schema, batches
