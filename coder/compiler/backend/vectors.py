"""SIMD values in Numba, and running intrinsics."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import TypingError, from_dtype, types
from numba.extending import lower_builtin, models, register_model

from mixcode.compiler import operands
from mixcode.compiler.backend import cells
from mixcode.compiler.backend.internals import AbstractTemplate, as_dtype, cgutils, infer_global
from mixcode.compiler.backend.kinds import Vector
from mixcode.compiler.backend.library import contexts
from mixcode.compiler.backend.lowering import Fields
from mixcode.compiler.operands import Memory, Operand


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, operands.llvm_type(vector.lane, vector.count))


def _operand(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, Vector):
        return Operand(builder, value, kind.lane, kind.count)
    if isinstance(kind, types.Number | types.Boolean):
        literal = getattr(kind, "literal_value", None)
        return Operand(builder, value, as_dtype(types.unliteral(kind)), literal=literal)
    if isinstance(kind, types.NumberClass | types.DType):
        return as_dtype(kind.dtype)
    if isinstance(kind, types.BaseTuple) and all(isinstance(k, types.Literal) for k in kind):
        return tuple(item.literal_value for item in kind)
    if isinstance(kind, types.Array) and kind.layout == "C":
        array = Fields(context, builder, kind, value)

        def check(index: Any) -> None:
            if context.enable_boundscheck and builder.function.name != _SCRATCH:
                cgutils.do_boundscheck(context, builder, index, array.nitems)

        first = Operand(builder, array.data, as_dtype(kind.dtype))
        return Memory(first, first.result(array.nitems, np.int64), kind.mutable, check)
    raise TypeError(f"{kind} is not a number, vector, dtype, global tuple or contiguous array")


def _run(context: Any, builder: Any, function: Any, kinds: Any, values: Any) -> Any:
    pairs = zip(kinds, values, strict=True)
    return function(*(_operand(context, builder, *pair) for pair in pairs))


_SCRATCH = "scratch"


@functools.cache
def result_kind(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    context = contexts()[1]
    prototype = ir.FunctionType(ir.VoidType(), [context.get_value_type(kind) for kind in kinds])
    scratch = ir.Function(ir.Module(), prototype, _SCRATCH)
    try:
        builder = ir.IRBuilder(scratch.append_basic_block())
        result = _run(context, builder, function, kinds, scratch.args)
    except (TypeError, AttributeError) as error:
        name = getattr(function, "__name__", "operator")
        raise TypingError(f"{name}{kinds}: {error}") from error
    if result is None:
        return types.none
    if isinstance(result, Memory):
        return types.Array(from_dtype(result.first.dtype), 1, "C", readonly=not result.writable)
    return Vector(result.dtype, result.count) if result.count else from_dtype(result.dtype)


def emit(context: Any, builder: Any, function: Any, kinds: Any, values: Any) -> Any:
    result = _run(context, builder, function, kinds, values)
    if isinstance(result, Memory):
        kind = result_kind(function, tuple(kinds))
        return cells.make_array(context, builder, kind, result.first.ir, [result.size.ir])
    return context.get_dummy_value() if result is None else result.ir


def _define_operator(symbol: Any, function: Callable[..., Operand], *patterns: Any) -> None:
    def generic(template: Any, kinds: Any, keywords: Any) -> Any:
        if any(isinstance(kind, Vector) for kind in kinds):
            return result_kind(function, tuple(kinds))(*kinds)
        return None

    infer_global(symbol)(type("Lanewise", (AbstractTemplate,), {"generic": generic}))
    for pattern in patterns:
        lower_builtin(symbol, *pattern)(
            lambda context, builder, call, values: emit(
                context, builder, function, call.args, values
            )
        )


def _negate(value: Operand) -> Operand:
    negate = value.builder.fneg if value.dtype.kind == "f" else value.builder.neg
    return value.result(negate(value.ir))


_SCALARS = types.Number, types.Boolean
_PAIRS = [(Vector, Vector), *((Vector, s) for s in _SCALARS), *((s, Vector) for s in _SCALARS)]
_RELATIONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}

for _name in operands.INSTRUCTIONS:
    for _symbol in getattr(operator, _name), getattr(operator, f"i{_name.rstrip('_')}"):
        _define_operator(_symbol, functools.partial(operands.arithmetic, _name), *_PAIRS)
for _name, _relation in _RELATIONS.items():
    _comparison = functools.partial(operands.compare, _relation)
    _define_operator(getattr(operator, _name), _comparison, *_PAIRS)
_define_operator(operator.neg, _negate, (Vector,))
_define_operator(operator.invert, lambda v: v.result(v.builder.not_(v.ir)), (Vector,))
