"""A model as a header holds it: a registered name, a version and plain values."""

import math
import struct
from dataclasses import dataclass, field
from enum import IntEnum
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


class Tag(IntEnum):
    NONE = 0
    FALSE = 1
    TRUE = 2
    INTEGER = 3
    FLOAT = 4
    DECIMAL = 5
    WORD = 6
    BYTES = 7
    LIST = 8
    TUPLE = 9
    MODEL = 10
    ARRAY = 11
    SCALAR = 12


@default_fenv
def pack_record(record: Record) -> bytes:
    """Raise LimitError for a record that `read_record` would refuse."""
    packed = _Packer().record(record, 0)
    if len(packed) > MAX_RECORD_BYTES:
        raise LimitError(
            f"the model's settings take {len(packed):,} bytes, and a file holds "
            f"{MAX_RECORD_BYTES:,}; let settings() return None and pass model= to read"
        )
    if record.settings:
        _combinations(record, 1, set())
    return packed


@default_fenv
def read_record(source: wire.Source) -> Record:
    record = _Reader(source).record(0)
    if record.settings:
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
        raise LimitError(
            f"a file's model may nest {MAX_MODEL_DEPTH} deep, and combine its members in "
            f"{MAX_COMBINATIONS} different ways"
        )
    return frozenset([(value.name, members)])


class _Budget:
    values = 0

    def spend(self, depth: int) -> None:
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            raise LimitError(
                f"a model's settings may hold {MAX_VALUES:,} values, nested {MAX_DEPTH} deep"
            )


class _Packer(_Budget):
    def record(self, record: Record, depth: int) -> bytes:
        versioned = record.version != 1
        parts = [wire.pack_word(record.name)]
        parts.append(wire.pack_number(2 * len(record.settings) + versioned))
        if versioned:
            parts.append(wire.pack_number(record.version))
        for key, value in record.settings.items():
            parts += [wire.pack_word(key), self.value(value, depth + 1)]
        return b"".join(parts)

    def value(self, value: Any, depth: int) -> bytes:
        self.spend(depth)
        tag, body = self._tagged(value, depth)
        return bytes([tag]) + body

    def _tagged(self, value: Any, depth: int) -> tuple[Tag, bytes]:
        match value:
            case None:
                return Tag.NONE, b""
            case np.ndarray() | np.generic() if value.dtype.kind in "biufc":
                body = pack_dtype(value.dtype) + pack_shape(value.shape) + value.tobytes()
                return Tag.ARRAY if isinstance(value, np.ndarray) else Tag.SCALAR, body
            case bool():
                return Tag.TRUE if value else Tag.FALSE, b""
            case int() if value.bit_length() <= 128:
                return Tag.INTEGER, wire.pack_signed(value)
            case float():
                return _pack_float(value)
            case str():
                return Tag.WORD, wire.pack_word(value)
            case bytes():
                return Tag.BYTES, wire.pack_string(value)
            case list() | tuple():
                items = b"".join(self.value(item, depth + 1) for item in value)
                tag = Tag.LIST if isinstance(value, list) else Tag.TUPLE
                return tag, wire.pack_number(len(value)) + items
            case Record():
                return Tag.MODEL, self.record(value, depth)
        raise ModelError(f"a file cannot hold this {type(value).__name__} as a model's setting")


def _pack_float(value: float) -> tuple[Tag, bytes]:
    exact = struct.pack("<d", value)
    if abs(value) < 1e9:  # the numbers that people type take two or three bytes
        for places in range(10):
            digits = round(value * 10**places)
            if struct.pack("<d", digits / 10**places) == exact and abs(digits) < 1 << 40:
                return Tag.DECIMAL, wire.pack_signed(digits) + bytes([places])
    return Tag.FLOAT, exact


class _Reader(_Budget):
    def __init__(self, source: wire.Source) -> None:
        self.source = source

    def record(self, depth: int) -> Record:
        name = wire.read_word(self.source)
        count, versioned = divmod(wire.read_number(self.source), 2)
        version = wire.read_number(self.source) if versioned else 1
        settings = {wire.read_word(self.source): self.value(depth + 1) for _ in range(count)}
        return Record(name, version, settings)

    def value(self, depth: int) -> Any:
        self.spend(depth)
        source = self.source
        match tag := wire.read_exactly(source, 1)[0]:
            case Tag.NONE:
                return None
            case Tag.FALSE | Tag.TRUE:
                return tag == Tag.TRUE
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
                items = [self.value(depth + 1) for _ in range(wire.read_number(source))]
                return items if tag == Tag.LIST else tuple(items)
            case Tag.MODEL:
                return self.record(depth)
            case Tag.ARRAY | Tag.SCALAR:
                return self._array() if tag == Tag.ARRAY else self._array()[()]
        raise VersionError("the file's model has a setting that needs a newer version of mixcode")

    def _array(self) -> Any:
        dtype, shape = read_dtype(self.source), read_shape(self.source)
        data = wire.read_exactly(self.source, math.prod(shape) * dtype.itemsize)
        # An empty array may not be wide either: a constructor would allocate by its other axes.
        if dtype.kind not in "biufc" or math.prod(filter(None, shape)) > MAX_RECORD_BYTES:
            raise DamagedError("the file is damaged: its model has an impossible array")
        return np.frombuffer(data, dtype).reshape(shape).copy()
