"""An Arrow array of any supported type as flat arrays, and back.

Each type has one flat array of its own, and then those of its members: a list has its lengths, a
struct its nulls, and a dictionary its indices.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from mixcode.errors import ArgumentTypeError, DamagedError, LimitError

DEEPEST = 48

_STRINGS = "string large_string string_view binary large_binary binary_view"
_FLAT = f"null primitive decimal fixed_size_binary {_STRINGS}"
_LISTS = "list large_list map list_view large_list_view"


def _is(names: str, kind: Any) -> bool:
    return any(getattr(types, f"is_{name}")(kind) for name in names.split())


def is_text(kind: Any) -> bool:
    """Whether its values are bytes of varying length."""
    return _is(_STRINGS, kind)


def storage_of(kind: Any) -> Any:
    return storage_of(kind.storage_type) if isinstance(kind, pa.BaseExtensionType) else kind


def member_types(kind: Any) -> list[Any]:
    if types.is_dictionary(kind):
        return [kind.value_type]
    return [kind.field(number).type for number in range(kind.num_fields)]


def count_leaves(kind: Any, name: str, depth: int = 0) -> int:
    """Refuses a type that is not supported."""
    kind = storage_of(kind)
    if not kind.num_fields and _is(_FLAT, kind):
        return 1
    if not _is(f"struct dictionary fixed_size_list {_LISTS}", kind):
        raise ArgumentTypeError(f"column {name!r} holds the type {kind}, which is not supported")
    if depth == DEEPEST:
        raise LimitError(f"column {name!r} is nested more than {DEEPEST} deep")
    return 1 + sum(count_leaves(member, name, depth + 1) for member in member_types(kind))


def split(array: Any) -> tuple[Any, list[Any]]:
    """Its own flat array, and its members."""
    while isinstance(array, pa.ExtensionArray):
        array = array.storage
    kind = array.type
    if types.is_dictionary(kind):
        return array.indices, [array.dictionary]
    if not (kind.num_fields or types.is_struct(kind)):
        return array.cast(pa.large_binary()) if is_text(kind) else array, []
    nulls = array.is_null().to_numpy(zero_copy_only=False)
    own = pa.array(np.zeros(len(array), np.int8), mask=nulls)
    if types.is_struct(kind):
        return own, [array.field(number) for number in range(kind.num_fields)]
    if types.is_fixed_size_list(kind):
        return own, [array.values.slice(array.offset * kind.list_size, len(array) * kind.list_size)]
    if types.is_map(kind):  # which has no `flatten` of its own
        parts = array.buffers()[:2], array.null_count, array.offset, [array.values]
        array = pa.Array.from_buffers(pa.list_(kind.field(0)), len(array), *parts)
    return array.value_lengths(), [array.flatten()]


def flat_arrays(array: Any) -> Iterator[Any]:
    own, members = split(array)
    yield own
    for member in members:
        yield from flat_arrays(member)


def survey(array: Any) -> tuple[int, list[Any]]:
    """About the bytes that its rows take, and apart from those its dictionaries."""
    kind = array.type
    if types.is_primitive(kind):
        return 8 * len(array), []
    own, members = split(array)
    size, dictionaries = max(own.nbytes, 8 * len(own)), list[Any]()
    if types.is_dictionary(storage_of(kind)):
        return size, members
    for more, found in map(survey, members):
        size, dictionaries = size + more, dictionaries + found
    return size, dictionaries


def own_type(kind: Any) -> Any:
    if types.is_dictionary(kind):
        return kind.index_type
    return pa.int64() if kind.num_fields or types.is_struct(kind) else kind


def join(kind: Any, flat: Iterator[Any]) -> Any:
    """`flat` gives a function for each flat array, from its type to the array."""
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(join(kind.storage_type, flat))
    own = next(flat)(own_type(kind))
    if own.type == kind:
        return own
    members = [join(member, flat) for member in member_types(kind)]
    if types.is_dictionary(kind):
        return pa.DictionaryArray.from_arrays(own, members[0], ordered=kind.ordered)
    buffers = [own.buffers()[0]]
    if _is(_LISTS, kind):
        lengths = np.frombuffer(own.buffers()[1], np.int64, len(own))
        offsets, wide = np.append(0, lengths.cumsum()), _is("large_list large_list_view", kind)
        if lengths.view(np.uint64).max(initial=0) > offsets[-1] or offsets[-1] != len(members[0]):
            raise DamagedError("the lengths of its lists do not add up")
        given = [offsets[:-1], lengths] if _is("list_view large_list_view", kind) else [offsets]
        buffers += [pa.py_buffer(each.astype(np.int64 if wide else np.int32)) for each in given]
    if types.is_map(kind) and members[0].field(0).null_count + members[0].null_count:
        raise DamagedError("a map has a null key")  # at which Arrow would abort
    return pa.Array.from_buffers(kind, len(own), buffers, own.null_count, children=members)
