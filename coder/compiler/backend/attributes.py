"""Fields, methods, properties and class constants of native objects."""

import inspect
from typing import Any, cast

from numba import TypingError, types
from numba.extending import infer_getattr, lower_getattr_generic, lower_setattr_generic

from mixcode.compiler.backend import cells
from mixcode.compiler.backend.callees import Callee, Method, emit_call, result_kind
from mixcode.compiler.backend.internals import AttributeTemplate, cgutils, imputils
from mixcode.compiler.backend.kinds import Built, OneOf, Stored, is_members, options_of
from mixcode.compiler.backend.library import contexts
from mixcode.compiler.marks import NATIVE, Kernel, method_kernel
from mixcode.errors import ModelError


def _member(owner: Any, name: str) -> Any:
    if isinstance(owner, Stored) and name in owner.layout.fields:
        raise TypingError(
            f"{owner.cls.__name__}.{name} is a {owner.layout.fields[name].kind}; compiled code "  # type: ignore[union-attr]
            "reads numbers, arrays, native objects and lists of them"
        )
    try:
        return inspect.getattr_static(owner.cls, name)
    except AttributeError:
        raise TypingError(
            f"{owner.cls.__name__} has no attribute {name!r}; `__init__` must set every field"
        ) from None


def _getter(owner: Any, member: property) -> Kernel:
    return method_kernel(member.fget, NATIVE[owner.cls])


def _attribute_kind(owner: Any, name: str) -> Any:
    if name in owner.fields:
        return owner.fields[name]
    if name == "__class__":
        return Callee(owner.cls)
    member = _member(owner, name)
    if inspect.isfunction(member) or isinstance(member, Kernel):
        return Method(name, owner)
    if isinstance(member, property):
        return result_kind(_getter(owner, member), (owner,))
    return _class_constant_kind(owner.cls, name)


def _class_constant_kind(cls: type, name: str) -> Any:
    value = getattr(cls, name)
    if inspect.isfunction(value):
        return Callee(method_kernel(value, NATIVE[cls]))
    kind = types.maybe_literal(value) if type(value) is not bool else None
    kind = kind or contexts()[0].resolve_value_type(value)
    return kind.copy(readonly=True) if isinstance(kind, types.Array) else kind


def _class_constant(context: Any, builder: Any, cls: type, name: str) -> Any:
    kind = _class_constant_kind(cls, name)
    if isinstance(kind, types.Callable):
        return context.get_dummy_value()
    return context.get_constant_generic(builder, kind, getattr(cls, name))


def _resolve(template: Any, owner: Any, name: str) -> Any:
    kinds = [_attribute_kind(option, name) for option in options_of(owner)]
    if all(isinstance(kind, Method) for kind in kinds):
        return Method(name, owner)
    kind = kinds[0] if len(kinds) == 1 else template.context.unify_types(*kinds)
    if kind is None:
        raise TypingError(f"the members of a list disagree on the type of {name!r}")
    return kind


def _get_from(context: Any, builder: Any, owner: Any, value: Any, name: str) -> Any:
    kind = _attribute_kind(owner, name)
    if name in owner.fields and isinstance(owner, Stored):
        pointer = cells.moved(builder, value, owner.layout.offsets[name])
        return cells.load(context, builder, kind, pointer)
    if name in owner.fields:
        field = builder.extract_value(value, list(owner.fields).index(name))
        return imputils.impl_ret_borrowed(context, builder, kind, field)
    member = _member(owner, name)
    if isinstance(member, property):
        return emit_call(context, builder, _getter(owner, member), (owner,), [value])
    return _class_constant(context, builder, owner.cls, name)


def _get(context: Any, builder: Any, owner: Any, value: Any, name: str) -> Any:
    if not isinstance(owner, OneOf):
        return _get_from(context, builder, owner, value, name)
    kind = context.typing_context.resolve_getattr(owner, name)
    result = cgutils.alloca_once(builder, context.get_value_type(kind))

    def get_from(option: Any) -> None:
        found = _get_from(context, builder, option, value, name)
        builder.store(context.cast(builder, found, _attribute_kind(option, name), kind), result)

    cells.for_actual_kind(builder, owner, value, get_from)
    return builder.load(result)


def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    owner, kind = signature.args
    assignable = isinstance(kind, types.Number | types.Boolean | types.Array)
    if not (isinstance(owner, Stored) and name in owner.fields and assignable) or is_members(kind):
        raise TypingError(f"only a number or array set by `__init__` can be assigned, not {name!r}")
    pointer = cells.moved(builder, values[0], owner.layout.offsets[name])
    if isinstance(kind, types.Array):
        held = cells.load(context, builder, kind, pointer)
        _assign_array(context, builder, kind, held, values[1], f"{owner.cls.__name__}.{name}")
    elif isinstance(kind, types.Literal):
        raise TypingError(f"{name!r} is a Constant")
    else:
        cells.store(context, builder, kind, values[1], pointer)


def _assign_array(context: Any, builder: Any, kind: Any, held: Any, new: Any, name: str) -> None:
    """A field's array never moves, so a newly computed one is copied into it. Copying any other
    would differ from Python, where both names would share it."""
    held, new = (context.make_array(kind)(context, builder, array) for array in (held, new))
    refused = cgutils.false_bit
    for lengths in zip(*(cgutils.unpack_tuple(builder, a.shape) for a in (held, new)), strict=True):
        refused = builder.or_(refused, builder.icmp_signed("!=", *lengths))
    moves = builder.icmp_unsigned("!=", held.data, new.data)
    shared = cgutils.is_null(builder, new.meminfo) if kind.mutable else cgutils.true_bit
    with cgutils.if_unlikely(builder, builder.or_(refused, builder.and_(moves, shared))):
        message = f"{name} can only be assigned a new array of its own shape; or write into it"
        context.call_conv.return_user_exc(builder, ModelError, (message,))
    with builder.if_then(moves):
        cells.copy_bytes(builder, held.data, new.data, builder.mul(held.nitems, held.itemsize))


for _kind in Stored, OneOf, Built:
    _members = {"key": _kind, "generic_resolve": _resolve}
    infer_getattr(type("Attributes", (AttributeTemplate,), _members))
    lower_getattr_generic(_kind)(_get)
    lower_setattr_generic(_kind)(_set)


@infer_getattr
class _ClassAttributes(AttributeTemplate):  # type: ignore[misc]
    """`Model.CONSTANT`, and `Base.method(self)` in place of `super()`."""

    key = Callee

    def generic_resolve(self, callee: Callee, name: str) -> Any:
        if name.startswith("__") or not hasattr(callee.target, name) or callee.target not in NATIVE:
            return None
        return _class_constant_kind(cast(type, callee.target), name)


@lower_getattr_generic(Callee)  # type: ignore[untyped-decorator]
def _get_from_class(context: Any, builder: Any, callee: Callee, value: Any, name: str) -> Any:
    return _class_constant(context, builder, cast(type, callee.target), name)
