"""DataFrames. Arrow keeps pandas' index in columns or, if it is a range, in the metadata."""

import json
import sys
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from mixcode.errors import ArgumentError, ArgumentTypeError

_IN_PARTS = b"mixcode:in_parts"


def refuse_objects(given: Any) -> None:
    """In a Polars frame or schema. Polars hands them to Arrow as their addresses."""
    polars = sys.modules.get("polars")
    if polars and isinstance(given, polars.DataFrame | polars.Schema):
        for name, kind in getattr(given, "schema", given).items():
            if kind == polars.Object:
                raise ArgumentTypeError(f"column {name!r} holds Python objects: convert them first")


def is_frame(table: Any) -> bool:
    return "pandas" in sys.modules and isinstance(table, sys.modules["pandas"].DataFrame)


def from_frame(frame: Any, preserve_index: bool | None = None) -> Any:
    try:
        return pa.Table.from_pandas(frame, preserve_index=preserve_index)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        causes = "; ".join(map(str, error.args))
        raise ArgumentTypeError(f"Arrow cannot hold this DataFrame: {causes}") from error


def _range_index(schema: Any) -> tuple[range, Any] | None:
    """With its name."""
    try:
        (index,) = schema.pandas_metadata["index_columns"]
        return range(index["start"], index["stop"], index["step"]), index["name"]
    except (KeyError, TypeError, ValueError, RecursionError):
        return None


def next_part(frame: Any, schema: Any, written: int) -> Any:
    """The frame as the rows after those `written`, with an index that the file will give back."""
    if found := _range_index(schema):
        labels, plain = found[0], not has_labels(schema)
        expected = (range(written + len(frame)) if plain else labels)[written:][: len(frame)]
        as_index = sys.modules["pandas"].RangeIndex.from_range
        allowed = [expected, range(len(frame))] if plain else [expected]
        if not any(frame.index.equals(as_index(each)) for each in allowed):
            raise ArgumentError(
                "the frame's index does not continue the schema's range: make the schema with "
                "preserve_index=True to keep it, or preserve_index=False to drop it"
            )
        return from_frame(frame, False)
    return from_frame(frame, len(schema) > frame.shape[1] or any(frame.index.names))


def has_labels(schema: Any) -> bool:
    """Whether its index is a range that says more than the rows' numbers."""
    found = _range_index(schema)
    return found is not None and (found[0].start, found[0].step, found[1]) != (0, 1, None)


def unlabelled(schema: Any) -> Any:
    """For rows from several writes, which a range's labels no longer fit."""
    if not has_labels(schema):
        return schema
    about = schema.pandas_metadata
    about["index_columns"][0].update(start=0, stop=0, step=1, name=None)
    metadata = schema.metadata | {b"pandas": json.dumps(about)}
    return schema.with_metadata({key: metadata[key] for key in metadata if key != _IN_PARTS})


def in_parts(schema: Any, first: Any) -> Any:
    """Marked if the `first` part is known to start the index's range, whose end the writer may not
    reach. A range that is left from before a filter or a slice says nothing."""
    if isinstance(first, pa.Table | pa.RecordBatch):
        own, whole = _range_index(first.schema), _range_index(schema)
        starts = bool(own and whole and whole[0] != own[0] == whole[0][: len(first)])
    else:
        starts = is_frame(first)  # which `next_part` checks
    return schema.with_metadata({**schema.metadata, _IN_PARTS: b""}) if starts else schema


def for_rows(schema: Any, rows: slice | None, count: Callable[[], int]) -> Any:
    """The schema of `count()` rows, or of a slice of them."""
    metadata = dict(schema.metadata or {})
    marked = metadata.pop(_IN_PARTS, None) is not None
    if not (found := _range_index(schema)) or not (marked or rows):
        return schema
    total, about = count(), schema.pandas_metadata
    labels = found[0][:total] if marked else found[0]
    labels = labels if labels[total - 1 :] and not labels[total:] else range(total)
    if (labels := labels[rows or slice(None)]) != found[0]:
        about["index_columns"][0].update(start=labels.start, stop=labels.stop, step=labels.step)
        metadata[b"pandas"] = json.dumps(about)
    return schema.with_metadata(metadata)
