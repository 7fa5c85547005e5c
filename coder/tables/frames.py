"""pandas' index, which Arrow keeps in columns or, if it is a range, in the schema's metadata."""

import json
import sys
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from mixcode.errors import ArgumentError, ArgumentTypeError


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
        labels, name = found
        plain = (labels.start, labels.step, name) == (0, 1, None)
        expected = (range(written + len(frame)) if plain else labels)[written:][: len(frame)]
        as_index = sys.modules["pandas"].RangeIndex.from_range
        if not any(
            frame.index.equals(as_index(each)) for each in (expected, *[range(len(frame))] * plain)
        ):
            raise ArgumentError(
                "the frame's index does not continue the schema's range: make the schema with "
                "preserve_index=True to keep it, or preserve_index=False to drop it"
            )
        return from_frame(frame, False)
    return from_frame(frame, len(schema) > frame.shape[1] or any(frame.index.names))


def for_rows(schema: Any, rows: slice, count: Callable[[], int]) -> Any:
    """The schema of a slice of `count()` rows."""
    if not (found := _range_index(schema)):
        return schema
    labels, total, about = found[0], count(), schema.pandas_metadata
    labels = (labels if labels[total - 1 :] and not labels[total:] else range(total))[rows]
    about["index_columns"][0].update(start=labels.start, stop=labels.stop, step=labels.step)
    return schema.with_metadata({**schema.metadata, b"pandas": json.dumps(about)})
