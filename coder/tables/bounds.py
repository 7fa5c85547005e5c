"""The least and greatest values of a block's columns, which follow the entries of its index."""

import io
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mixcode.container.format import wire
from mixcode.tables.nesting import is_text

_UNKNOWN, _ALL_NULL, _NO_NULL, _SOME_NULL = range(4)
_PICKS = {_ALL_NULL: pa.nulls(3, pa.int8()), _NO_NULL: [0, 1, 0], _SOME_NULL: [0, 1, None]}
_LONGEST = 64  # bytes that are kept of a string
_UNVIEWED = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}


def plain_type(kind: Any) -> Any:
    """The type of the values, without a dictionary or views, for which Arrow lacks kernels."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return _UNVIEWED.get(kind.id, kind)


def pack_bounds(kind: Any, flats: Sequence[Any]) -> bytes:
    """Of one column, whose strings are numbered. They are unknown if it holds NaN, which libraries
    place differently."""
    flat, state, least, most = flats[0], _UNKNOWN, b"", b""
    if pa.types.is_dictionary(kind) and not flats[1].null_count:
        kind, flat = kind.value_type, flats[1].take(flat.unique())
        flat = flat.dictionary_decode().dictionary_encode() if is_text(kind) else flat
    with suppress(pa.ArrowNotImplementedError):  # some types have no order
        nan = pa.types.is_floating(kind) and pc.any(pc.is_nan(flat)).as_py()
        if is_text(kind) or (kind == flat.type and not nan):
            distinct = flat.dictionary if is_text(kind) else flat
            least, most = map(_spelled, pc.min_max(distinct).values())
            state = {0: _NO_NULL, len(flat): _ALL_NULL}.get(flat.null_count, _SOME_NULL)
    above = most[:_LONGEST] + b"\xff" * (len(most) > _LONGEST)
    ends = wire.pack_string(least[:_LONGEST]) + wire.pack_string(above)
    return wire.pack_number(state if above >= most else _UNKNOWN) + ends


def _spelled(end: Any) -> bytes:
    data: bytes = pa.repeat(end, 1).buffers()[-1].to_pybytes() if end.is_valid else b""
    return data if isinstance(end, pa.BinaryScalar) else data.rstrip(b"\0")


def read_bounds(packed: bytes, kinds: dict[int, Any]) -> dict[int, Any]:
    """For each of these columns whose bounds are known: its least value, its greatest, and a null
    if it has any or else the least again."""
    source, bounds = io.BytesIO(packed), {}
    for number in range(max(kinds, default=-1) + 1 if packed else 0):
        state, *ends = wire.read_number(source), wire.read_string(source), wire.read_string(source)
        if number in kinds and state in _PICKS:
            with suppress(pa.ArrowException, ValueError):  # for a type that has none
                values = pa.concat_arrays([_value(end, plain_type(kinds[number])) for end in ends])
                bounds[number] = values.take(_PICKS[state])
    return bounds


def _value(data: bytes, kind: Any) -> Any:
    if is_text(kind):
        return pa.array([data], pa.binary()).cast(kind, safe=False)  # it may end within a letter
    buffer = pa.py_buffer(data.ljust(kind.bit_width // 8 + 1, b"\0"))
    return pa.Array.from_buffers(kind, 1, [None, buffer])
