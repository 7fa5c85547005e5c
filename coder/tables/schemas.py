"""A schema as an Arrow IPC message, which does not hold every type."""

import json
from contextlib import suppress
from typing import Any, Self

import pyarrow as pa
from pyarrow import types

from mixcode.errors import ArgumentTypeError
from mixcode.tables.frames import refuse_objects
from mixcode.tables.nesting import leaf_types

_NAME = b"ARROW:extension:name"
_INERT = b"ARROW:extension\x01name"  # as long, so that it can stand in within a message
_OF_PANDAS = "pandas.interval", "pandas.period"
_NEVER_OF_DICTIONARIES = *_OF_PANDAS, "arrow.uuid", "arrow.json", "arrow.bool8"


class Categories(pa.ExtensionType):  # type: ignore[misc]
    """A dictionary of pandas' intervals or periods, which Arrow can neither store nor convert."""

    def __init__(self, storage: Any, about: bytes) -> None:
        self._about = about
        super().__init__(storage, "mixcode.categories")

    def __arrow_ext_serialize__(self) -> bytes:
        return self._about

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: Any, about: bytes) -> Self:
        return cls(storage, about)

    def to_pandas_dtype(self) -> Self:
        return self

    def __from_arrow__(self, column: Any) -> Any:
        from pandas.api.types import union_categoricals

        chunks = getattr(column, "chunks", [column]) or [pa.nulls(0, self)]
        joined = union_categoricals([self._categorical(chunk.storage) for chunk in chunks])
        return joined.as_ordered() if self.storage_type.ordered else joined

    def _categorical(self, array: Any) -> Any:
        import pandas as pd

        about, values = json.loads(self._about or "{}"), array.dictionary
        if "closed" in about:
            ends = [end.to_pandas() for end in values.flatten()]
            values = pd.IntervalIndex.from_arrays(*ends, about["closed"])
        elif "freq" in about:
            values = pd.PeriodDtype(about["freq"]).__from_arrow__(values)
        else:
            values = values.to_pandas()
        return pd.Categorical.from_codes(array.indices.cast("int64").fill_null(-1), values)


pa.register_extension_type(Categories(pa.null(), b""))


def wrapped(column: Any) -> Any:
    """As `Categories`, if it is such a dictionary."""
    if (kind := _stored_type(column.type)) == column.type:
        return column
    values, ordered = column.dictionary.storage, column.type.ordered
    return kind.wrap_array(pa.DictionaryArray.from_arrays(column.indices, values, ordered=ordered))


def _stored_type(kind: Any) -> Any:
    values: Any = kind.value_type if types.is_dictionary(kind) else None
    if getattr(values, "extension_name", None) not in _OF_PANDAS:
        return kind
    storage = pa.dictionary(kind.index_type, values.storage_type, kind.ordered)
    return Categories(storage, values.__arrow_ext_serialize__())


def storable(schema: Any) -> Any:
    """The schema that a reader will get. Refuses one that would come back as another."""
    refuse_objects(schema)
    if not hasattr(schema, "__arrow_c_schema__"):
        raise ArgumentTypeError("writing needs schema=, such as pyarrow.Schema.from_pandas(frame)")
    schema = schema if isinstance(schema, pa.Schema) else pa.schema(schema)
    fields = [field.with_type(_stored_type(field.type)) for field in schema]
    for field in fields:
        leaf_types(field.type, field.name)
    for field in [] if _survives(fields) else fields:
        if not _survives([field]):
            name, kind = field.name, field.type
            raise ArgumentTypeError(f"Arrow cannot store column {name!r}, of the type {kind}")
    return pa.schema(fields, schema.metadata)


def _survives(fields: list[Any]) -> bool:
    with suppress(Exception):  # an extension type's own code may raise anything
        schema = pa.schema(fields)
        return bool(read_schema(schema.serialize().to_pybytes()).types == schema.types)
    return False


def read_schema(message: bytes) -> Any:
    """Arrow writes a dictionary of an extension type as an extension of a dictionary, and 0.2 let
    it. So the message is first read with no extension type made."""
    plain = pa.ipc.read_schema(pa.py_buffer(message.replace(_NAME, _INERT)))
    if _NAME not in message:
        return plain
    for number, field in enumerate(plain):
        name = (field.metadata or {}).get(_INERT, b"").decode()
        if types.is_dictionary(field.type) and name in _NEVER_OF_DICTIONARIES:
            about = field.metadata | {_INERT: b"mixcode.categories"}
            plain = plain.set(number, field.with_metadata(about))
            message = plain.serialize().to_pybytes().replace(_INERT, _NAME)
    return pa.ipc.read_schema(pa.py_buffer(message))
