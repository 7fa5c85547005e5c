"""An Arrow array of any supported type as flat arrays, and back. Each type has one flat array of
its own, and then those of its members: a list has its lengths, a struct its nulls, and a dictionary
its indices."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from mixcode.errors import ArgumentTypeError, DamagedError, LimitError

DEEPEST = 48

_STRINGS = "string large_string string_view binary large_binary binary_view"
_TEXTS = {getattr(pa, name)().id for name in _STRINGS.split()}
LISTS = "list large_list map list_view large_list_view"


def is_any(names: str, kind: Any) -> bool:
    return any(getattr(types, f"is_{name}")(kind) for name in names.split())


def is_text(kind: Any) -> bool:
    """Whether its values are bytes of varying length."""
    return kind.id in _TEXTS


def storage_of(kind: Any) -> Any:
    return storage_of(kind.storage_type) if isinstance(kind, pa.BaseExtensionType) else kind


def member_fields(kind: Any) -> list[Any]:
    if types.is_dictionary(kind):
        return [pa.field("", kind.value_type)]
    return [kind.field(number) for number in range(kind.num_fields)]


def leaf_types(kind: Any, name: str, depth: int = 0) -> list[Any]:
    """Those of its flat arrays. Refuses a type that is not supported."""
    kind = storage_of(kind)
    if kind.id in _TEXTS or is_any("primitive null decimal fixed_size_binary", kind):
        return [kind]
    if not is_any(f"struct dictionary fixed_size_list {LISTS}", kind):
        raise ArgumentTypeError(f"column {name!r} holds the type {kind}, which is not supported")
    if depth == DEEPEST:
        raise LimitError(f"column {name!r} is nested more than {DEEPEST} deep")
    members = (leaf_types(each.type, name, depth + 1) for each in member_fields(kind))
    return [kind.index_type if types.is_dictionary(kind) else pa.int64(), *chain(*members)]


def split(array: Any) -> tuple[Any, list[Any]]:
    """Its own flat array, and its members, which are null wherever a null hides them."""
    while isinstance(array, pa.ExtensionArray):
        array = array.storage
    kind = array.type
    if types.is_dictionary(kind):
        return array.indices, [array.dictionary]
    if not (kind.num_fields or types.is_struct(kind)):
        return _as_bytes(array) if is_text(kind) else array, []
    nulls = array.is_null().to_numpy(zero_copy_only=False)
    own = pa.array(np.zeros(len(array), np.int8), mask=nulls)
    if types.is_struct(kind):
        return own, [_masked(array.field(number), nulls) for number in range(kind.num_fields)]
    if types.is_fixed_size_list(kind):
        items = array.values.slice(array.offset * kind.list_size, len(array) * kind.list_size)
        return own, [_masked(items, nulls.repeat(kind.list_size))]
    if types.is_map(kind):  # which has no `flatten` of its own
        parts = array.buffers()[:2], array.null_count, array.offset, [array.values]
        array = pa.Array.from_buffers(pa.list_(kind.field(0)), len(array), *parts)
    return array.value_lengths(), [array.flatten()]


def _as_bytes(text: Any) -> Any:
    return text.view(pa.binary()) if types.is_string(text.type) else text.cast(pa.large_binary())


def _masked(array: Any, hidden: Any) -> Any:
    if array.null_count == len(array) or not hidden.any():
        return array
    return pa.StructArray.from_arrays([array], [""], mask=pa.array(hidden)).flatten()[0]


def walk(array: Any, shared: bool = False) -> Iterator[tuple[Any, bool]]:
    """Each flat array, and whether it is part of a dictionary."""
    own, members = split(array)
    yield own, shared
    for member in members:
        yield from walk(member, shared or types.is_dictionary(storage_of(array.type)))


def flat_arrays(array: Any) -> Iterator[Any]:
    return (flat for flat, _ in walk(array))


def same(first: Any, second: Any) -> bool:
    """As `equals` for flat arrays, where a NaN equals itself and zeros have signs."""
    if types.is_floating(first.type) and first.type == second.type:
        first, second = (each.view(f"int{each.type.bit_width}") for each in (first, second))
    return bool(first.equals(second))


def join(kind: Any, flat: Iterator[Any], parent: Any = None) -> Any:
    """`flat` gives its flat arrays. A member that may not be null gets its `parent`'s."""
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(join(kind.storage_type, flat, parent))
    stored = next(flat)
    own = _filled(stored, parent) if parent and parent.null_count and stored.null_count else stored
    if own.type == kind:
        return own
    hiding = stored if is_any("struct fixed_size_list", kind) else None
    members = [join(f.type, flat, None if f.nullable else hiding) for f in member_fields(kind)]
    if types.is_dictionary(kind):
        indices = own if len(members[0]) else stored
        return pa.DictionaryArray.from_arrays(indices, members[0], ordered=kind.ordered)
    buffers = [own.buffers()[0]]
    if is_any(LISTS, kind):
        lengths = np.frombuffer(own.buffers()[1], np.int64, len(own))
        offsets, wide = np.append(0, lengths.cumsum()), is_any("large_list large_list_view", kind)
        if lengths.view(np.uint64).max(initial=0) > offsets[-1] or offsets[-1] != len(members[0]):
            raise DamagedError("the lengths of its lists do not add up")
        given = [offsets[:-1], lengths] if is_any("list_view large_list_view", kind) else [offsets]
        buffers += [pa.py_buffer(each.astype(np.int64 if wide else np.int32)) for each in given]
    if types.is_map(kind) and members[0].field(0).null_count + members[0].null_count:
        raise DamagedError("a map has a null key")  # at which Arrow would abort
    return pa.Array.from_buffers(kind, len(own), buffers, own.null_count, children=members)


def _filled(flat: Any, parent: Any) -> Any:
    """With zeros or empty strings under the parent's nulls, since Parquet takes no null there."""
    if len(flat) % len(parent):
        raise DamagedError("a member has the wrong length")
    if types.is_null(flat.type):
        return flat
    valid = np.asarray(flat.is_valid()).reshape(len(parent), -1)
    bitmap = np.packbits(valid | np.asarray(parent.is_null())[:, None], bitorder="little")
    plain = flat.cast(pa.large_binary()) if is_any("string_view binary_view", flat.type) else flat
    buffers = [pa.py_buffer(bitmap), *plain.buffers()[1:]]
    return pa.Array.from_buffers(plain.type, len(flat), buffers).cast(flat.type, safe=False)
