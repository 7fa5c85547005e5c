"""Fitting a batch to a file's schema, where that changes no value and no meaning."""

import re
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import types

from mixcode.errors import ArgumentError
from mixcode.tables import nesting
from mixcode.tables.nesting import flat_arrays, member_fields, same, split
from mixcode.tables.schemas import wrapped

_SCALARS = "integer floating decimal", "date timestamp", "time", "duration"
_FAMILIES = *_SCALARS, "struct", f"fixed_size_list {nesting.LISTS}"
_MERE_LABELS = "arrow.uuid", "arrow.json"
_LENGTH = re.compile(rb"(\d+);")


def conformed(batch: Any, schema: Any) -> Any:
    # `equals` alone overlooks metadata, and the parameters of an extension type.
    if batch.schema.equals(schema) and batch.schema.serialize() == schema.serialize():
        return batch
    if batch.schema.names != schema.names:
        raise ArgumentError(f"the file has the columns {schema.names}, not {batch.schema.names}")
    columns = list(map(_cast, map(wrapped, batch.columns), batch.schema, schema))
    return pa.RecordBatch.from_arrays(columns, schema=schema) if columns else batch


def _cast(column: Any, given: Any, field: Any) -> Any:
    with suppress(pa.ArrowException):
        if _keeps_meaning(column, given, field) and (field.nullable or not column.null_count):
            if column.type == field.type:
                return column
            if column.null_count == len(column):
                return pa.nulls(len(column), field.type)
            cast = column.cast(field.type)
            if all(map(same, flat_arrays(cast.cast(column.type)), flat_arrays(column))):
                return cast
    raise ArgumentError(f"column {field.name!r} is {given.type}, and does not fit {field}")


def _keeps_meaning(array: Any, given: Any, field: Any) -> bool:
    """Arrow casts a time to a number and back unchanged, so the way back proves too little."""
    if array.null_count == len(array):
        return True
    _check_enum(array, field)
    labels = [_unknown_extension(each) for each in (given, field)]
    if all(labels) and labels[0] != labels[1]:
        return False
    (meaning, source), (wanted, target) = _meaning(array.type), _meaning(field.type)
    if meaning != wanted or not source.num_fields:
        return meaning == wanted
    while types.is_dictionary(nesting.storage_of(array.type)):
        (array,) = split(array)[1]
    ours, theirs = member_fields(source), member_fields(target)
    if (names := [each.name for each in ours]) != [each.name for each in theirs]:
        named = {each.name: each for each in theirs}  # Arrow pairs by name, or else by place
        theirs = list(map(named.get, names, theirs + ours[len(theirs) :]))
    return all(map(_keeps_meaning, split(array)[1], ours, theirs))


def _meaning(kind: Any) -> tuple[list[Any], Any]:
    """What types share if one may stand for the other, and the type beneath any wrapping."""
    if types.is_dictionary(kind):
        return _meaning(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        meaning, beneath = _meaning(kind.storage_type)
        parameters = getattr(kind, "__arrow_ext_serialize__", kind.__str__)()
        own = [] if kind.extension_name in _MERE_LABELS else [kind.extension_name, parameters]
        return own + meaning, beneath
    if nesting.is_text(kind) or types.is_fixed_size_binary(kind):
        return ["bytes"], kind
    family = next((names for names in _FAMILIES if nesting.is_any(names, kind)), kind)
    return [family, bool(getattr(kind, "tz", None))], kind


def _unknown_extension(field: Any) -> dict[bytes, bytes]:
    """Arrow leaves an extension type that is not registered in the field's metadata."""
    about = field.metadata or {}
    return {key: about[key] for key in about if key.startswith(b"ARROW:extension:")}


def _check_enum(array: Any, field: Any) -> None:
    """Polars keeps an Enum's members in the schema, and reads any other value as null."""
    for key, listed in (field.metadata or {}).items():
        if key.startswith(b"_PL_ENUM_VALUES"):
            members, end = set(), 0
            while found := _LENGTH.match(listed, end):
                members.add(listed[found.end() : (end := found.end() + int(found[1]))])
            used = array.unique().drop_null().to_pylist()
            if others := [each for each in used if str(each).encode() not in members]:
                raise ArgumentError(f"the Enum {field.name!r} has no member {others[0]!r}")
