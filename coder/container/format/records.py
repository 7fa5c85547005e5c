"""A model as a header holds it: a registered name, a version and plain values."""

import itertools
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mixcode.container.format import wire
from mixcode.container.format.dtypes import pack_dtype, pack_shape, read_dtype, read_shape
from mixcode.errors import DamagedError, LimitError, ModelError, VersionError
from mixcode.fenv import default_fenv

MAX_RECORD_BYTES = 1 << 22
MAX_VALUES = 100_000
MAX_DEPTH = 16  # of models and lists together
# Compiling takes longer with each level of members, and with each different combination.
MAX_MODEL_DEPTH = 6
MAX_COMBINATIONS = 64


@dataclass(slots=True, eq=False)
class Record:
    name: str
    version: int = 1
    settings: dict[str, Any] = field(default_factory=dict)


class Tag:
    """The byte in front of a setting's value."""

    NONE, FALSE, TRUE = b"\x00", b"\x01", b"\x02"
    INTEGER, FLOAT, DECIMAL = b"\x03", b"\x04", b"\x05"
    WORD, BYTES = b"\x06", b"\x07"
    LIST, TUPLE, MODEL = b"\x08", b"\x09", b"\x0a"
    ARRAY, SCALAR = b"\x0b", b"\x0c"


@default_fenv
def pack_record(record: Record) -> bytes:
    """Raise LimitError for a record that `read_record` would refuse."""
    if len(packed := _pack_model(record, 0, itertools.count(1))) > MAX_RECORD_BYTES:
        raise LimitError(
            f"the model's settings take {len(packed):,} bytes, and a file holds "
            f"{MAX_RECORD_BYTES:,}; let settings() return None and pass model= to read"
        )
    if record.settings:
        _combinations(record, 1, set())
    return packed


@default_fenv
def read_record(source: wire.Source) -> Record:
    if (record := _read_model(source, 0, itertools.count(1))).settings:
        _combinations(record, 1, set())
    return record


def _combinations(value: Any, depth: int, seen: set[Any]) -> frozenset[Any]:
    """The models in `value`, each as its name and its members' combinations."""
    if isinstance(value, list | tuple):
        return frozenset().union(*(_combinations(item, depth, seen) for item in value))
    if not isinstance(value, Record):
        return frozenset()
    members = _combinations(list(value.settings.values()), depth + 1, seen)
    seen.add((value.name, members))
    if depth > MAX_MODEL_DEPTH or len(seen) > MAX_COMBINATIONS:
        most = f"{MAX_MODEL_DEPTH} deep, and combine its members in {MAX_COMBINATIONS}"
        raise LimitError(f"a file's model may nest {most} different ways")
    return frozenset([(value.name, members)])


def _count_value(tally: Iterator[int], depth: int) -> None:
    if next(tally) > MAX_VALUES or depth > MAX_DEPTH:
        raise LimitError(f"a model may hold {MAX_VALUES:,} values, nested {MAX_DEPTH} deep")


def _pack_model(record: Record, depth: int, tally: Iterator[int]) -> bytes:
    versioned = record.version != 1
    parts = [wire.pack_word(record.name), wire.pack_number(2 * len(record.settings) + versioned)]
    if versioned:
        parts.append(wire.pack_number(record.version))
    for key, value in record.settings.items():
        parts += [wire.pack_word(key), _pack_value(value, depth + 1, tally)]
    return b"".join(parts)


def _pack_value(value: Any, depth: int, tally: Iterator[int]) -> bytes:
    _count_value(tally, depth)
    match value:
        case None | True | False:
            return Tag.NONE if value is None else Tag.TRUE if value else Tag.FALSE
        case np.ndarray() | np.generic() if value.dtype.kind in "biufc":
            tag = Tag.ARRAY if isinstance(value, np.ndarray) else Tag.SCALAR
            return tag + pack_dtype(value.dtype) + pack_shape(value.shape) + value.tobytes()
        case int() if value.bit_length() <= 128:
            return Tag.INTEGER + wire.pack_signed(value)
        case float():
            return _pack_float(value)
        case str():
            return Tag.WORD + wire.pack_word(value)
        case bytes():
            return Tag.BYTES + wire.pack_string(value)
        case list() | tuple():
            items = b"".join(_pack_value(item, depth + 1, tally) for item in value)
            tag = Tag.LIST if isinstance(value, list) else Tag.TUPLE
            return tag + wire.pack_number(len(value)) + items
        case Record():
            return Tag.MODEL + _pack_model(value, depth, tally)
    raise ModelError(f"a file cannot hold this {type(value).__name__} as a model's setting")


def _pack_float(value: float) -> bytes:
    exact = struct.pack("<d", value)
    if abs(value) < 1e9:  # the numbers that people type take two or three bytes
        for places in range(10):
            digits = round(value * 10**places)
            if struct.pack("<d", digits / 10**places) == exact and abs(digits) < 1 << 40:
                return Tag.DECIMAL + wire.pack_signed(digits) + bytes([places])
    return Tag.FLOAT + exact


def _read_model(source: wire.Source, depth: int, tally: Iterator[int]) -> Record:
    name, (count, versioned) = wire.read_word(source), divmod(wire.read_number(source), 2)
    version = wire.read_number(source) if versioned else 1
    settings = {wire.read_word(source): _read_value(source, depth + 1, tally) for _ in range(count)}
    return Record(name, version, settings)


def _read_value(source: wire.Source, depth: int, tally: Iterator[int]) -> Any:
    _count_value(tally, depth)
    match tag := wire.read_exactly(source, 1):
        case Tag.NONE | Tag.FALSE | Tag.TRUE:
            return None if tag == Tag.NONE else tag == Tag.TRUE
        case Tag.INTEGER:
            return wire.read_signed(source)
        case Tag.FLOAT:
            return struct.unpack("<d", wire.read_exactly(source, 8))[0]
        case Tag.DECIMAL:
            return wire.read_signed(source) / 10 ** wire.read_exactly(source, 1)[0]
        case Tag.WORD:
            return wire.read_word(source)
        case Tag.BYTES:
            return wire.read_string(source)
        case Tag.LIST | Tag.TUPLE:
            items = [_read_value(source, depth + 1, tally) for _ in range(wire.read_number(source))]
            return items if tag == Tag.LIST else tuple(items)
        case Tag.MODEL:
            return _read_model(source, depth, tally)
        case Tag.ARRAY | Tag.SCALAR:
            return _read_array(source) if tag == Tag.ARRAY else _read_array(source)[()]
    raise VersionError("the file's model has a setting that needs a newer version of mixcode")


def _read_array(source: wire.Source) -> Any:
    dtype, shape = read_dtype(source), read_shape(source)
    data = wire.read_exactly(source, math.prod(shape) * dtype.itemsize)
    # An empty array may not be wide either: a constructor would allocate by its other axes.
    if dtype.kind not in "biufc" or math.prod(filter(None, shape)) > MAX_RECORD_BYTES:
        raise DamagedError("the file is damaged: its model has an impossible array")
    return np.frombuffer(data, dtype).reshape(shape).copy()
