"""A compiler pass that refuses what Numba would do differently from Python, without a word."""

from typing import Any

from numba import types

from mixcode.compiler.backend.internals import ir
from mixcode.compiler.backend.kinds import Built, OneOf, Stored, options_of
from mixcode.errors import ModelError


def refuse_differences(state: Any) -> None:
    kinds = state.typemap
    for block in state.func_ir.blocks.values():
        for step in block.find_insts(ir.SetAttr):
            if isinstance(kinds[step.target.name], Stored | OneOf | Built):
                for owner in options_of(kinds[step.target.name]):
                    _check_field(owner, step.attr, kinds[step.value.name])
        for step in block.find_insts((ir.SetItem, ir.StaticSetItem)):
            if state.flags.boundscheck:
                _check_item(kinds[step.target.name], kinds[step.value.name], step.loc)


def _check_field(owner: Any, name: str, value: Any) -> None:
    field = owner.fields.get(name)
    loses_fraction = isinstance(field, types.Integer) and isinstance(value, types.Float)
    loses_count = isinstance(field, types.Boolean) and not isinstance(value, types.Boolean)
    if isinstance(field, types.Array) and (field.dtype, field.ndim) != (
        getattr(value, "dtype", None),
        getattr(value, "ndim", None),
    ):
        advice = f"write into it, as in self.{name}[:] = ..."
    elif loses_fraction or loses_count:
        advice = f"start it from a value like {'0.0' if isinstance(value, types.Float) else '0'}"
    else:
        return
    raise ModelError(
        f"{owner.cls.__name__}.{name} starts as {field} but is assigned {value}; "
        f"a native field keeps its type, so {advice}"
    )


def _check_item(target: Any, value: Any, place: Any) -> None:
    whole = isinstance(target, types.Array) and isinstance(target.dtype, types.Integer)
    if whole and isinstance(value, types.Float):
        raise ModelError(
            f"a float is stored among integers ({place}); start the list or array from floats, "
            "or round with int()"
        )
