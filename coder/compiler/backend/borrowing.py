"""Finds functions that need count no references: they only look at arrays that their caller, or
Python, keeps alive."""

from typing import Any

from numba import types

from mixcode.compiler.backend.internals import ir
from mixcode.compiler.backend.kinds import options_of
from mixcode.compiler.backend.lowering import holds_references
from mixcode.compiler.marks import Intrinsic

_PASS_ON = ("build_tuple", "cast", "exhaust_iter", "getiter", "iternext", "null", "pair_first")


def only_borrows(state: Any) -> bool:
    kinds = set(state.typemap.values())
    counted = {kind for kind in kinds if holds_references(state.targetctx, kind)}
    if state.return_type in counted or not all(map(_is_view, counted)):
        return False
    steps = (step for block in state.func_ir.blocks.values() for step in block.body)
    return all(_borrows(state, step, counted) for step in steps)


def _is_view(kind: Any) -> bool:
    """A list or a dictionary would own its items."""
    if isinstance(kind, types.BaseTuple):
        return not any(isinstance(item, types.Container) for item in kind)
    views = types.Array | types.ArrayIterator | types.EnumerateType | types.Pair
    return isinstance(kind, views | types.BoundFunction) or hasattr(kind, "cls")


def _borrows(state: Any, step: Any, counted: set[Any]) -> bool:
    if isinstance(step, ir.SetItem | ir.StaticSetItem):
        call = state.calltypes[step]
        return _by_integers(call) and call.args[2] == call.args[0].dtype
    if not isinstance(step, ir.Assign):
        return not isinstance(step, ir.SetAttr) or state.typemap[step.value.name] not in counted
    if not isinstance(step.value, ir.Expr):
        return True
    expression, kind = step.value, state.typemap[step.target.name]
    if expression.op == "call":
        return _call_borrows(state, expression, kind in counted, counted)
    if kind not in counted or expression.op in _PASS_ON:
        return True
    if expression.op == "getattr":
        owners = options_of(state.typemap[expression.value.name])
        is_field = all(expression.attr in getattr(owner, "fields", ()) for owner in owners)
        return is_field or isinstance(kind, types.BoundFunction)
    if expression.op in ("getitem", "static_getitem"):
        call = state.calltypes.get(expression)
        in_tuple = isinstance(state.typemap[expression.value.name], types.BaseTuple)
        return in_tuple or bool(call and _by_integers(call))
    return False


def _by_integers(signature: Any) -> bool:
    array, index = signature.args[:2]
    indices = index if isinstance(index, types.BaseTuple) else [index]
    return type(array) is types.Array and all(isinstance(each, types.Integer) for each in indices)


def _call_borrows(state: Any, call: Any, gives_references: bool, counted: set[Any]) -> bool:
    function = state.typemap[call.func.name]
    if hasattr(function, "target"):  # one of ours; a kernel would hand over what it returns
        return not gives_references or isinstance(function.target, Intrinsic | type)
    if getattr(function, "typing_key", None) in (len, enumerate):
        return True
    return not gives_references and counted.isdisjoint([function, *state.calltypes[call].args])
