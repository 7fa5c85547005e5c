"""Instructions that read, write and copy cells."""

import functools
from collections.abc import Callable
from typing import Any

from numba import types

from mixcode.compiler.backend.internals import as_dtype, cgutils
from mixcode.compiler.backend.kinds import Built, OneOf, Stored, is_members, layout_of
from mixcode.compiler.objects.layout import CELL, Fixed, Members, Record

WORD = cgutils.intp_t


def moved(builder: Any, pointer: Any, offset: int, kind: Any = cgutils.int8_t) -> Any:
    """A pointer to `kind`, `offset` bytes further on."""
    start = builder.bitcast(pointer, cgutils.voidptr_t)
    return builder.bitcast(builder.gep(start, [WORD(offset)], inbounds=True), kind.as_pointer())


def load_word(builder: Any, pointer: Any, offset: int, kind: Any = WORD) -> Any:
    return builder.load(moved(builder, pointer, offset, kind))


def make_array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """An array over memory that Python keeps alive, so that it counts no references."""
    layout = layout_of(kind)
    if isinstance(layout, Members):
        itemsize, data = WORD(layout.stride), moved(builder, data, CELL)
    else:
        itemsize = WORD(as_dtype(kind.dtype).itemsize)
    strides = [itemsize]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    model = context.data_model_manager[kind]
    array, place = model.get_value_type()(None), model.get_field_position
    data = builder.bitcast(data, array.type.elements[place("data")])
    count = functools.reduce(functools.partial(builder.mul, flags=["nsw"]), shape or [WORD(1)])
    for name, value in ("nitems", count), ("itemsize", itemsize), ("data", data):
        array = builder.insert_value(array, value, place(name))
    for axis, length in enumerate(shape):
        array = builder.insert_value(array, length, [place("shape"), axis])
        array = builder.insert_value(array, strides[axis], [place("strides"), axis])
    return array


def load(context: Any, builder: Any, kind: Any, pointer: Any) -> Any:
    if isinstance(kind, Stored):
        return pointer
    if isinstance(kind, types.Array):
        shape = [load_word(builder, pointer, CELL * (1 + axis)) for axis in range(kind.ndim)]
        data = load_word(builder, pointer, 0, cgutils.voidptr_t)
        return make_array(context, builder, kind, data, shape)
    layout = layout_of(kind)
    if isinstance(layout, Fixed):
        return context.get_constant_generic(builder, types.unliteral(kind), layout.value)
    typed = moved(builder, pointer, 0, context.get_data_type(kind))
    return context.unpack_value(builder, kind, typed)


def store(context: Any, builder: Any, kind: Any, value: Any, pointer: Any) -> None:
    """Write a value in its layout. Arrays must be C-contiguous, and go by reference."""
    layout = layout_of(kind)
    if isinstance(kind, Stored):
        copy_bytes(builder, pointer, value, WORD(layout.cells * CELL))
    elif isinstance(layout, Record):
        kinds = kind.fields.values() if isinstance(kind, Built) else kind
        for index, (field, offset) in enumerate(zip(kinds, layout.offsets.values(), strict=True)):
            item = builder.extract_value(value, index)
            store(context, builder, field, item, moved(builder, pointer, offset))
    elif isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        data = moved(builder, array.data, -CELL if is_members(kind) else 0)
        for index, word in enumerate([data, *cgutils.unpack_tuple(builder, array.shape)]):
            builder.store(word, moved(builder, pointer, CELL * index, word.type))
    elif not isinstance(layout, Fixed):
        typed = moved(builder, pointer, 0, context.get_data_type(kind))
        context.pack_value(builder, kind, value, typed)


def copy_bytes(builder: Any, target: Any, source: Any, size: Any) -> None:
    target, source = (builder.bitcast(each, cgutils.voidptr_t) for each in (target, source))
    cgutils.raw_memcpy(builder, target, source, size, 1)


def for_actual_kind(builder: Any, kind: Any, pointer: Any, emit: Callable[[Any], None]) -> None:
    """Emit code for whichever type a member turns out to have."""
    if not isinstance(kind, OneOf):
        emit(kind)
        return
    *others, last = kind.options
    otherwise, done = builder.append_basic_block(), builder.append_basic_block()
    switch = builder.switch(load_word(builder, pointer, -CELL), otherwise)
    blocks = [builder.append_basic_block() for _ in others]
    for tag, block in enumerate(blocks):
        switch.add_case(WORD(tag), block)
    for option, block in zip([*others, last], [*blocks, otherwise], strict=True):
        builder.position_at_end(block)
        emit(option)
        builder.branch(done)
    builder.position_at_end(done)


def copy_state(context: Any, builder: Any, kind: Any, target: Any, source: Any) -> None:
    """Give one object the state of another that was packed from an equal one."""
    if isinstance(kind, Stored):
        for name, field in kind.fields.items():
            offset = kind.layout.offsets[name]
            places = (moved(builder, each, offset) for each in (target, source))
            copy_state(context, builder, field, *places)
    elif isinstance(kind, types.Array):
        _copy_items(context, builder, kind, target, source)
    else:
        store(context, builder, kind, load(context, builder, kind, source), target)


def _copy_items(context: Any, builder: Any, kind: Any, target: Any, source: Any) -> None:
    to, origin = (
        context.make_array(kind)(context, builder, load(context, builder, kind, pointer))
        for pointer in (target, source)
    )
    if kind.mutable:
        copy_bytes(builder, to.data, origin.data, builder.mul(to.nitems, to.itemsize))
    if is_members(kind):
        with cgutils.for_range(builder, to.nitems) as loop:
            offset = builder.mul(loop.index, to.itemsize)
            pair = [builder.gep(moved(builder, array.data, 0), [offset]) for array in (to, origin)]
            for_actual_kind(
                builder, kind.dtype, pair[0], lambda item: copy_state(context, builder, item, *pair)
            )


def stack_cells(builder: Any, count: int) -> Any:
    return moved(builder, cgutils.alloca_once(builder, WORD, size=max(count, 1)), 0)
