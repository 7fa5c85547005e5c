"""The function that Python calls: a C function of the fast calling convention.

It copies each object's cells to the stack, where LLVM can keep them in registers because nothing
else points to them. It runs the kernel without the GIL, and copies the cells back. Its `self`
holds Python hooks to unpack a compound result and to raise an exception, and an attribute's name.
"""

import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mixcode.compiler.backend import attributes, callees, cells  # noqa: F401 (registers itself)
from mixcode.compiler.backend.cells import WORD
from mixcode.compiler.backend.emit import assemble
from mixcode.compiler.backend.internals import cgutils, config, global_compiler_lock
from mixcode.compiler.backend.kinds import Stored, is_members, kind_of, layout_of
from mixcode.compiler.backend.library import Library, contexts
from mixcode.compiler.fingerprint import class_with, fingerprint
from mixcode.compiler.marks import Attempt, Kernel, Marked
from mixcode.compiler.objects.layout import CELL, Address, Fixed, Layout, Number, Record, tokens_in
from mixcode.compiler.objects.packing import DATA_OFFSET, SHAPE_OFFSET
from mixcode.compiler.storage.machine_code import ENTRY_NAME, MachineCode
from mixcode.errors import ArgumentError, MixcodeError, ModelError

_OBJECT = cgutils.voidptr_t
_UNPACK_HOOK, _RAISE_HOOK, _ADDRESS_NAME = range(3)
_builds = itertools.count()


def build(
    target: Marked, layouts: tuple[Layout, ...], symbol: str = ENTRY_NAME, cpus: Sequence[str] = ()
) -> list[MachineCode]:
    if next(_builds) == 0:
        logging.getLogger("mixcode.compiler").info("compiling; later runs will start at once")
    for token in tokens_in(layouts):  # code from new constants must not get the old ones' hash
        if fingerprint(cls := class_with(token)) != token:
            raise ModelError(f"{cls.__name__} or a constant that it uses changed after it started")
    with global_compiler_lock:
        # NUMBA_DISABLE_JIT is for debugging the user's functions. Python cannot run ours.
        disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
        try:
            return assemble(*_build(target, layouts), symbol, list(cpus))
        except (MixcodeError, MemoryError):
            raise
        except Exception as error:  # whatever it is, the file being read is not at fault
            raise ModelError(f"Numba cannot compile this: {_innermost(error)}") from error
        finally:
            config.DISABLE_JIT = disabled


def _innermost(error: Exception) -> str:
    """Numba's message, without the line it adds for every enclosing call."""
    lines = str(error).partition("\nDuring: ")[0].splitlines()
    place = next((line for line in str(error).splitlines() if 'File "' in line), "")
    cause = "\n".join(line for line in lines if not line.startswith("Failed in nopython")).strip()
    return cause if place in cause else f"{cause}\n{place.rstrip(':')}"


def _build(target: Marked, layouts: tuple[Layout, ...]) -> tuple[Library, Layout]:
    kinds = tuple(map(kind_of, layouts))
    typing, context = contexts()
    typing.refresh()
    context.refresh()
    context = context.subtarget(enable_nrt=True)
    result = callees.result_kind(target, kinds)
    library = Library(context.codegen(), ENTRY_NAME)
    module = library.create_ir_module(ENTRY_NAME)
    with context.push_code_library(library):
        body, result = _define_body(context, module, target, kinds, result)
        _define_entry(context, module, body, layouts, result, isinstance(target, Attempt))
    library.add_ir_module(module)
    context.post_lowering(module, library)
    return library, layout_of(result)


def _define_body(context: Any, module: Any, target: Marked, kinds: Any, result: Any) -> Any:
    """The call, in Numba's own convention. Gives the function and its result's type."""
    gatherer = _gatherer(result)
    returned = callees.result_kind(gatherer, (result,)) if gatherer else result
    body = ir.Function(module, context.call_conv.get_function_type(returned, kinds), "body")
    body.attributes.add("alwaysinline")
    builder = ir.IRBuilder(body.append_basic_block())
    values = context.call_conv.decode_arguments(builder, kinds, body)
    value = callees.emit_call(context, builder, target, kinds, values)
    if gatherer:
        copy = callees.emit_call(context, builder, gatherer, (result,), [value])
        context.nrt.decref(builder, result, value)
        value = copy
    context.call_conv.return_value(builder, context.get_return_value(builder, returned, value))
    return body, returned


_FROM_LIST, _FROM_STRIDED = Kernel(lambda items: np.array(items)), Kernel(lambda view: view.copy())


def _gatherer(kind: Any) -> Kernel | None:
    """A list or a strided array goes back to Python as a contiguous array."""
    if isinstance(kind, types.Array) and kind.layout != "C" and not is_members(kind):
        return _FROM_STRIDED
    return _FROM_LIST if isinstance(kind, types.List) else None


def _define_entry(
    context: Any, module: Any, body: Any, layouts: tuple[Layout, ...], result: Any, attempt: bool
) -> None:
    prototype = ir.FunctionType(_OBJECT, [_OBJECT, _OBJECT.as_pointer(), WORD])
    entry = ir.Function(module, prototype, ENTRY_NAME)
    builder = ir.IRBuilder(entry.append_basic_block())
    python, (hooks, objects, _) = context.get_python_api(builder), entry.args
    values = [
        _unbox(python, hooks, layout, builder.load(builder.gep(objects, [WORD(index)])))
        for index, layout in enumerate(layouts)
    ]
    with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, python.err_occurred())):
        builder.ret(_OBJECT(None))

    homes = {i: values[i] for i, layout in enumerate(layouts) if isinstance(layout, Record)}
    sizes = {i: WORD(layouts[i].cells * CELL) for i in homes}
    _refuse_overlap(python, hooks, [(homes[i], sizes[i]) for i in homes])
    for i, home in homes.items():
        values[i] = cells.stack_cells(builder, layouts[i].cells)
        cells.copy_bytes(builder, values[i], home, sizes[i])
    kinds = tuple(map(kind_of, layouts))
    release = cgutils.true_bit
    if attempt:
        counts = isinstance(layouts[-1], Number)
        release = cgutils.is_true(builder, values[-1]) if counts else cgutils.false_bit
    with _without_gil(python, release):
        status, value = context.call_conv.call_function(builder, body, result, kinds, values)
    if attempt:
        with cgutils.if_unlikely(builder, status.is_error):
            python.return_none()
    for i, home in homes.items():
        cells.copy_bytes(builder, home, values[i], sizes[i])
    if not attempt:
        _raise_if_failed(python, hooks, status)
    builder.ret(_box(python, hooks, result, value))


@contextmanager
def _without_gil(python: Any, condition: Any) -> Iterator[None]:
    builder = python.builder
    thread = cgutils.alloca_once(builder, _OBJECT)
    with builder.if_then(condition):
        builder.store(python.save_thread(), thread)
    yield
    with builder.if_then(condition):
        python.restore_thread(builder.load(thread))


def _raise_if_failed(python: Any, hooks: Any, status: Any) -> None:
    builder = python.builder
    with cgutils.if_unlikely(builder, status.is_error):
        with builder.if_then(status.is_user_exc):
            _raise(python, hooks, builder.load(status.excinfoptr))
        builder.ret(_call_hook(python, hooks, _RAISE_HOOK, WORD(0), WORD(0)))


def _refuse_overlap(python: Any, hooks: Any, spans: list[tuple[Any, Any]]) -> None:
    """Two copies of the same cells would overwrite each other on the way back."""
    builder = python.builder
    for (a, a_size), (b, b_size) in itertools.combinations(spans, 2):
        if a_size.constant and b_size.constant:
            before = builder.icmp_unsigned("<", a, builder.gep(b, [b_size]))
            after = builder.icmp_unsigned("<", b, builder.gep(a, [a_size]))
            with cgutils.if_unlikely(builder, builder.and_(before, after)):
                error = ArgumentError, ("a compiled object was passed twice in one call",), None
                _raise(python, hooks, python.serialize_uncached(error))


def _raise(python: Any, hooks: Any, exception: Any) -> None:
    builder = python.builder
    address = builder.ptrtoint(builder.extract_value(exception, 0), WORD)
    size = builder.sext(builder.extract_value(exception, 1), WORD)
    builder.ret(_call_hook(python, hooks, _RAISE_HOOK, address, size))


def _call_hook(python: Any, hooks: Any, which: int, *words: Any) -> Any:
    numbers = [python.long_from_ssize_t(word) for word in words]
    result = python.call_function_objargs(python.tuple_getitem(hooks, which), numbers)
    for number in numbers:
        python.decref(number)
    return result


def _unbox(python: Any, hooks: Any, layout: Layout, item: Any) -> Any:
    context, builder, kind = python.context, python.builder, kind_of(layout)
    if isinstance(layout, Address):
        return builder.ptrtoint(item, WORD)
    if isinstance(kind, Stored) and not layout.cells:
        return item  # any address will do
    if isinstance(kind, Stored):
        address = python.object_getattr(item, python.tuple_getitem(hooks, _ADDRESS_NAME))
        pointer = python.long_as_voidptr(address)
        python.decref(address)
        return pointer
    if isinstance(kind, types.Array):
        lengths = cells.load_word(builder, item, SHAPE_OFFSET, _OBJECT)
        shape = [cells.load_word(builder, lengths, CELL * axis) for axis in range(kind.ndim)]
        data = cells.load_word(builder, item, DATA_OFFSET, _OBJECT)
        return cells.make_array(context, builder, kind, data, shape)
    if isinstance(layout, Fixed):
        return cells.load(context, builder, kind, None)
    if isinstance(kind, types.Float):
        return context.cast(builder, python.float_as_double(item), types.float64, kind)
    if isinstance(kind, types.Boolean):
        return cgutils.is_true(builder, python.object_istrue(item))
    reader = "PyLong_AsLongLong" if kind.signed else "PyLong_AsUnsignedLongLongMask"
    read = cgutils.get_or_insert_function(builder.module, ir.FunctionType(WORD, [_OBJECT]), reader)
    return context.cast(builder, builder.call(read, [item]), types.uint64, kind)


def _box(python: Any, hooks: Any, kind: Any, value: Any) -> Any:
    context, builder = python.context, python.builder
    if isinstance(kind, types.Number | types.Boolean | types.NoneType):
        return python.from_native_value(types.unliteral(kind), value)
    buffer = cells.stack_cells(builder, layout_of(kind).cells)
    cells.store(context, builder, kind, value, buffer)
    result = _call_hook(python, hooks, _UNPACK_HOOK, builder.ptrtoint(buffer, WORD))
    context.nrt.decref(builder, kind, value)
    return result
