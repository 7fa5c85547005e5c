"""A Parquet file as an Arrow stream, without what Arrow would change in silence."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mixcode.errors import ArgumentError
from mixcode.tables.nesting import flat_arrays

_ROWS = 1 << 14  # that are read at once
_KEPT = {"None", "Null", "String", "Int", "Float16", "Decimal", "Date", "Time", "Timestamp"}
if int(pa.__version__.split(".")[0]) >= 21:
    _KEPT |= {"UUID", "JSON"}
# Arrow shows the type of a group only in print.
_VARIANT = re.compile(r"group field_id=\S+ (.*) \(Variant\(\d+\)\) \{$", re.MULTILINE)


def read_parquet(source: Any) -> Any:
    # One wrapper has one lock, for all the threads that seek in it.
    source = source if isinstance(source, pa.NativeFile) else pa.PythonFile(source, "r")
    opened = partial(_opened, source)
    file = opened("ns")
    footer = dict(file.metadata.metadata or {})
    _check_types(file.schema, from_arrow=footer.pop(b"ARROW:schema", None) is not None)
    units = _int96_units(opened, file.schema_arrow.names)
    files = {unit: opened(unit) for unit in {"ns", *units}}
    schemas = {unit: each.schema_arrow for unit, each in files.items()}
    metadata = footer | (schemas["ns"].metadata or {})
    schema = pa.schema([schemas[unit][n] for n, unit in enumerate(units)], metadata or None)
    readings = zip(*(each.iter_batches(_ROWS) for each in files.values()), strict=True)
    places = [(list(files).index(unit), number) for number, unit in enumerate(units)]
    batches = (pa.record_batch([each[f][n] for f, n in places], schema=schema) for each in readings)
    return pa.RecordBatchReader.from_batches(schema, batches)


def _opened(source: Any, unit: str) -> Any:
    return pq.ParquetFile(source, coerce_int96_timestamp_unit=unit, page_checksum_verification=True)


def _refusal(name: str, holding: str) -> ArgumentError:
    return ArgumentError(
        f"column {name!r} holds {holding}, which Arrow cannot keep; "
        "mixcode keeps every byte without --table"
    )


def _check_types(schema: Any, from_arrow: bool) -> None:
    """Arrow's times of day have no zone, though its older writers marked them all as UTC."""
    if variant := _VARIANT.search(str(schema)):
        raise _refusal(variant[1], "the type VARIANT")
    for column in schema:
        kind = re.findall(r'"Type": ?"(\w+)"', about := column.logical_type.to_json())[0]
        if kind == "Time" and json.loads(about)["isAdjustedToUTC"] and not from_arrow:
            kind = "TimeTZ"
        if kind not in _KEPT:
            raise _refusal(column.path, f"the type {kind.upper()}")


def _int96_units(opened: Callable[[str], Any], names: list[str]) -> list[str]:
    """The finest unit that holds all of each column's INT96 times. Arrow's nanoseconds wrap around
    outside the years 1677 to 2262, and its milliseconds never do."""
    units = [{"ns", "us"} for _ in names]
    if any(column.physical_type == "INT96" for column in opened("ns").schema):
        readings = (opened(unit).iter_batches(_ROWS) for unit in ("ms", "ns"))
        for coarse, fine in zip(*readings, strict=True):
            for number, name in enumerate(names):
                leaves = flat_arrays(coarse.column(number)), flat_arrays(fine.column(number))
                for pair in zip(*leaves, strict=True):
                    if pair[0].type != pair[1].type:
                        times = (each.drop_null().cast("int64").to_numpy() for each in pair)
                        units[number] &= _exact_units(name, *times)
                if not units[number]:
                    raise _refusal(name, "both nanoseconds and years outside 1677 to 2262")
    return [min(each) for each in units]


def _exact_units(name: str, millis: Any, nanos: Any) -> set[str]:
    rest = nanos - millis * 10**6  # the two wrap alike
    # Arrow takes a negative day as unsigned, which lands far beyond any microsecond.
    if ((rest < 0) | (rest >= 10**6) | (millis >= 2**63 // 1000)).any():
        raise _refusal(name, "an INT96 time that is out of range")
    exact = {"ns": np.array_equal(nanos // 10**6, millis), "us": not (rest % 1000).any()}
    return {unit for unit in exact if exact[unit]}
