"""Typing and emitting calls to kernels, intrinsics, methods and constructors. A call whose first
argument is a member of a mixed list is compiled for each class in that list."""

import dataclasses
import functools
import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import TypingError, types
from numba.extending import lower_cast, models, register_model, typeof_impl

from mixcode.compiler.backend import cells, vectors
from mixcode.compiler.backend.internals import cgutils, imputils, typing
from mixcode.compiler.backend.kinds import Built, ConstantKind, Stored, options_of
from mixcode.compiler.backend.library import contexts, version
from mixcode.compiler.labels import label_number
from mixcode.compiler.marks import NATIVE, ByClass, Intrinsic, Marked, method_kernel, restore

# What is called: a marked function, a native class, or the name of a method.
Target = Marked | type | str


class _Calls:
    """The part of a Numba callable type that both kinds of callee share."""

    target: Target
    receiver: tuple[Any, ...] = ()

    def get_call_type(self, context: Any, positional: Any, keywords: Any) -> Any:
        first = options_of((*self.receiver, *positional, None)[0])[0]
        concrete = _concrete(self.target, first)
        python_signature = _signature(concrete, len(self.receiver), len(positional), *keywords)

        def given(index: int, parameter: inspect.Parameter, kind: Any) -> Any:
            return kind if isinstance(concrete, Intrinsic) else _passed_as(parameter, kind)

        def default(index: int, parameter: inspect.Parameter, value: Any) -> Any:
            return context.resolve_value_type(value)

        kinds = typing.fold_arguments(python_signature, positional, keywords, given, default, None)
        result = result_kind(self.target, (*self.receiver, *kinds))
        signature = typing.signature(result, *kinds, recvr=(*self.receiver, None)[0])
        return signature.replace(pysig=python_signature)

    def get_call_signatures(self) -> tuple[tuple[()], bool]:
        return (), True

    def get_impl_key(self, signature: Any) -> Any:
        return _implementation(self.target)


class Callee(_Calls, types.Callable, types.Dummy):  # type: ignore[misc]
    def __init__(self, target: Marked | type) -> None:
        self.target = target
        super().__init__(f"{target.__qualname__}@{id(target):x}")  # type: ignore[union-attr]


class Method(_Calls, types.BoundFunction):  # type: ignore[misc]
    def __init__(self, name: str, owner: Any) -> None:
        self.target = self.typing_key = name
        self.this, self.receiver = owner, (owner,)
        types.Type.__init__(self, f"{owner}.{name}")

    @property
    def key(self) -> Any:
        return self.target, self.this

    def unify(self, context: Any, other: Any) -> None:
        return None


register_model(Callee)(models.OpaqueModel)
register_model(Method)(lambda manager, method: manager[method.this])
typeof_impl.register(Marked)(lambda target, _: Callee(target))
_other_classes = typeof_impl.dispatch(type)


@typeof_impl.register(type)  # type: ignore[untyped-decorator]
def _typeof_class(cls: type, context: Any) -> Any:
    """Calling a native class builds one. A class with `in_kernel` calls that instead."""
    if hasattr(cls, "in_kernel"):
        return Callee(cls.in_kernel)
    return Callee(cls) if cls in NATIVE else _other_classes(cls, context)


@lower_cast(types.StringLiteral, types.int64)  # type: ignore[untyped-decorator]
def _label_to_number(context: Any, builder: Any, label: Any, number: Any, value: Any) -> Any:
    return context.get_constant(number, label_number(label.literal_value))


@functools.cache
def _signature(target: Any, bound: int, positional: int, *keywords: str) -> inspect.Signature:
    parameters = _parameters(target)[bound:]
    while len(parameters) > positional and _may_be_left_out(parameters[-1], keywords):
        parameters.pop()  # each class in a list supplies its own defaults
    return inspect.Signature(parameters)


def _may_be_left_out(parameter: inspect.Parameter, keywords: Any) -> bool:
    return parameter.default is not parameter.empty and parameter.name not in keywords


def _defaults(target: Marked | type, given: int) -> list[tuple[Any, Any]]:
    """The type and value of each argument after the first `given`."""
    parameters = _parameters(target)
    if given > len(parameters) or any(each.default is each.empty for each in parameters[given:]):
        raise TypingError(f"{target.__qualname__} does not take {given} arguments")  # type: ignore[union-attr]
    return [(contexts()[0].resolve_value_type(p.default), p.default) for p in parameters[given:]]


def _passed_as(parameter: inspect.Parameter, kind: Any) -> Any:
    if parameter.name == "label" and isinstance(kind, types.UnicodeType):
        raise TypingError("in compiled code a label must be a string constant")
    if parameter.name == "label" and isinstance(kind, types.StringLiteral):
        return types.int64
    return kind if isinstance(kind, ConstantKind) else types.unliteral(kind)


@functools.cache
def _parameters(target: Marked | type) -> list[inspect.Parameter]:
    signature = inspect.signature(target.function if isinstance(target, Marked) else target)
    return [
        parameter.replace(default=label_number(parameter.default))
        if parameter.name == "label" and isinstance(parameter.default, str)
        else parameter
        for parameter in signature.parameters.values()
    ]


def _concrete(target: Target, first: Any) -> Marked | type:
    """What runs when the first argument has this type."""
    if isinstance(target, str):
        return method_kernel(inspect.getattr_static(first.cls, target), NATIVE[first.cls])
    if isinstance(target, ByClass):
        return _concrete(target.function(_python_class(first)), first)
    return target


def _python_class(kind: Any) -> type:
    if isinstance(kind, Stored | Built):
        return kind.cls
    if isinstance(kind, types.Array) and kind.layout == "C":
        return np.ndarray
    for numba_class, cls in (
        (types.Float, float),
        (types.Integer | types.Boolean, int),
        (types.Array | types.BaseTuple | types.List, Sequence),
    ):
        if isinstance(kind, numba_class):
            return cls
    return type(None) if kind == types.none else object


def _variants(target: Target, kinds: tuple[Any, ...]) -> dict[Any, tuple[Any, tuple[Any, ...]]]:
    if not kinds:
        return {None: (target, kinds)}
    return {each: (_concrete(target, each), (each, *kinds[1:])) for each in options_of(kinds[0])}


def result_kind(target: Target, kinds: tuple[Any, ...]) -> Any:
    results = [_concrete_result(*variant) for variant in _variants(target, kinds).values()]
    result = results[0] if len(results) == 1 else contexts()[0].unify_types(*results)
    if result is None:
        raise TypingError(
            f"the members of a list return different types, {results}; "
            "pass each member to a kernel that returns one type"
        )
    return result


def _concrete_result(target: Marked | type, kinds: tuple[Any, ...]) -> Any:
    kinds += tuple(kind for kind, _ in _defaults(target, len(kinds)))
    if isinstance(target, type):
        _check_constructor(target)
        return Built(target, dict(zip(inspect.signature(target).parameters, kinds, strict=True)))
    if isinstance(target, Intrinsic):
        return vectors.result_kind(target.function, kinds)
    if target is restore:
        if kinds[0] != kinds[1]:
            raise TypingError("`restore` takes two objects of one type")
        return types.none
    return version(target, kinds).result  # type: ignore[arg-type]


def _check_constructor(cls: type) -> None:
    code = getattr(inspect.getattr_static(cls, "__init__"), "__code__", None)
    generated = dataclasses.is_dataclass(cls) and code and code.co_filename == "<string>"
    if not generated or hasattr(cls, "__post_init__"):
        raise TypingError(
            f"compiled code cannot run {cls.__name__}.__init__; it constructs only dataclasses "
            "with neither their own `__init__` nor `__post_init__`"
        )


def emit_call(context: Any, builder: Any, target: Target, kinds: Any, values: Any) -> Any:
    variants, kind = _variants(target, kinds), result_kind(target, kinds)
    if len(variants) == 1:
        return _emit_concrete(context, builder, *next(iter(variants.values())), values)
    result = cgutils.alloca_once(builder, context.get_value_type(kind))

    def call(option: Any) -> None:
        value = _emit_concrete(context, builder, *variants[option], values)
        result_kind = _concrete_result(*variants[option])
        builder.store(context.cast(builder, value, result_kind, kind), result)

    cells.for_actual_kind(builder, kinds[0], values[0], call)
    return builder.load(result)


def _emit_concrete(context: Any, builder: Any, target: Any, kinds: Any, values: Any) -> Any:
    for kind, default in _defaults(target, len(kinds)):
        kinds = (*kinds, kind)
        values = [*values, context.get_constant_generic(builder, kind, default)]
    if isinstance(target, type):
        kind = _concrete_result(target, kinds)
        built = cgutils.make_anonymous_struct(builder, values, context.get_value_type(kind))
        return imputils.impl_ret_borrowed(context, builder, kind, built)
    if isinstance(target, Intrinsic):
        return vectors.emit(context, builder, target.function, kinds, values)
    if target is restore:
        cells.copy_state(context, builder, kinds[0], *values)
        return context.get_dummy_value()
    return version(target, kinds).call(context, builder, values)


@functools.cache
def _implementation(target: Target) -> Any:
    def implementation(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_call(context, builder, target, tuple(signature.args), values)

    contexts()[1].insert_func_defn([(implementation, implementation, (types.VarArg(types.Any),))])
    return implementation
